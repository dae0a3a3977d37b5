// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/core/task/task.hpp"

namespace softdpu {

class TaskChecks;
class TaskProbe;

/// Carries a context's tasks from submit to callback, in order:
///
///     staged -> (flush) -> pending -> [running, on engine threads] -> [unreported] -> finished -> (callback)
///                       \-> [waiting, for a peer] ---------------------/
class TaskQueue {
public:
    explicit TaskQueue(Context& context);
    ~TaskQueue();

    /// Called as the context starts. With no threads, tasks run inside `step`.
    void prepare(uint32_t threads);
    /// Null without SOFTDPU_CHECK.
    TaskChecks* checks() const { return checks_; }
    size_t in_flight() const { return in_flight_; }
    /// For a task that is executing: the task that this thread will execute next, if that is known. Further ones follow
    /// through `queue_next`. Their operands may have been changed or released since they were submitted.
    Task* next_pending() const { return threads_ == 0 && probe() == nullptr ? pending_.front() : nullptr; }

    /// Whether the buffer holds the output of a task whose callback has yet to run. On a card it would not hold it yet.
    bool has_unreported_output(const Buf& buf) const {
        return !(finished_.empty() && unreported_.empty()) && buf.data_length() > 0 && is_unreported_destination(buf);
    }

    Status submit(Task& task, uint32_t flags, TaskObserver* observer);
    void flush();
    /// For the `execute` of a task that waits: whether more tasks follow in this flush. If so, the context may leave
    /// work that they can share to `Context::after_flush`.
    bool expect_more() { return probe() == nullptr && !staged_.empty() && (calls_after_flush_ = true); }
    /// Fails the tasks that have not begun, and releases any reports that were held back.
    void cancel();

    bool uses_threads_now() const { return running_count_ > 0; }
    /// In a forked child: drops every task in flight, with no callback.
    void forget();

    /// Ends a task whose `execute` returned IN_PROGRESS. Its callback comes in a later step.
    void complete(Task& task, Status status);

    /// Runs at most one task and one callback, and touches nothing after that callback.
    bool step();
    /// Whether `step` would do something now.
    bool has_work() const;

    /// Whether the program has asked for completions in order. Only SOFTDPU_SEED changes the order otherwise.
    bool keeps_order = false;
    /// False if the context sizes its own queues, so that device.queue_depth does not apply.
    bool has_device_depth = true;

private:
    friend class TaskProbe;

    TaskProbe* probe() const { return kHasProbes ? probe_.get() : nullptr; }
    Status check_admission(const Task& task, uint32_t flags);
    void stage(Task& task, uint32_t flags, TaskObserver* observer);
    bool is_unreported_destination(const Buf& buf) const;
    void flush_staged();
    void start_pending();
    /// Moves a task towards `finished_`, and returns whether it did.
    bool advance();
    /// Runs a queued part or yields the CPU, when a step has found nothing else to do.
    bool help_engine_threads();
    Status execute_here(Task& task);
    void begin_waiting(Task& task);
    void dispatch();
    bool reap_running();
    static Status check_patched_pages(const Task& task, Status status);
    void end(Task& task, Status status);
    void release_reports();
    void deliver(Task& task);

    Context& context_;
    std::unique_ptr<TaskProbe> probe_;  // While some diagnostic is on.
    TaskChecks* checks_ = nullptr;
    IntrusiveQueue<Task> staged_;
    IntrusiveQueue<Task> pending_;
    IntrusiveQueue<Task> running_;
    IntrusiveQueue<Task> waiting_;
    IntrusiveQueue<Task> unreported_;
    IntrusiveQueue<Task> finished_;
    size_t in_flight_ = 0;
    uint32_t threads_ = 0;
    uint32_t running_count_ = 0;
    uint32_t empty_polls_ = 0;
    bool calls_after_flush_ = false;
    FailOnce full_;
};

}  // namespace softdpu
