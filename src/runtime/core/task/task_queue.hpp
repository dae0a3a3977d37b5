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
///
/// Without threads or diagnostics, a task that is flushed and reported at once takes the direct path: only `pending`,
/// or `waiting` and `finished`.
class TaskQueue {
public:
    explicit TaskQueue(Context& context);
    ~TaskQueue();

    /// Called as the context starts. With no threads, tasks run inside `step`.
    void prepare(uint32_t threads);
    /// Called as the context is destroyed. From then on, no other thread's probe wakes it.
    void drop_probe();
    /// Null without SOFTDPU_CHECK.
    TaskChecks* checks() const { return checks_; }
    uint32_t threads() const { return threads_; }
    size_t in_flight() const { return in_flight_; }
    /// For a task that is executing: the task that this thread will execute next, if that is known. Further ones follow
    /// through `queue_next`. Their operands may have been changed or released since they were submitted.
    Task* next_pending() const { return runs_in_order_ ? pending_.front() : nullptr; }

    /// Whether the buffer holds the output of a task whose callback has yet to run. On a card it would not hold it yet.
    bool has_unreported_output(const Buf& buf) const {
        return seldom(reported_ != ended_) && buf.data_length() > 0 && is_unreported_destination(buf);
    }

    /// Called by a pool for each task that it makes.
    template <class Pool>
    static void give_direct_path(Task& task);

    Status submit(Task& task, uint32_t flags, TaskObserver* observer) {
        if (usually(direct_) && usually(flags == DOCA_TASK_SUBMIT_FLAG_FLUSH) && usually(staged_.empty()))
            return task.submit_directly_(task, observer);
        return submit_through_queues(task, flags, observer);
    }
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
    bool step() {
        // Once the context has stopped, `pending_` may also hold tasks that wait.
        Task* next = pending_.front();
        if (usually(direct_) && usually(next != nullptr) && usually(reported_ == ended_) &&
            usually(next->run_directly_ != nullptr))
            return next->run_directly_(*next);
        if (has_direct_report()) return finished_.front()->report_directly_(*finished_.front());
        return (in_flight_ > 0 || probe() != nullptr) && step_through_queues();
    }
    /// Whether `step` would make the callback of a task that has waited, by the direct path.
    bool has_direct_report() const {
        return direct_ && !finished_.empty() && finished_.front()->report_directly_ != nullptr;
    }
    /// Whether `step` would do something now.
    bool has_work() const;

    /// Whether the program has asked for completions in order. Only SOFTDPU_SEED changes the order otherwise.
    bool keeps_order = false;
    /// False if the context sizes its own queues, so that device.queue_depth does not apply.
    bool has_device_depth = true;

private:
    friend class TaskProbe;

    TaskProbe* probe() const { return kHasProbes ? probe_.get() : nullptr; }
    template <class T>
    static Status submit_directly(Task& task, TaskObserver* observer);
    template <class Pool>
    static bool run_directly(Task& task);
    template <class Pool>
    static bool report_directly(Task& task);
    Status submit_through_queues(Task& task, uint32_t flags, TaskObserver* observer);
    bool step_through_queues();
    Status check_admission(const Task& task, uint32_t flags);
    Status fail_full(uint64_t depth);
    void admit(Task& task, uint32_t flags, TaskObserver* observer);
    bool is_unreported_destination(const Buf& buf) const;
    void flush_staged();
    void start_pending();
    /// Moves a task towards `finished_`, and returns whether it did.
    bool advance();
    /// Runs a queued part or yields the CPU, when a step has found nothing else to do.
    bool help_engine_threads();
    template <class T = Task>
    Status execute_here(Task& task);
    template <class T = Task>
    void begin_waiting(Task& task);
    void dispatch();
    bool reap_running();
    static Status check_patched_pages(const Task& task, Status status);
    void end(Task& task, Status status);
    void note_due(Task& task);
    void note_failure(Task& task);
    bool end_through_queues(Task& task, Status status);
    static void record_success(Task& task);
    void release_reports();
    Task& pop_finished();
    template <class Pool = TaskPoolBase>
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
    uint64_t ended_ = 0;     // The tasks that have ever entered `unreported_` or `finished_`,
    uint64_t reported_ = 0;  // and those that have left them.
    bool direct_ = true;     // No threads and no probe: a task may go from `pending_` straight to its callback.
    // No threads, checks, seed or faults. Statistics and traces must time what would run without them.
    bool runs_in_order_ = true;
    uint32_t threads_ = 0;
    uint32_t running_count_ = 0;
    uint32_t empty_polls_ = 0;
    bool calls_after_flush_ = false;
    FailOnce full_;
};

}  // namespace softdpu
