// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <vector>

#include "libs/eth/receive_ring.hpp"
#include "runtime/core/memory/buf.hpp"

namespace softdpu::eth {

/// The place of one packet in a managed queue's memory.
struct SlotLayout {
    /// No queue has more slots, however large its memory is.
    static constexpr uint32_t kMaxSlots = 1 << 18;

    /// INVALID_VALUE for rooms that a card could not give packets of this size.
    Status check() const;
    uint32_t stride() const;
    uint32_t slots_in(uint32_t bytes) const { return std::min(bytes / stride(), kMaxSlots); }
    /// The bytes for a burst, and for the traffic of the time for which the program holds a packet.
    Status estimate(uint32_t burst_size, uint64_t bytes_held, uint32_t& bytes) const;

    uint32_t packet_size = 0;
    uint16_t headroom = 0;
    uint16_t tailroom = 0;
};

/// A managed queue's slots. Each is either posted in the ring or lent to the program, as a buffer. A batch of buffers
/// is lent in an array, which lasts until the last of them is back.
class Mempool final : public BufLender {
public:
    /// Posts `slots` from `start` on. `array_size` is 0 for a queue without batches.
    Mempool(Context& queue, ReceiveRing& ring, const Mmap& mmap, uint8_t* start, uint32_t slots, SlotLayout layout,
            uint16_t array_size);

    bool all_returned() const { return allocator_.available() == allocator_.size(); }

    /// Returns an array for `count` buffers, which the caller fills by as many calls of `lend`.
    doca_buf** begin_array(uint16_t count);
    Buf& lend(uint8_t* packet, uint32_t length);
    /// Releases every buffer of an array that some pool has lent.
    static Status release_array(doca_buf** array);

    void returned(Buf& buf) override;

private:
    struct Loan {
        uint8_t* packet;
        uint32_t array;
    };
    struct ArrayUse {
        uint16_t size;
        uint16_t still_lent;
    };

    void post(uint8_t* packet);
    Loan& loan_of(const Buf& buf) { return loans_[static_cast<size_t>(&buf - bufs_)]; }
    doca_buf** array_at(uint32_t index) { return &arrays_[size_t{index} * array_size_]; }

    Context& queue_;
    ReceiveRing& ring_;
    const Mmap& mmap_;
    const SlotLayout layout_;
    const uint16_t array_size_;
    BufAllocator allocator_{this};
    Buf* bufs_ = nullptr;
    std::vector<Loan> loans_;  // One for each of `bufs_`.
    // A program may keep one buffer of every array, so there are as many arrays as slots. Only those in use are
    // touched.
    std::unique_ptr<doca_buf*[]> arrays_;
    std::vector<ArrayUse> array_uses_;
    std::vector<uint32_t> free_arrays_;
    uint32_t current_array_ = 0;
};

}  // namespace softdpu::eth
