// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_checks.hpp"

#include "runtime/core/task/context.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/diag/handles.hpp"

namespace softdpu {

void TaskChecks::allocated(const Task& task) {
    watches_[&task];
    diag::note_lent(handle_of<doca_task>(&task));
}

void TaskChecks::freed(const Task& task) {
    watches_.erase(&task);
    diag::note_returned(handle_of<doca_task>(&task), "freed");
}

Status TaskChecks::submitting(const Task& task) const {
    context_.engine()->check_thread();
    const auto held = diag::lock();  // Taking it again is cheap.
    if (task.source != nullptr)
        SOFTDPU_TRY(diag::check_handle(handle_of<doca_buf>(task.source), typeid(doca_buf), "the task's source"));
    if (task.destination == nullptr) return DOCA_SUCCESS;
    return diag::check_handle(handle_of<doca_buf>(task.destination), typeid(doca_buf), "the task's destination");
}

void TaskChecks::submitted(const Task& task, uint32_t flags) {
    Watch& watch = watches_[&task];
    watch.submitted = diag::here();
    watch.reported_later = (flags & DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS) != 0;
    watch.footprint.begin(task);
    const auto held = diag::lock();
    diag::note_event(handle_of<doca_task>(&task), "submitted", watch.submitted);
    diag::Duty::Terms terms{diag::Rule::kNeverFlushed,
                            "the {} task was submitted without DOCA_TASK_SUBMIT_FLAG_FLUSH, and no flush has followed",
                            task.kind().name,
                            watch.submitted,
                            {handle_of<doca_task>(&task), handle_of<doca_ctx>(&context_)}};
    if ((flags & DOCA_TASK_SUBMIT_FLAG_FLUSH) == 0) watch.duty.owe(terms);
    if (!watch.reported_later) return closing_task_.settle();
    terms.format =
        "the last {} task has DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS, so its callback waits for another task";
    closing_task_.owe(terms);
}

void TaskChecks::flushed(const Task& task) { task.kind().waits ? watches_[&task].duty.settle() : due(task); }

void TaskChecks::due(const Task& task) {
    Watch& watch = watches_[&task];
    if (watch.reported_later && context_.running()) return watch.duty.settle();  // It waits for a later task.
    watch.duty.owe({diag::Rule::kNeverProgressed,
                    "the {} task waits for doca_pe_progress, which is not being called on its engine",
                    task.kind().name,
                    watch.submitted,
                    {handle_of<doca_task>(&task), handle_of<doca_pe>(context_.engine())},
                    &context_.engine()->last_progressed()});
}

void TaskChecks::delivering(const Task& task, size_t written) {
    Watch& watch = watches_[&task];
    watch.footprint.end(written);
    if (task.status() != DOCA_SUCCESS) closing_task_.settle();
    context_.running() ? watch.duty.settle() : owe_free(task, watch);
}

void TaskChecks::owe_free(const Task& task, Watch& watch) {
    watch.duty.owe({diag::Rule::kStuckStopping,
                    "a context cannot leave STOPPING, because the {} task has not been freed",
                    task.kind().name,
                    stopped_,
                    {handle_of<doca_task>(&task), handle_of<doca_ctx>(&context_)}});
}

void TaskChecks::stopping() {
    stopped_ = diag::here();
    closing_task_.settle();
    for (auto& [task, watch] : watches_) task->in_flight() ? due(*task) : owe_free(*task, watch);
}

void TaskChecks::destroying() {
    for (auto& [task, watch] : watches_) {
        if (!task->in_flight()) watch.duty.fail_here();
    }
}

}  // namespace softdpu
