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
        if (state_.load(std::memory_order_relaxed) == kPolls && has_remote_barriers) [[likely]]
            return false;
        return state_.exchange(kAwake) == kSleeps;
    }

    /// For the reader, before its last look for news. If that finds none, the writer will wake it. Several readers must
    /// call this one at a time.
    void arm();

    /// For a reader that has had kStreak pieces of news without sleeping. Does nothing while the flag is armed.
    void promise() {
        uint8_t expected = kAwake;
        if (has_remote_barriers && state_.load(std::memory_order_relaxed) == kAwake)
            state_.compare_exchange_strong(expected, kPolls);
    }
    /// Enough to be worth the microseconds that the promise adds to the next `arm`.
    static constexpr uint32_t kStreak = 1024;

private:
    enum : uint8_t { kAwake, kSleeps, kPolls };
    std::atomic<uint8_t> state_;
};

}  // namespace softdpu::link
