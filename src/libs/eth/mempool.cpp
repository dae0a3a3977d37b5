// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/mempool.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/core/task/task_batch.hpp"

namespace softdpu::eth {

Status SlotLayout::check() const {
    constexpr uint64_t kMaxWithRooms = 8192;
    if (packet_size == 0 || packet_size > netdev::kMaxFrame) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the packet size is {}; it must be from 1 to {}", packet_size,
                    netdev::kMaxFrame);
    }
    if (headroom + tailroom == 0 || packet_size + headroom + tailroom <= kMaxWithRooms) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE,
                "packets of {} bytes have {} of headroom and {} of tailroom; the limit on the sum is {}", packet_size,
                headroom, tailroom, kMaxWithRooms);
}

uint32_t SlotLayout::stride() const {
    const size_t bytes = size_t{packet_size} + headroom + tailroom;
    return static_cast<uint32_t>(bytes + -bytes % kCacheLine);
}

Status SlotLayout::estimate(uint32_t burst_size, uint64_t bytes_held, uint32_t& bytes) const {
    // Every packet takes a whole slot, so the worst traffic has the shortest: 64 bytes, a preamble and a gap.
    constexpr uint64_t kShortestOnWire = 84;
    SOFTDPU_TRY(check());
    if (burst_size == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the burst size is 0; it must be at least 1");
    const uint64_t slots = burst_size + bytes_held / kShortestOnWire;
    bytes = static_cast<uint32_t>(std::clamp<uint64_t>(slots, kMaxBatchSize, kMaxSlots) * stride());
    return DOCA_SUCCESS;
}

Mempool::Mempool(Context& queue, ReceiveRing& ring, const Mmap& mmap, uint8_t* start, uint32_t slots, SlotLayout layout,
                 uint16_t array_size)
    : queue_(queue), ring_(ring), mmap_(mmap), layout_(layout), array_size_(array_size), loans_(slots) {
    static_assert(SlotLayout::kMaxSlots <= BufAllocator::kMaxCount);
    std::ignore = allocator_.grow(slots, &bufs_);
    if (array_size > 0) {
        arrays_ = std::make_unique_for_overwrite<doca_buf*[]>(size_t{slots} * array_size);
        array_uses_.resize(slots);
        free_arrays_.resize(slots);
        std::iota(free_arrays_.rbegin(), free_arrays_.rend(), 0);
    }
    for (size_t slot = 0; slot < slots; ++slot) post(start + slot * layout.stride() + layout.headroom);
}

void Mempool::post(uint8_t* packet) {
    *ring_.next_pieces() = {packet, layout_.packet_size};
    ring_.post(layout_.packet_size);
}

doca_buf** Mempool::begin_array(uint16_t count) {
    current_array_ = free_arrays_.back();
    free_arrays_.pop_back();
    array_uses_[current_array_] = {count, count};
    return array_at(current_array_);
}

Buf& Mempool::lend(uint8_t* packet, uint32_t length) {
    Buf& buf = allocator_.take(mmap_);
    buf.set_layout(packet - layout_.headroom, size_t{length} + layout_.headroom + layout_.tailroom, packet, length);
    loan_of(buf) = {packet, current_array_};
    return buf;
}

void Mempool::returned(Buf& buf) {
    const Loan& loan = loan_of(buf);
    post(loan.packet);
    if (array_size_ > 0 && --array_uses_[loan.array].still_lent == 0) free_arrays_.push_back(loan.array);
    if (!queue_.running()) queue_.task_freed();
}

Status Mempool::release_array(doca_buf** array) {
    const Buf* first = self_or_null(array[0]);
    if (first != nullptr) SOFTDPU_TRY(first->check_live());
    auto* pool = first != nullptr ? dynamic_cast<Mempool*>(first->lender()) : nullptr;
    if (pool == nullptr || pool->array_size_ == 0 || pool->array_at(pool->loan_of(*first).array) != array)
        return fail(DOCA_ERROR_INVALID_VALUE, "the array is not one that a batch of events gave, or was changed");
    const ArrayUse use = pool->array_uses_[pool->loan_of(*first).array];
    if (use.still_lent != use.size || std::ranges::count(std::span(array, use.size), nullptr) != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "some of the array's {} buffers were released or removed; release the others one by one too",
                    use.size);
    }
    for (doca_buf* buf : std::span(array, use.size)) SOFTDPU_TRY(self(buf).drop_reference(nullptr));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::eth
