// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/base/mpmc_ring.hpp"

namespace softdpu::dpdk {

/// The counts of one queue number. They belong to the port, so that they outlast the queue.
struct alignas(kCacheLine) QueueCounters {
    /// For the one thread that polls, or sends on, the queue.
    static void add(std::atomic<uint64_t>& counter, uint64_t amount) {
        counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
    }

    std::atomic<uint64_t> packets{0};
    std::atomic<uint64_t> bytes{0};
    std::atomic<uint64_t> failed_refills{0};
    /// Any thread adds to these two.
    std::atomic<uint64_t> errors{0};
    std::atomic<uint64_t> missed{0};
};

}  // namespace softdpu::dpdk
