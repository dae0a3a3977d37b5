// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <unordered_map>

#include "runtime/core/task/task_checks.hpp"

namespace softdpu {

class TaskQueue;

/// Stands in for a queue's submit, flush and step while some diagnostic is on. It tells the checks, the trace and the
/// statistics of each task, and holds tasks back or fails them for SOFTDPU_FAULT and SOFTDPU_SEED:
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
    struct Flight {
        uint64_t id = 0;
        int64_t submitted_at = 0;
        size_t bytes = 0;
        Status injected = DOCA_SUCCESS;
        int64_t not_before = 0;
        // A seed counts in calls of progress, not in time, so that it gives the same run again.
        uint8_t polls_to_start = 0;
        uint8_t polls_to_report = 0;
        bool starts_at_flush = false;
    };

    Status strike(const Task& task, Flight& flight) const;
    void draw(Flight& flight);
    bool must_stop() const;
    void release_held();
    bool may_overtake(const Task& task) const;
    bool is_due(const Flight& flight, uint8_t& polls) const;
    void deliver(Task& task);

    TaskQueue& queue_;
    Context& context_;
    std::optional<TaskChecks> checks_;
    std::unordered_map<const Task*, Flight> flights_;
    IntrusiveQueue<Task> held_;
    uint64_t dice_;
};

}  // namespace softdpu
