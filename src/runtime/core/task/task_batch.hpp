// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>

#include "runtime/core/task/task_pool.hpp"

namespace softdpu {
class TaskBatch;
}
struct doca_task_batch : softdpu::Handle<doca_task_batch, softdpu::TaskBatch> {};

namespace softdpu {

/// The most tasks, or events, in any batch.
inline constexpr uint16_t kMaxBatchSize = 128;

/// The number that a doca_task_batch_max_tasks_number, or a doca_event_batch_events_number, stands for.
Status decode_task_batch_size(uint32_t code, uint16_t& size);
Status decode_event_batch_size(uint32_t code, uint16_t& size);

/// Tasks that each read one source, and that the engine carries as a single task. None runs unless all are valid. A
/// library derives from this, and supplies `validate` by way of `validate_each`, `execute` and `report`.
class TaskBatch : public Task, public doca_task_batch {
public:
    uint16_t size() const { return size_; }
    std::span<doca_buf* const> batch_sources() const final { return {sources.data(), size_}; }
    /// Gives a newly allocated batch `size` empty tasks.
    void reset(uint16_t size);

    // The program fills these in.
    std::array<doca_buf*, kMaxBatchSize> sources;
    std::array<doca_data, kMaxBatchSize> task_data;

protected:
    /// Checks each task's source, and then calls `validate_task(index, source, length)`.
    template <class Validate>
    Status validate_each(Validate&& validate_task) {
        bool checks_pages = false;
        for (uint16_t index = 0; index < size_; ++index) {
            const Buf* buf = self_or_null(sources[index]);
            size_t length = 0;
            Status status = check_source(buf, length);
            if (status == DOCA_SUCCESS) status = validate_task(index, *buf, length);
            if (status != DOCA_SUCCESS) [[unlikely]] {
                if (in_flight()) bad_task_ = index;
                return status;
            }
            checks_pages |= !needs_no_page_check(buf);
        }
        return checks_pages && in_flight() ? check_memory() : DOCA_SUCCESS;
    }

    /// Each task's result, for the callback. A bad task has the batch's status and the others IO_FAILED, unless the
    /// batch failed as a whole.
    doca_error_t* statuses();

private:
    uint16_t size_ = 0;
    std::optional<uint16_t> bad_task_;
    std::array<doca_error_t, kMaxBatchSize> statuses_;
};

/// A context's batches of class `T`, which has `report(Callback, context_data)`.
template <class T, class Callback>
class TaskBatchPool {
public:
    explicit TaskBatchPool(Context& context) : pool_(context) {}

    Status configure(uint32_t size_code, uint16_t count, Callback on_success, Callback on_error) {
        uint16_t size = 0;
        SOFTDPU_TRY(decode_task_batch_size(size_code, size));
        SOFTDPU_TRY(pool_.configure(on_success, on_error, count));
        max_size_ = size;
        return DOCA_SUCCESS;
    }
    Status expand(uint16_t count) { return pool_.expand(count); }

    /// `initialize` sets the fields that T adds.
    template <class Initialize>
    Status allocate(uint16_t size, doca_data user_data, doca_task_batch*& handle, Initialize&& initialize) {
        if (size == 0 || size > max_size_) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the batch has {} tasks; it must have from 1 to the configured {}",
                        size, max_size_);
        }
        return pool_.allocate(nullptr, nullptr, user_data, handle, [&](T& batch) {
            batch.reset(size);
            initialize(batch);
        });
    }

private:
    TaskPool<T, doca_task_batch, Callback> pool_;
    uint16_t max_size_ = kMaxBatchSize;
};

}  // namespace softdpu
