// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/transport/wake_flag.hpp"

namespace softdpu::comch {

/// A consumer's latest credit, in the shared area of one of its lanes. All its producers read it there when they run
/// out, and get a kCredit frame only if one of them sleeps.
struct CreditBoard {
    /// Null if the lane, which must be open, has no shared area.
    static std::shared_ptr<CreditBoard> of(link::Channel& lane) {
        return std::static_pointer_cast<CreditBoard>(lane.keep_shared_area());
    }

    /// Returns whether the producers must be woken.
    bool publish(uint64_t total, uint32_t room) {
        min_room.store(room, std::memory_order_relaxed);
        posted.store(total, std::memory_order_release);
        return producers.take();
    }

    std::atomic<uint64_t> posted;
    /// Read this second: a later value holds for the earlier receives too.
    std::atomic<uint32_t> min_room;
    /// The producers set this to 1 in the area that they will read. Until then, each credit needs its frames.
    alignas(64) std::atomic<uint8_t> chosen;
    link::WakeFlag producers;
};
static_assert(sizeof(CreditBoard) <= link::kSharedAreaSize);

}  // namespace softdpu::comch
