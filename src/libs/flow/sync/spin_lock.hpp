// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sched.h>

#include <atomic>

#include "runtime/base/mpmc_ring.hpp"

namespace softdpu::flow {

/// A lock that is hardly ever contended. It costs one atomic exchange, which is half of what a mutex does.
class SpinLock {
public:
    bool try_lock() { return !held_.exchange(true); }
    void lock() {
        while (!try_lock()) await_free();
    }
    void unlock() { held_.store(false, std::memory_order_release); }

    void await_free() const {
        for (int spins = 0; held_; ++spins) {
            if (spins < 100) {
                cpu_relax();
            } else {
                ::sched_yield();
            }
        }
    }

private:
    std::atomic<bool> held_{false};
};

}  // namespace softdpu::flow
