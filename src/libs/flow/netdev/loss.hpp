// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <string>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::flow {

/// Frames that one netdev has lost for one cause. The first is logged at once, and the sum when the port stops.
class NetdevLoss {
public:
    NetdevLoss(const std::string& place, std::string cause) : place_(place), cause_(std::move(cause)) {}
    NetdevLoss(const NetdevLoss&) = delete;
    NetdevLoss& operator=(const NetdevLoss&) = delete;
    ~NetdevLoss() {
        if (frames_ > 1 && !origin_.inherited()) warn("{} has lost {} frames {}", place_, frames_.load(), cause_);
    }

    void count(uint64_t frames) {
        if (frames > 0 && frames_.fetch_add(frames) == 0) warn("{} loses frames {}", place_, cause_);
    }

private:
    const std::string& place_;
    std::string cause_;
    std::atomic<uint64_t> frames_ = 0;
    OwnerProcess origin_;
};

}  // namespace softdpu::flow
