// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_queue.hpp"

#include <sched.h>

#include <utility>

#include "runtime/core/task/context.hpp"
#include "runtime/core/task/engine_threads.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/core/task/task_probe.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu {
namespace {

/// Enough to keep the engine threads busy, and few enough that a stop takes effect soon.
constexpr uint32_t kMaxRunning = 256;
constexpr uint32_t kPollsPerYield = 32;

bool is_claimed(const Buf* buf) {
    if (buf == nullptr || !buf->live()) return false;
    for (; buf != nullptr; buf = buf->next()) {
        if (buf->claimed) return true;
    }
    return false;
}

void set_claimed(Buf* buf, bool claimed) {
    for (; buf != nullptr; buf = buf->next()) buf->claimed = claimed;
}

}  // namespace

TaskQueue::TaskQueue(Context& context) : context_(context) {}

TaskQueue::~TaskQueue() = default;

void TaskQueue::prepare(uint32_t threads) {
    if (threads > 0) EngineThreads::instance().grow(threads);
    threads_ = threads;
    direct_ = threads == 0 && api_observer() == nullptr;
    runs_in_order_ = threads == 0 && !diag::checking() && !diag::options.seed && !diag::options.faults;
    if (api_observer() == nullptr) return;
    probe_ = std::make_unique<TaskProbe>(*this, context_);
    checks_ = probe_->checks();
}

void TaskQueue::drop_probe() {
    checks_ = nullptr;
    probe_.reset();
}

[[gnu::noinline]] Status TaskQueue::fail_full(uint64_t depth) {
    return full_(DOCA_ERROR_AGAIN,
                 "the context is at its limit of {} tasks in flight (device.queue_depth); call doca_pe_progress",
                 depth);
}

[[gnu::noinline]] bool TaskQueue::is_unreported_destination(const Buf& buf) const {
    // Tasks are reported in the order in which they end. So the search is seldom needed, and seldom fails.
    if (buf.output_queue == this ? buf.output_serial < reported_ : buf.output_queue == nullptr) return false;
    for (const Task* task : {unreported_.front(), finished_.front()}) {
        for (; task != nullptr; task = task->queue_next) {
            if (task->destination == &buf) return true;
        }
    }
    return false;
}

[[gnu::flatten]] Status TaskQueue::submit_through_queues(Task& task, uint32_t flags, TaskObserver* observer) {
    if (probe() != nullptr) [[unlikely]]
        return probe_->submit(task, flags, observer);
    SOFTDPU_TRY(check_admission(task, flags));
    SOFTDPU_TRY(task.accept());
    admit(task, flags, observer);
    staged_.push(task);
    if ((flags & DOCA_TASK_SUBMIT_FLAG_FLUSH) != 0) flush_staged();
    return DOCA_SUCCESS;
}

void TaskQueue::flush() {
    if (in_flight_ == 0) return;
    context_.activate();
    probe() != nullptr ? probe_->flush() : flush_staged();
}

void TaskQueue::flush_staged() {
    while (!staged_.empty()) {
        Task& task = staged_.pop();
        task.kind().waits ? begin_waiting(task) : pending_.push(task);
    }
    if (std::exchange(calls_after_flush_, false)) context_.after_flush();
    start_pending();
}

void TaskQueue::start_pending() {
    if (threads_ > 0) dispatch();
    if (has_work()) context_.engine()->wake();
}

void TaskQueue::cancel() {
    for (Task* task = running_.front(); task != nullptr; task = task->queue_next)
        task->decide(Task::RunState::kCancelled);
    if (probe() != nullptr) probe_->cancel();
    while (!staged_.empty()) pending_.push(staged_.pop());
    release_reports();
    while (!waiting_.empty()) {
        Task& task = waiting_.pop();
        task.on_cancel();
        end(task, DOCA_ERROR_IO_FAILED);
    }
}

void TaskQueue::forget() {
    staged_ = pending_ = running_ = waiting_ = unreported_ = finished_ = {};
    in_flight_ = running_count_ = 0;
    reported_ = ended_;
    checks_ = nullptr;
    if (probe_ != nullptr) keep_forever(probe_.release());
}

bool TaskQueue::has_work() const {
    if (!finished_.empty()) return true;
    if (running_.empty() ? !pending_.empty() : running_.front()->parts_left_ == 0) return true;
    return probe() != nullptr && probe_->has_work();
}

[[gnu::noinline]] bool TaskQueue::end_through_queues(Task& task, Status status) {
    end(task, status);
    if (!finished_.empty()) deliver(pop_finished());
    return true;
}

[[gnu::flatten]] bool TaskQueue::step_through_queues() {
    if (probe() != nullptr) [[unlikely]]
        return probe_->step();
    const bool worked = advance();
    if (finished_.empty()) return worked || help_engine_threads();
    deliver(pop_finished());
    return true;
}

bool TaskQueue::advance() {
    bool worked = false;
    if (!running_.empty()) {
        worked = reap_running();
    } else if (finished_.empty() && !pending_.empty()) {
        if (threads_ == 0 || !context_.running()) {
            Task& task = pending_.pop();
            end(task, execute_here(task));
        }
        worked = true;
    }
    if (threads_ > 0) dispatch();
    return worked;
}

bool TaskQueue::help_engine_threads() {
    if (running_.empty()) return false;
    if (EngineThreads::instance().try_run_part()) return true;
    // A program that polls must not keep an engine thread off the only free core.
    if (++empty_polls_ % kPollsPerYield == 0) ::sched_yield();
    return false;
}

void TaskQueue::dispatch() {
    while (!pending_.empty() && running_count_ < kMaxRunning && context_.running()) {
        Task& task = *pending_.front();
        // The operands' lengths are not known until the running task that writes to them has ended.
        if (!running_.empty() && (is_claimed(task.source) || is_claimed(task.destination))) return;
        // The earlier task's callback must see its own output's length.
        if (!finished_.empty() && task.shares_destination()) return;
        running_.push(pending_.pop());
        ++running_count_;
        task.parts_status_.store(task.check());
        if (task.parts_status_ != DOCA_SUCCESS) task.save_error(task.parts_status_);
        task.part_count_ = task.parts_status_ == DOCA_SUCCESS ? task.parts(threads_) : 0;
        task.parts_left_ = task.part_count_;
        task.run_state_ = Task::RunState::kWaiting;
        if (task.part_count_ == 0) continue;
        set_claimed(task.destination, true);
        EngineThreads::instance().post(task);
    }
}

bool TaskQueue::reap_running() {
    if (running_.front()->parts_left_ != 0) return false;
    Task& task = running_.pop();
    mark_acquired(&task);
    --running_count_;
    const Status kept = task.part_count_ > 0 ? task.check_operands_kept() : DOCA_SUCCESS;
    if (task.part_count_ > 0) set_claimed(task.destination, false);
    end(task, kept == DOCA_SUCCESS ? task.parts_status_.load() : kept);
    return true;
}

[[gnu::cold, gnu::noinline]] Status TaskQueue::check_patched_pages(const Task& task, Status status) {
    Registration::undo_patches();
    if (status == DOCA_ERROR_IO_FAILED || task.operand_generation() != task.submitted_generation_) return status;
    const SubjectScope subject(task.kind());
    SOFTDPU_TRY(task.check_memory());
    return status;
}

[[gnu::noinline]] void TaskQueue::note_due(Task& task) { checks_->due(task); }

[[gnu::cold, gnu::noinline]] void TaskQueue::note_failure(Task& task) {
    task.save_error(task.status_);
    if (task.kind().failure_stops_context) context_.stop_after_failure();
}

}  // namespace softdpu
