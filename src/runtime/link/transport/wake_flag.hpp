// SPDX-License-Identifier: Apache-2.0
// How a writer in shared memory learns that its reader sleeps.
//
// The writer stores its news and loads the flag, and the reader stores the flag and loads the news. Each needs a memory
// barrier in between, and the writer's waits for the cache line that the reader polls. So a reader that has long been
// polling promises to have the kernel run the writer's barrier, with `membarrier`, before it next sleeps.
#pragma once

#include <atomic>
#include <cstdint>

namespace softdpu::link {

/// Whether this process has registered for `membarrier`, and so can both issue such barriers and receive them.
extern bool has_remote_barriers;

/// Lies in the shared memory, and is zero at first. The peer may write any value.
class WakeFlag {
public:
    /// For the writer, after it has stored its news. Returns whether it must wake the reader.
    bool take() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (state_.load(std::memory_order_relaxed) == kPolls && has_remote_barriers) return false;
        return state_.exchange(kAwake) == kSleeps;
    }

private:
    friend class Sleeper;
    enum : uint8_t { kAwake, kSleeps, kPolls };
    std::atomic<uint8_t> state_;
};

/// The reader's side of one WakeFlag.
class Sleeper {
public:
    /// How much news must come without a call of `arm`, to be worth the microseconds that the promise will cost.
    static constexpr uint32_t kStreak = 1024;

    /// Counts a piece of news. Returns whether the promise was made, which undoes an earlier `arm`.
    bool count(WakeFlag& flag) {
        if (++streak_ % kStreak != 0 || !has_remote_barriers) [[likely]]
            return false;
        flag.state_.store(WakeFlag::kPolls, std::memory_order_relaxed);
        return promised_ = true;
    }

    /// Call this before the last look for news. If that finds none, the writer will wake this side.
    void arm(WakeFlag& flag);

private:
    uint32_t streak_ = 0;
    bool promised_ = false;
};

}  // namespace softdpu::link
