// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>

#include "libs/flow/sync/spin_lock.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::flow {

/// Guards the set of ports, pipes and resources. Calls on entries hold it shared, each thread by a cache line of its
/// own, so they never meet. All other calls hold it exclusively. Packets never take it.
class RuleLock {
public:
    SOFTDPU_UNCHECKED_LOCKING void lock() {  // It returns with the mutex held.
        exclusive_.lock();
        for (Stripe& stripe : stripes_) stripe.lock();
    }
    SOFTDPU_UNCHECKED_LOCKING void unlock() {
        for (Stripe& stripe : stripes_) stripe.unlock();
        exclusive_.unlock();
    }

    /// Returns the lock that the caller must release.
    SpinLock& lock_shared() {
        if (own_ == nullptr) [[unlikely]]
            own_ = &stripes_[threads_++ % stripes_.size()];
        if (!own_->try_lock()) [[unlikely]] {
            const MutexLock asleep(exclusive_);
            own_->lock();
        }
        return *own_;
    }

    /// For a forked child. Returns whether a thread of the parent held the lock.
    bool recover() {
        bool was_held = exclusive_.recover();
        for (Stripe& stripe : stripes_) was_held |= stripe.recover();
        return was_held;
    }

private:
    struct alignas(kCacheLine) Stripe : SpinLock {};

    static inline __thread SpinLock* own_ __attribute__((tls_model("initial-exec"))) = nullptr;

    std::array<Stripe, 64> stripes_{};
    Mutex exclusive_;
    std::atomic<uint32_t> threads_{0};
};

}  // namespace softdpu::flow
