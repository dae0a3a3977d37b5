// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sched.h>

#include <atomic>

#include "runtime/base/mpmc_ring.hpp"

namespace softdpu::flow {

/// A lock that is hardly ever contended. It costs one atomic operation, which is half of what a mutex does. Threads get
/// it in the order that they ask, so one that polls cannot starve the rest.
class SpinLock {
public:
    bool try_lock() {
        uint32_t ticket = serving_.load(std::memory_order_acquire);
        return next_.compare_exchange_strong(ticket, ticket + 1);
    }
    void lock() { await_turn(next_++); }
    void unlock() { serving_.store(serving_.load(std::memory_order_relaxed) + 1, std::memory_order_release); }

    /// Waits for those who hold the lock or have asked for it.
    void await_earlier() const { await_turn(next_); }
    /// For a forked child. Returns whether a thread of the parent held the lock.
    bool recover() { return serving_.exchange(next_) != next_; }

private:
    void await_turn(uint32_t ticket) const {
        for (int spins = 0; static_cast<int32_t>(ticket - serving_) > 0; ++spins) {
            if (spins < 100) {
                cpu_relax();
            } else {
                ::sched_yield();
            }
        }
    }

    std::atomic<uint32_t> next_{0};
    std::atomic<uint32_t> serving_{0};
};

}  // namespace softdpu::flow
