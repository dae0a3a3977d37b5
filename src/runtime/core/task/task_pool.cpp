// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_pool.hpp"

#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_checks.hpp"

namespace softdpu {

TaskPoolBase::TaskPoolBase(Context& context, const TaskKind& kind) : context_(context), kind_(kind) {
    context.add_pool(*this);
}

Status TaskPoolBase::set_count(uint32_t count) {
    if (context_.has_device()) SOFTDPU_TRY(context_.device().require(kind_.supported));
    SOFTDPU_TRY(context_.check_idle());
    if (count == 0 || count > kMaxTasks) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of tasks is {}; it must be from 1 to {}", count, kMaxTasks);
    }
    if (takes_queue_slots()) {
        SOFTDPU_TRY(context_.device().check_limit(Cap::kQueueDepth,
                                                  "the number of tasks, of all the context's types together",
                                                  context_.queue_slots() - count_ + count));
    }
    count_ = count;
    return DOCA_SUCCESS;
}

void TaskPoolBase::fill() {
    if (made_ == count_) return;
    made_ = 0;
    free_.clear();
    destroy_tasks();
    add_tasks(count_);
}

void TaskPoolBase::add_tasks(uint32_t count) {
    free_.reserve(made_ + count);
    make(count, free_);
    made_ += count;
    for (Task* task : std::span(free_).last(count)) {
        task->context_ = &context_;
        task->kind_ = &kind_;
        task->pool_ = this;
    }
}

Status TaskPoolBase::check_configured() const {
    if (configured()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "{} tasks are not configured; call their set_conf before doca_ctx_start",
                kind_.name);
}

Status TaskPoolBase::expand(uint32_t count) {
    SOFTDPU_TRY(check_configured());
    SOFTDPU_TRY(context_.check_running());
    if (count == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the number of tasks to add is 0");
    if (count > kMaxTasks - count_)
        return fail(DOCA_ERROR_TOO_BIG, "{} tasks and {} more exceed the limit of {}", count_, count, kMaxTasks);
    add_tasks(count);
    count_ += count;
    return DOCA_SUCCESS;
}

Status TaskPoolBase::take(Task*& task) {
    SOFTDPU_TRY(check_configured());
    SOFTDPU_TRY(context_.check_running());
    if (free_.empty())
        return empty_(DOCA_ERROR_NO_MEMORY, "all {} {} tasks are allocated; free one, or configure more", count_,
                      kind_.name);
    task = free_.back();
    free_.pop_back();
    task->device_ = context_.has_device() ? &context_.device() : nullptr;
    task->phase_ = Task::Phase::kHeld;
    task->status_ = DOCA_SUCCESS;
    if (TaskChecks* checks = context_.tasks().checks()) checks->allocated(*task);
    return DOCA_SUCCESS;
}

void TaskPoolBase::give_back(Task& task) {
    if (TaskChecks* checks = context_.tasks().checks()) checks->freed(task);
    task.phase_ = Task::Phase::kFree;
    free_.push_back(&task);
    context_.task_freed();
}

}  // namespace softdpu
