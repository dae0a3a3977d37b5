// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_batch.hpp"

#include <algorithm>
#include <bit>

namespace softdpu {
namespace {

/// The codes count the powers of two from `least` on.
Status decode_batch_size(uint32_t code, uint16_t least, const char* enumerators, uint16_t& size) {
    if (code > static_cast<uint32_t>(std::countr_zero(kMaxBatchSize) - std::countr_zero(least)))
        return fail(DOCA_ERROR_INVALID_VALUE, "the batch size has the code {}, which is none of {}", code, enumerators);
    size = static_cast<uint16_t>(least << code);
    return DOCA_SUCCESS;
}

}  // namespace

Status decode_task_batch_size(uint32_t code, uint16_t& size) {
    return decode_batch_size(code, 16, "DOCA_TASK_BATCH_MAX_TASKS_NUMBER_*", size);
}

Status decode_event_batch_size(uint32_t code, uint16_t& size) {
    return decode_batch_size(code, 1, "DOCA_EVENT_BATCH_EVENTS_NUMBER_*", size);
}

void TaskBatch::reset(uint16_t size) {
    size_ = size;
    std::fill_n(sources.begin(), size, nullptr);
    std::fill_n(task_data.begin(), size, doca_data{});
}

doca_error_t* TaskBatch::statuses() {
    std::fill_n(statuses_.begin(), size_, bad_task_ ? DOCA_ERROR_IO_FAILED : status());
    if (bad_task_) statuses_[*bad_task_] = status();
    bad_task_.reset();
    return statuses_.data();
}

}  // namespace softdpu
