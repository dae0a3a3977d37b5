// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/dpa/work_queue.hpp"

#include <algorithm>
#include <utility>

#include "libs/flow/dpa/process.hpp"

namespace softdpu::flow::dpa {

Status WorkQueue::take_over(DpaThread& thread) {
    if (const DpaThread* none = nullptr; !owner_.compare_exchange_strong(none, &thread))
        return fail(DOCA_ERROR_IN_USE, "the queue belongs to another thread that is running; give each its own");
    next_owned_ = std::exchange(thread.queues, this);
    return DOCA_SUCCESS;
}

void WorkQueue::release_all(DpaThread& thread) {
    while (WorkQueue* queue = thread.queues) {
        if (queue->posted_ != queue->flushed_)
            warn("a DPA thread ended, and left {} requests unflushed in their queue", queue->posted_ - queue->flushed_);
        queue->cancel_reads();
        thread.queues = queue->next_owned_;
        queue->owner_ = nullptr;
    }
}

void WorkQueue::cancel_reads() {
    if (words_.empty() || polled_ == posted_) return;
    warn("a DPA thread ended, and left {} reads that it did not poll; they fail", posted_ - polled_);
    for (uint32_t number = polled_; number != posted_; ++number) ring_[slot_of(number)].failed = true;
    flushed_ = posted_;
    failures_ = posted_ - polled_;
}

Status WorkQueue::refuse(uint32_t requests) {
    if (requests > size_)
        return fail(DOCA_ERROR_INVALID_VALUE, "the range makes {} requests, and the queue holds {}", requests, size_);
    return full_(DOCA_ERROR_AGAIN, "the queue of {} is too full, with {} requests to flush and {} completions to poll",
                 size_, posted_ - flushed_, flushed_ - polled_);
}

[[gnu::always_inline]] inline bool WorkQueue::execute(const ExportedObject* object, const WorkRequest& request,
                                                      uint32_t slot) {
    using Op = WorkRequest::Op;
    if (object == nullptr) [[unlikely]] {
        std::ignore =
            failed_(DOCA_ERROR_NOT_FOUND, "a request failed, because its export was destroyed before the flush");
        return false;
    }
    const uint32_t index = request.index;
    const auto state = static_cast<uint8_t>(request.value);
    if (request.op == Op::kEntryValue || request.op == Op::kEntryState) {
        const PipeExport& pipe = *object->pipe;
        if (load_acquire(pipe.present[index]) == 0) [[unlikely]] {
            std::ignore = failed_(
                DOCA_ERROR_NOT_FOUND,
                "a request that this call flushed failed, because index {} of {} has no entry that was added between "
                "prepare and export, and processed",
                index, pipe.title);
            return false;
        }
        request.op == Op::kEntryValue ? store_release(pipe.values[index], request.value)
                                      : store_release(pipe.states[index], state);
    } else if (request.op == Op::kWrite) {
        store_release(object->memory.values[index], request.value);
    } else if (request.op == Op::kSelector) {
        for (uint32_t i = 0; i < request.count; ++i) store_release(object->selectors.states[index + i], state);
    } else {
        for (uint32_t i = 0; i < request.count; ++i)
            words_[slot * kWordsPerRequest + i] = load_acquire(object->memory.values[index + i]);
    }
    return true;
}

void WorkQueue::flush(const DpaProcess& process) {
    const ExportedObject* object = nullptr;
    doca_flow_dpa_addr address = 0;
    for (uint32_t number = flushed_, end = posted_; number != end; ++number) {
        WorkRequest& request = ring_[slot_of(number)];
        if (request.address != address) object = process.find(address = request.address);
        if (execute(object, request, slot_of(number))) [[likely]]
            continue;
        request.failed = true;
        ++failures_;
    }
    flushed_ = posted_;
}

doca_flow_dpa_completion_stats WorkQueue::poll(uint32_t most) {
    doca_flow_dpa_completion_stats stats{std::min(flushed_ - polled_, most != 0 ? most : size_), 0};
    for (uint32_t i = 0; i < stats.num_completed && (failures_ > 0 || !words_.empty()); ++i) {
        const uint32_t slot = slot_of(polled_ + i);
        const WorkRequest& request = ring_[slot];
        if (request.failed) {
            ++stats.num_failed;
            --failures_;
        } else if (request.op == WorkRequest::Op::kRead) {
            std::copy_n(&words_[slot * kWordsPerRequest], request.count, reinterpret_cast<uint64_t*>(request.value));
        }
    }
    polled_ += stats.num_completed;
    return stats;
}

}  // namespace softdpu::flow::dpa
