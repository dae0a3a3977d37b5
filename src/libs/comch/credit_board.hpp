// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/transport/wake_flag.hpp"

namespace softdpu::comch {

/// The consumer's latest credit, in the shared area of a lane that has one. The producer reads it only when it runs
/// out, and gets a kCredit frame only when it sleeps.
struct CreditBoard {
    /// Null if the lane, which must be open, has no shared area.
    static CreditBoard* of(link::Channel& lane) { return static_cast<CreditBoard*>(lane.shared_area()); }

    /// Returns whether the producer must be woken.
    bool publish(uint64_t total, uint32_t room) {
        min_room.store(room, std::memory_order_relaxed);
        posted.store(total, std::memory_order_release);
        return producer.take();
    }

    std::atomic<uint64_t> posted;
    /// Read this second: a later value holds for the earlier receives too.
    std::atomic<uint32_t> min_room;
    alignas(64) link::WakeFlag producer;
};
static_assert(sizeof(CreditBoard) <= link::kSharedAreaSize);

}  // namespace softdpu::comch
