// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/timerfd.h>

#include <chrono>

#include "runtime/core/task/progress_engine.hpp"
#include "runtime/link/net/socket.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu::urom {

/// How much longer a deadline gets if it finds that something has moved.
inline constexpr std::chrono::seconds kLastChance{20};

/// A deadline that also wakes a program that sleeps on its progress engine.
class Alarm {
public:
    /// Needed once, before `set`. The engine forgets the alarm when that is destroyed.
    Status open(ProgressEngine& engine) {
        if (timer_) return DOCA_SUCCESS;
        PrivateDescriptor timer = PrivateDescriptor::make_timer();
        SOFTDPU_TRY(engine.watch(timer.get()));
        timer_ = std::move(timer);
        return DOCA_SUCCESS;
    }

    void set(std::chrono::seconds time) {
        deadline_ = link::in(time);
        run_timer();
    }
    void clear() {
        deadline_ = link::Deadline::max();
        run_timer();
    }
    bool due() {
        if (link::coarse_milliseconds() < next_look_) return false;
        if (RunClock::now() >= deadline_) return true;
        run_timer();
        return false;
    }

private:
    /// The timer is later than the coarse clock, so that a program that it wakes looks at the deadline.
    void run_timer() {
        constexpr int kSlack = 20;
        const int milliseconds = RunClock::sleep_time(deadline_);
        next_look_ = milliseconds < 0 ? INT64_MAX : link::coarse_milliseconds() + milliseconds;
        const itimerspec when{{}, {0, milliseconds < 0 ? 0 : (milliseconds + kSlack) * 1'000'000L}};
        ::timerfd_settime(timer_.get(), 0, &when, nullptr);
    }

    PrivateDescriptor timer_;
    link::Deadline deadline_ = link::Deadline::max();
    int64_t next_look_ = INT64_MAX;
};

}  // namespace softdpu::urom
