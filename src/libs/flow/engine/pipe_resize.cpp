// SPDX-License-Identifier: Apache-2.0
// Resizing a pipe. Its table grows by itself, so this only raises its limit, and makes the calls that a card makes.
#include <bit>

#include "libs/flow/engine/library.hpp"

namespace softdpu::flow {

void Pipe::report(QueueLock& lock, PipeEvent event) {
    const auto notify = FlowLibrary::get().spec().on_pipe;
    if (notify) lock.release_for([&] { notify(*this, event); });
}

bool Pipe::reaches_congestion() {
    return !is_congested_ && uint64_t{size()} * 100 >= uint64_t{capacity()} * spec.congestion_level &&
           !is_congested_.exchange(true);
}

Status Pipe::plan_resize(uint8_t percent, uint32_t& planned) const {
    if (!spec.is_resizable)
        return fail(DOCA_ERROR_INVALID_VALUE, "it is not resizable; see doca_flow_pipe_cfg_set_is_resizable");
    if (percent == 0 || percent > 100)
        return fail(DOCA_ERROR_INVALID_VALUE, "the new congestion level is {}%; it must be from 1 to 100", percent);
    if (resizing_queues_ > 0)
        return fail(DOCA_ERROR_AGAIN,
                    "it is still being resized; call doca_flow_entries_process on each of its queues");
    const uint64_t needed = std::bit_ceil((uint64_t{size()} * 100 + percent - 1) / percent);
    if (needed > kMaxEntries)
        return fail(DOCA_ERROR_TOO_BIG, "it would have room for {} entries; the limit is {}", needed, kMaxEntries);
    planned = std::max(static_cast<uint32_t>(needed), capacity());
    return DOCA_SUCCESS;
}

void Pipe::resize(uint32_t planned, const Relocation& relocate) {
    room_.raise_to(planned);
    is_congested_ = false;
    std::vector<std::vector<Entry::Handle>> by_queue(port_->queue_count());
    if (relocate) for_each_entry([&](const Entry& entry) { by_queue[entry.queue].push_back(entry.handle()); });
    const auto queues = static_cast<uint16_t>(by_queue.size());
    for (uint16_t queue = 0; queue < queues; ++queue) {
        if (spec.excluded_queues.contains(queue)) continue;
        ++resizing_queues_;
        port_->queue(queue).defer(*this, [=, this, handles = std::move(by_queue[queue])](QueueLock& lock) {
            // A callback may remove entries, or destroy the pipe, and another queue may have taken some over.
            const auto find = [&](Entry::Handle handle) {
                Entry* entry = Entry::find(handle);
                return entry != nullptr && entry->queue == queue ? entry : nullptr;
            };
            for (const Entry::Handle handle : handles) {
                const Entry* before = find(handle);
                if (before == nullptr) continue;
                void* context = before->context;
                lock.release_for([&] { context = relocate(queue, context); });
                if (Entry* entry = find(handle)) entry->context = context;
            }
            if (--resizing_queues_ == 0 && table() != nullptr) report(lock, PipeEvent::kResized);
        });
    }
}

}  // namespace softdpu::flow
