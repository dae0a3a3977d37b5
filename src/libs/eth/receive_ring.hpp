// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "libs/eth/notifier.hpp"
#include "runtime/base/mpmc_ring.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::eth {

/// What a completion tells about a packet.
struct PacketInfo {
    uint64_t timestamp = 0;
    uint32_t length = 0;
    uint32_t metadata = 0;
    uint32_t hash = 0;
    uint32_t tag = 0;
    uint8_t l3_ok = 0;
    uint8_t l4_ok = 0;
};

/// A card's ring of receive descriptors. The program's thread posts empty buffers, and takes the full ones back in the
/// same order. Any number of other threads fill them, and none waits for another.
///
///     taken_ <= ready_ <= claimed_ <= posted_
class ReceiveRing final : public netdev::RxQueue {
public:
    /// A buffer, or one of a list.
    using Piece = std::span<uint8_t>;

    /// At most `capacity` buffers may be posted and not yet taken, each of at most `max_pieces`.
    ReceiveRing(uint32_t capacity, uint32_t max_pieces, bool has_timestamps, netdev::DropCounters& drops,
                Notifier& notifier);

    /// The pieces of the buffer that `post` adds next, for the caller to fill in.
    Piece* next_pieces() { return pieces_at(posted_.load(std::memory_order_relaxed)); }
    /// `room` is at most the sum of the pieces. `task` only comes back with the buffer.
    void post(uint32_t room, Task* task = nullptr) {
        const uint64_t index = posted_.load(std::memory_order_relaxed);
        at(index).room.store(room, std::memory_order_relaxed);
        at(index).task = task;
        posted_.store(index + 1, std::memory_order_release);
    }

    /// The number of full buffers.
    uint32_t ready() {
        while (const uint32_t run = at(ready_).run) {
            at(ready_).run.store(0, std::memory_order_relaxed);
            ready_ += run;
        }
        return static_cast<uint32_t>(ready_ - taken_);
    }

    /// A full buffer, until the next `post`.
    struct Completion {
        const PacketInfo& info;
        uint8_t* data;
        Task* task;
    };
    Completion peek(uint32_t position) {
        const uint64_t index = taken_ + position;
        return {at(index).info, pieces_at(index)->data(), at(index).task};
    }
    Completion take() {
        const Completion oldest = peek(0);
        taken_.store(taken_ + 1, std::memory_order_relaxed);
        return oldest;
    }

    size_t deliver(std::span<const netdev::Frame> frames) override;
    size_t unread() const override {
        const uint64_t taken = taken_;
        return claimed_ - taken;
    }

private:
    struct Descriptor {
        /// Atomic because a thread may read it while it loses the race to claim it.
        std::atomic<uint32_t> room{0};
        /// In the first of the descriptors that one thread has claimed: their number, once all are full. Else 0.
        std::atomic<uint32_t> run{0};
        Task* task = nullptr;
        PacketInfo info;
    };

    Descriptor& at(uint64_t index) { return descriptors_[index & mask_]; }
    Piece* pieces_at(uint64_t index) { return &pieces_[(index & mask_) * max_pieces_]; }
    void fill(uint64_t index, const netdev::Frame& frame, uint64_t timestamp);

    const uint32_t mask_;
    const uint32_t max_pieces_;
    const bool has_timestamps_;
    netdev::DropCounters& drops_;
    Notifier& notifier_;
    std::vector<Descriptor> descriptors_;
    std::vector<Piece> pieces_;
    alignas(kCacheLine) std::atomic<uint64_t> claimed_{0};
    alignas(kCacheLine) std::atomic<uint64_t> posted_{0};
    uint64_t ready_ = 0;
    std::atomic<uint64_t> taken_{0};
};

}  // namespace softdpu::eth
