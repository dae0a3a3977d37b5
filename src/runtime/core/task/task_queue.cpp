// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_queue.hpp"

#include <sched.h>

#include <utility>

#include "runtime/core/task/context.hpp"
#include "runtime/core/task/engine_threads.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/core/task/task_probe.hpp"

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
    if (api_observer() == nullptr) return;
    probe_ = std::make_unique<TaskProbe>(*this, context_);
    checks_ = probe_->checks();
}

Status TaskQueue::check_admission(const Task& task, uint32_t flags) {
    constexpr uint32_t kAllFlags = DOCA_TASK_SUBMIT_FLAG_FLUSH | DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS;
    if ((flags & ~kAllFlags) != 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the flags are {:#x}; only the bits {:#x} exist", flags, kAllFlags);
    SOFTDPU_TRY(task.check_held(diag::Rule::kSubmittedTwice));
    SOFTDPU_TRY(context_.check_running());
    if (const uint64_t depth = context_.device()[Cap::kQueueDepth]; in_flight_ >= depth && has_device_depth) {
        return full_(DOCA_ERROR_AGAIN,
                     "the context is at its limit of {} tasks in flight (device.queue_depth); call doca_pe_progress",
                     depth);
    }
    return DOCA_SUCCESS;
}

[[gnu::noinline]] bool TaskQueue::is_unreported_destination(const Buf& buf) const {
    for (const Task* task : {unreported_.front(), finished_.front()}) {
        for (; task != nullptr; task = task->queue_next) {
            if (task->destination == &buf) return true;
        }
    }
    return false;
}

void TaskQueue::stage(Task& task, uint32_t flags, TaskObserver* observer) {
    task.phase_ = Task::Phase::kInFlight;
    task.status_ = DOCA_ERROR_IN_PROGRESS;
    task.observer_ = observer;
    task.submitted_generation_ = task.operand_generation();
    const bool appends = task.destination != nullptr && !task.kind().waits;
    task.follows_others_ = appends && in_flight_ > 0;
    if (appends && !has_unreported_output(*task.destination)) task.destination->note_submission();
    task.report_later_ = (flags & DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS) != 0;
    ++in_flight_;
    staged_.push(task);
}

[[gnu::flatten]] Status TaskQueue::submit(Task& task, uint32_t flags, TaskObserver* observer) {
    if (probe() != nullptr) [[unlikely]]
        return probe_->submit(task, flags, observer);
    SOFTDPU_TRY(check_admission(task, flags));
    SOFTDPU_TRY(task.on_submit());
    stage(task, flags, observer);
    if ((flags & DOCA_TASK_SUBMIT_FLAG_FLUSH) != 0) flush_staged();
    return DOCA_SUCCESS;
}

void TaskQueue::begin_waiting(Task& task) {
    waiting_.push(task);
    if (const Status status = execute_here(task); status != DOCA_ERROR_IN_PROGRESS) complete(task, status);
}

void TaskQueue::complete(Task& task, Status status) {
    waiting_.remove(task);
    if (checks_ != nullptr) [[unlikely]]
        checks_->due(task);
    end(task, status == DOCA_SUCCESS ? task.check_operands_kept() : status);
    context_.wake();
}

void TaskQueue::flush() { probe() != nullptr ? probe_->flush() : flush_staged(); }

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
    if (has_work()) context_.wake();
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
    checks_ = nullptr;
    if (probe_ != nullptr) keep_forever(probe_.release());
}

bool TaskQueue::has_work() const {
    if (!finished_.empty()) return true;
    if (running_.empty() ? !pending_.empty() : running_.front()->parts_left_ == 0) return true;
    return probe() != nullptr && probe_->has_work();
}

[[gnu::flatten]] bool TaskQueue::step() {
    if (probe() != nullptr) [[unlikely]]
        return probe_->step();
    if (in_flight_ == 0) return false;
    const bool worked = advance();
    if (finished_.empty()) return worked || help_engine_threads();
    deliver(finished_.pop());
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

Status TaskQueue::execute_here(Task& task) {
    if (task.done_ahead_) {
        task.done_ahead_ = false;
        return task.check_operands_kept();
    }
    SOFTDPU_TRY(context_.running() ? task.check() : DOCA_ERROR_IO_FAILED);
    const SubjectScope subject(task.kind());
    return task.execute(0, 1);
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

void TaskQueue::end(Task& task, Status status) {
    if (Registration::has_patched_pages()) [[unlikely]]
        status = check_patched_pages(task, status);
    task.status_ = status;
    if (status == DOCA_SUCCESS && task.destination != nullptr) task.destination->append(task.output_length_);
    if (status == DOCA_SUCCESS && task.report_later_ && context_.running()) {
        unreported_.push(task);
        return;
    }
    release_reports();
    finished_.push(task);
    if (status == DOCA_SUCCESS) return;
    task.save_error(status);
    if (task.kind().failure_stops_context) context_.stop_after_failure();
}

void TaskQueue::release_reports() {
    while (!unreported_.empty()) finished_.push(unreported_.pop());
}

void TaskQueue::deliver(Task& task) {
    --in_flight_;
    task.on_completion();
    task.phase_ = Task::Phase::kHeld;
    if (task.status_ != DOCA_SUCCESS) [[unlikely]]
        task.restore_error();
    if (task.observer_ != nullptr) {
        std::exchange(task.observer_, nullptr)->task_ended(task);
    } else if (std::exchange(task.freed_in_flight_, false)) {
        task.free();
    } else {
        context_.call_back(*task.pool_, task);
    }
}

}  // namespace softdpu
