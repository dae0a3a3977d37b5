// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "libs/flow/sync/spin_lock.hpp"

namespace softdpu::flow {

/// An exact limit that several queues draw on. Each takes units from a share of its own, which it refills in lots.
class Quota {
public:
    /// Nobody may be using the quota.
    void reset(uint32_t limit, size_t queues) {
        limit_ = spare_ = limit;
        count_ = queues;
        shares_ = std::make_unique<Share[]>(queues);
    }
    /// Nobody may be using the quota.
    void raise_to(uint32_t limit) { spare_ += limit - std::exchange(limit_, limit); }
    uint32_t limit() const { return limit_; }

    bool take(size_t queue) {
        std::atomic<uint32_t>& own = shares_[queue].units;
        for (uint32_t units = own.load(std::memory_order_relaxed); units > 0;) {
            if (own.compare_exchange_weak(units, units - 1, std::memory_order_relaxed)) return true;
        }
        return refill(own);
    }
    void give_back(size_t queue, uint32_t units = 1) {
        shares_[queue].units.fetch_add(units, std::memory_order_relaxed);
    }

    uint32_t used() const {
        const std::lock_guard lock(lock_);
        uint32_t left = spare_;
        for (size_t i = 0; i < count_; ++i) left += shares_[i].units;
        return limit_ - std::min(left, limit_);
    }

private:
    struct alignas(kCacheLine) Share {
        std::atomic<uint32_t> units{0};
    };

    [[gnu::cold]] bool refill(std::atomic<uint32_t>& own) {
        constexpr uint32_t kLot = 1024;
        const std::lock_guard lock(lock_);
        for (size_t i = 0; spare_ == 0 && i < count_; ++i) spare_ = shares_[i].units.exchange(0);
        if (spare_ == 0) return false;
        const uint32_t lot = std::min(kLot, spare_ / 2 + 1);
        spare_ -= lot;
        own += lot - 1;
        return true;
    }

    std::unique_ptr<Share[]> shares_;
    size_t count_ = 0;
    uint32_t limit_ = 0;
    uint32_t spare_ = 0;
    mutable SpinLock lock_;
};

}  // namespace softdpu::flow
