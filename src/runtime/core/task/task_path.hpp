// SPDX-License-Identifier: Apache-2.0
// The steps of TaskQueue that every task takes. A call through a pointer or into another library costs more than any of
// them, so each TaskPool compiles them together with its tasks' own functions.
#pragma once

#include <utility>

#include "runtime/core/task/context.hpp"

namespace softdpu {

inline Status TaskQueue::check_admission(const Task& task, uint32_t flags) {
    constexpr uint32_t kAllFlags = DOCA_TASK_SUBMIT_FLAG_FLUSH | DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS;
    if ((flags & ~kAllFlags) != 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the flags are {:#x}; only the bits {:#x} exist", flags, kAllFlags);
    SOFTDPU_TRY(task.check_held(diag::Rule::kSubmittedTwice));
    SOFTDPU_TRY(context_.check_running());
    const uint64_t depth = task.device()[Cap::kQueueDepth];
    return seldom(in_flight_ >= depth) && has_device_depth ? fail_full(depth) : DOCA_SUCCESS;
}

inline void TaskQueue::admit(Task& task, uint32_t flags, TaskObserver* observer) {
    task.phase_ = Task::Phase::kInFlight;
    task.status_ = DOCA_ERROR_IN_PROGRESS;
    task.observer_ = observer;
    task.submitted_generation_ = task.operand_generation();
    const bool appends = usually(task.destination != nullptr) && usually(!task.kind().waits);
    task.follows_others_ = appends && in_flight_ > 0;
    if (appends && !has_unreported_output(*task.destination)) task.destination->note_submission();
    task.report_later_ = (flags & DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS) != 0;
    context_.activate();
    ++in_flight_;
}

template <class T>
Status TaskQueue::execute_here(Task& task) {
    if (task.done_ahead_) [[unlikely]] {
        task.done_ahead_ = false;
        return task.check_operands_kept();
    }
    return context_.running() ? task.check_and_execute<T>() : DOCA_ERROR_IO_FAILED;
}

inline void TaskQueue::record_success(Task& task) {
    task.status_ = DOCA_SUCCESS;
    if (usually(task.destination != nullptr)) task.destination->append(task.output_length_);
}

inline void TaskQueue::release_reports() {
    while (seldom(!unreported_.empty())) finished_.push(unreported_.pop());
}

inline void TaskQueue::end(Task& task, Status status) {
    if (Registration::has_patched_pages()) [[unlikely]]
        status = check_patched_pages(task, status);
    task.status_ = status;
    if (status == DOCA_SUCCESS && task.destination != nullptr) {
        record_success(task);
        task.destination->output_queue = this;
        task.destination->output_serial = ended_;
    }
    ++ended_;
    if (status == DOCA_SUCCESS && seldom(task.report_later_) && context_.running()) return unreported_.push(task);
    release_reports();
    finished_.push(task);
    if (status != DOCA_SUCCESS) note_failure(task);
}

inline void TaskQueue::complete(Task& task, Status status) {
    waiting_.remove(task);
    if (checks_ != nullptr) [[unlikely]]
        note_due(task);
    end(task, status == DOCA_SUCCESS ? task.check_operands_kept() : status);
    context_.schedule();
}

template <class T>
void TaskQueue::begin_waiting(Task& task) {
    waiting_.push(task);
    if (const Status status = execute_here<T>(task); status != DOCA_ERROR_IN_PROGRESS) complete(task, status);
}

inline Task& TaskQueue::pop_finished() {
    ++reported_;
    return finished_.pop();
}

template <class Pool>
void TaskQueue::deliver(Task& task) {
    --in_flight_;
    task.hand_back<typename Pool::Member>();
    if (task.status_ != DOCA_SUCCESS) [[unlikely]]
        task.restore_error();
    if (task.observer_ != nullptr) [[unlikely]] {
        std::exchange(task.observer_, nullptr)->task_ended(task);
    } else if (task.freed_in_flight_) [[unlikely]] {
        task.freed_in_flight_ = false;
        task.free();
    } else {
        context_.call_back(static_cast<const Pool&>(*task.pool_), task);
    }
}

template <class T>
[[gnu::flatten]] Status TaskQueue::submit_directly(Task& task, TaskObserver* observer) {
    TaskQueue& queue = task.context().tasks();
    SOFTDPU_TRY(queue.check_admission(task, DOCA_TASK_SUBMIT_FLAG_FLUSH));
    SOFTDPU_TRY(task.accept<T>());
    queue.admit(task, DOCA_TASK_SUBMIT_FLAG_FLUSH, observer);
    if constexpr (T::kKind.waits) {
        queue.begin_waiting<T>(task);
    } else {
        queue.pending_.push(task);
        task.context().engine()->wake();
    }
    return DOCA_SUCCESS;
}

template <class Pool>
[[gnu::flatten]] bool TaskQueue::run_directly(Task& task) {
    TaskQueue& queue = task.context().tasks();
    queue.pending_.remove(task);
    const Status status = queue.execute_here<typename Pool::Member>(task);
    if (status != DOCA_SUCCESS || task.report_later_ || Registration::has_patched_pages()) [[unlikely]]
        return queue.end_through_queues(task, status);
    record_success(task);
    queue.deliver<Pool>(task);
    return true;
}

template <class Pool>
[[gnu::flatten]] bool TaskQueue::report_directly(Task& task) {
    TaskQueue& queue = task.context().tasks();
    queue.deliver<Pool>(queue.pop_finished());
    return true;
}

template <class Pool>
void TaskQueue::give_direct_path(Task& task) {
    task.submit_directly_ = submit_directly<typename Pool::Member>;
    if constexpr (Pool::Member::kKind.waits) {
        task.report_directly_ = report_directly<Pool>;
    } else {
        task.run_directly_ = run_directly<Pool>;
    }
}

}  // namespace softdpu
