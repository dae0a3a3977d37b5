// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <unordered_map>

#include "runtime/core/task/task_checks.hpp"

namespace softdpu {

class TaskQueue;

/// Replaces a queue's submit, flush and step while any diagnostic is on. It reports each task to the checks, the trace
/// and the statistics, and delays or fails tasks for SOFTDPU_FAULT and SOFTDPU_SEED:
///
///     staged -> (flush) -> held -> pending -> ... -> finished -> (when it is due) -> callback
class TaskProbe : public QueueLinks<TaskProbe> {
public:
    TaskProbe(TaskQueue& queue, Context& context);
    TaskProbe(const TaskProbe&) = delete;
    TaskProbe& operator=(const TaskProbe&) = delete;
    ~TaskProbe();

    // Out of line, so that they cost the queue's own functions no registers.
    [[gnu::noinline]] Status submit(Task& task, uint32_t flags, TaskObserver* observer);
    [[gnu::noinline]] void flush();
    [[gnu::noinline]] bool step();
    /// Whether `step` has work that the queue does not know of.
    [[gnu::noinline]] bool has_work() const;
    /// Hands the held tasks back to the queue, which is about to fail them.
    [[gnu::noinline]] void cancel();

    /// Null without SOFTDPU_CHECK.
    TaskChecks* checks() { return checks_ ? &*checks_ : nullptr; }

private:
    struct ProbedTask {
        uint64_t id = 0;
        int64_t submitted_at = 0;
        size_t bytes = 0;
        Status injected = DOCA_SUCCESS;
        int64_t not_before = 0;
        // A seed's delays count progress calls, not time, so that a run is reproducible.
        uint8_t polls_to_start = 0;
        uint8_t polls_to_report = 0;
        bool starts_at_flush = false;
    };

    Status inject_faults(const Task& task, ProbedTask& probed) const;
    void randomize_schedule(ProbedTask& probed);
    bool must_stop() const;
    void release_held();
    bool may_overtake(const Task& task) const;
    bool is_due(const ProbedTask& probed, uint8_t& polls) const;
    void deliver(Task& task);

    TaskQueue& queue_;
    Context& context_;
    std::optional<TaskChecks> checks_;
    std::unordered_map<const Task*, ProbedTask> probed_;
    IntrusiveQueue<Task> held_;
    uint64_t random_state_;
};

}  // namespace softdpu
