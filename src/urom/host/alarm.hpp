// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/timerfd.h>

#include <chrono>

#include "core/progress_engine.hpp"
#include "link/poller.hpp"

namespace softdpu::urom {

/// How much longer a deadline gets if it finds that something has moved.
inline constexpr std::chrono::seconds kLastChance{20};

/// A deadline that also wakes a program that sleeps on its progress engine.
class Alarm {
public:
    /// Needed once, before `set`. The engine forgets the alarm when that is destroyed.
    Status open(ProgressEngine& engine) {
        if (timer_) return DOCA_SUCCESS;
        FileDescriptor timer(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
        if (!timer) return fail_system("timerfd_create");
        SOFTDPU_TRY(engine.watch(timer.get()));
        timer_ = std::move(timer);
        return DOCA_SUCCESS;
    }

    void set(std::chrono::seconds time) {
        due_at_ = link::coarse_milliseconds() + std::chrono::milliseconds(time).count();
        run_timer(time.count() + 1);  // Later than the coarse clock, so that a program that wakes finds it due.
    }
    void clear() {
        due_at_ = INT64_MAX;
        run_timer(0);
    }
    bool due() const { return due_at_ != INT64_MAX && link::coarse_milliseconds() >= due_at_; }

private:
    void run_timer(time_t seconds) {
        const itimerspec when{{}, {seconds, 0}};
        ::timerfd_settime(timer_.get(), 0, &when, nullptr);
    }

    FileDescriptor timer_;
    int64_t due_at_ = INT64_MAX;
};

}  // namespace softdpu::urom
