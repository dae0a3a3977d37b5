// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/task.hpp"

#include <bit>

#include "runtime/core/sync_event/event.hpp"

namespace softdpu::sync_event {
namespace {

Event& event_of(const Task& task) { return static_cast<Event&>(task.context()); }

bool is_task_mask(uint64_t mask) {
    if (mask == 0) return true;
    const int shift = std::countr_zero(mask);
    const int width = std::popcount(mask);
    return shift % 8 == 0 && width >= 8 && std::has_single_bit(static_cast<unsigned>(width)) &&
           std::countr_one(mask >> shift) == width;
}

}  // namespace

Status AtomicTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    Event& event = event_of(*this);
    uint64_t before = 0;
    SOFTDPU_TRY(event.apply(operation_, operand, before));
    if (old != nullptr) *old = before;
    if (operation_ == link::Atomic::kLoad) return DOCA_SUCCESS;
    // Complete the waits now, so that they see this value even if the next task replaces it, and end after this task.
    event.tasks().complete(*this, DOCA_SUCCESS);
    event.end_waits(DOCA_SUCCESS, operation_ == link::Atomic::kAdd ? before + operand : operand);
    return DOCA_ERROR_IN_PROGRESS;
}

Status WaitTask::validate() {
    if (is_task_mask(condition.mask)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the mask is {:#x}; it must be 0, 1, 2, 4 or 8 adjacent bytes of ones",
                condition.mask);
}

Status WaitTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    event_of(*this).begin_wait(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

void WaitTask::on_cancel() { event_of(*this).forget_wait(*this); }

}  // namespace softdpu::sync_event
