// SPDX-License-Identifier: Apache-2.0
// The memory that data passes through in a worker, a segment at a time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "services/urom/ops/shared_memory.hpp"

namespace softdpu::urom::ops {

/// Large enough to pay for a system call and a handshake, and small enough to stay in the cache between them.
inline constexpr size_t kSegmentSize = size_t{256} << 10;

/// A staging buffer of one segment. Transfers share its ownership, because they may outlive the group.
using Slot = std::shared_ptr<uint8_t[]>;

/// Allocates a worker's slots in memory that the node's other workers can map. It must outlive its slots.
class SlotArena {
public:
    static constexpr uint32_t kSlots = 1024;
    /// Pages exist only once they are used.
    static constexpr size_t kSize = (kSlots + 1) * kSegmentSize;

    /// On AMD Zen 3, the kernel copies five times slower if the target lies 1 to 31 bytes further into its page than
    /// the source. Large buffers begin near the start of a page, so slots begin in the middle.
    static constexpr size_t offset_of(uint32_t index) { return index * kSegmentSize + 2048; }

    SlotArena();

    /// Falls back to the heap if the arena is full.
    Slot make_slot();
    std::optional<uint32_t> index_of(const Slot& slot) const;
    /// Prevents the slot from ever being reused.
    void retire(uint32_t index) { retired_[index] = true; }
    const SharedMemory::Name& name() const { return memory_.name(); }

private:
    SharedMemory memory_;
    std::vector<uint32_t> free_;
    std::vector<bool> retired_;
};

/// A pool of at most `limit` slots, allocated on demand.
class SlotPool {
public:
    SlotPool(SlotArena& arena, size_t limit) : arena_(arena), limit_(limit) {}

    /// Null if all are held.
    Slot take();
    /// Gives the slots back to the arena, so that a worker's memory does not grow with its idle groups.
    void release() { slots_.clear(); }
    /// The most that it has had at once.
    size_t bytes() const { return most_slots_ * kSegmentSize; }

private:
    SlotArena& arena_;
    size_t limit_;
    std::vector<Slot> slots_;
    size_t most_slots_ = 0;
};

}  // namespace softdpu::urom::ops
