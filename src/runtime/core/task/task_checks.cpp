// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_checks.hpp"

#include "runtime/core/task/context.hpp"
#include "runtime/diag/handles.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu {

void TaskChecks::allocated(const Task& task) {
    tasks_[&task];
    diag::note_acquired(handle_of<doca_task>(&task));
}

void TaskChecks::freed(const Task& task) {
    tasks_.erase(&task);
    diag::note_released(handle_of<doca_task>(&task), "freed");
}

Status TaskChecks::submitting(const Task& task) const {
    context_.engine()->check_thread();
    const auto held = diag::lock();  // Held here so that the two checks relock it cheaply.
    if (task.source != nullptr)
        SOFTDPU_TRY(diag::check_handle(handle_of<doca_buf>(task.source), typeid(doca_buf), "the task's source"));
    for (const doca_buf* buf : task.batch_sources()) {
        if (buf != nullptr) SOFTDPU_TRY(diag::check_handle(buf, typeid(doca_buf), "a source of the batch"));
    }
    if (task.destination == nullptr) return DOCA_SUCCESS;
    return diag::check_handle(handle_of<doca_buf>(task.destination), typeid(doca_buf), "the task's destination");
}

void TaskChecks::submitted(const Task& task, uint32_t flags) {
    CheckedTask& checked = tasks_[&task];
    checked.submitted = diag::call_site();
    checked.reported_later = (flags & DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS) != 0;
    checked.memory.begin(task);
    const auto held = diag::lock();
    diag::note_event(handle_of<doca_task>(&task), "submitted", checked.submitted);
    diag::Watchdog::Spec spec{
        diag::Rule::kNeverFlushed,
        "the {} task was submitted without DOCA_TASK_SUBMIT_FLAG_FLUSH, and no flush has followed",
        task.kind().name,
        checked.submitted,
        {handle_of<doca_task>(&task), handle_of<doca_ctx>(&context_)}};
    if ((flags & DOCA_TASK_SUBMIT_FLAG_FLUSH) == 0) checked.watchdog.arm(spec);
    if (!checked.reported_later) return report_watchdog_.disarm();
    spec.format = "the last {} task has DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS, so its callback waits for another task";
    report_watchdog_.arm(spec);
}

void TaskChecks::flushed(const Task& task) { task.kind().waits ? tasks_[&task].watchdog.disarm() : due(task); }

void TaskChecks::due(const Task& task) {
    CheckedTask& checked = tasks_[&task];
    if (checked.reported_later && context_.running()) return checked.watchdog.disarm();  // It waits for a later task.
    checked.watchdog.arm({diag::Rule::kNeverProgressed,
                          "the {} task waits for doca_pe_progress, which is not being called on its engine",
                          task.kind().name,
                          checked.submitted,
                          {handle_of<doca_task>(&task), handle_of<doca_pe>(context_.engine())},
                          &context_.engine()->last_progressed()});
}

void TaskChecks::delivering(const Task& task, size_t written) {
    CheckedTask& checked = tasks_[&task];
    checked.memory.end(written);
    if (task.status() != DOCA_SUCCESS) report_watchdog_.disarm();
    context_.running() ? checked.watchdog.disarm() : expect_free(task, checked);
}

void TaskChecks::expect_free(const Task& task, CheckedTask& checked) {
    checked.watchdog.arm({diag::Rule::kStuckStopping,
                          "a context cannot leave STOPPING, because the {} task has not been freed",
                          task.kind().name,
                          stopped_,
                          {handle_of<doca_task>(&task), handle_of<doca_ctx>(&context_)}});
}

void TaskChecks::stopping() {
    stopped_ = diag::call_site();
    report_watchdog_.disarm();
    for (auto& [task, checked] : tasks_) task->in_flight() ? due(*task) : expect_free(*task, checked);
}

void TaskChecks::destroying() {
    for (auto& [task, checked] : tasks_) {
        if (!task->in_flight()) checked.watchdog.expire_now();
    }
}

}  // namespace softdpu
