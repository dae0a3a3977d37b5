// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/timerfd.h>

#include <chrono>

#include "runtime/core/task/context.hpp"
#include "runtime/link/net/socket.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu::urom {

/// A deadline that also wakes a program that sleeps on its progress engine.
class DeadlineTimer {
public:
    /// Call this before `set`. Destroying the timer removes it from the engine.
    Status open(Context& context) {
        if (timer_fd_) return DOCA_SUCCESS;
        PrivateDescriptor timer = PrivateDescriptor::make_timer();
        SOFTDPU_TRY(context.watch(timer.get()));
        timer_fd_ = std::move(timer);
        return DOCA_SUCCESS;
    }

    void set(std::chrono::seconds time) {
        deadline_ = link::deadline_after(time);
        arm_timer();
    }
    void clear() {
        deadline_ = link::Deadline::max();
        arm_timer();
    }
    bool expired() {
        if (link::coarse_milliseconds() < next_check_) return false;
        if (RunClock::now() >= deadline_) return true;
        arm_timer();
        return false;
    }

private:
    /// The timerfd fires after the coarse clock reaches `next_check_`, so a woken program does check the deadline.
    void arm_timer() {
        constexpr int kCoarseClockSlackMs = 20;
        const int milliseconds = RunClock::sleep_time(deadline_);  // Well under a second.
        next_check_ = milliseconds < 0 ? INT64_MAX : link::coarse_milliseconds() + milliseconds;
        const itimerspec when{{}, {0, milliseconds < 0 ? 0 : (milliseconds + kCoarseClockSlackMs) * 1'000'000L}};
        ::timerfd_settime(timer_fd_.get(), 0, &when, nullptr);
    }

    PrivateDescriptor timer_fd_;
    link::Deadline deadline_ = link::Deadline::max();
    int64_t next_check_ = INT64_MAX;
};

}  // namespace softdpu::urom
