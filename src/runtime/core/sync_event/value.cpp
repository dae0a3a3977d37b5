// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/value.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/base/log.hpp"

namespace softdpu::sync_event {

/// Starts the timer, or stops it if `delay` is 0. Either way, clears the descriptor's readiness.
void ValueWatch::set_timer(std::chrono::nanoseconds delay) const {
    const itimerspec once{.it_interval = {}, .it_value = {0, delay.count()}};
    ::timerfd_settime(timer_.get(), 0, &once, nullptr);
}

bool ValueWatch::changed() {
    const bool noticed = consume_wakeup();
    if (!timer_) return noticed;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_tick_) return noticed;
    next_tick_ = now + kTick;
    if (std::exchange(timer_set_, false)) set_timer({});
    return true;
}

bool ValueWatch::arm() {
    if (timer_ && !std::exchange(timer_set_, true)) set_timer(kTick);
    return arm_wakeup();
}

Status ValueWatch::wait(const WaitCondition& condition) {
    // About the cost of sleeping and being woken.
    constexpr std::chrono::microseconds kSpin{20};
    const auto sleep_from = std::chrono::steady_clock::now() + kSpin;
    const auto end_waiting = [](ValueWatch* watch) { watch->set_has_waiter(false); };
    const std::unique_ptr<ValueWatch, decltype(end_waiting)> waiting(this, end_waiting);
    const auto satisfies = [&](uint64_t value) { return condition.holds(value); };
    set_has_waiter(true);
    changed();
    for (bool first = true;; first = false) {
        uint64_t value = 0;
        SOFTDPU_TRY(read(value));
        if (satisfies(value) || (!first && std::ranges::any_of(history, satisfies))) return DOCA_SUCCESS;
        while (!changed()) {
            if (std::chrono::steady_clock::now() < sleep_from || arm()) continue;
            pollfd interests[] = {{fd(), POLLIN, 0}, {timer_.get(), POLLIN, 0}};
            if (::poll(interests, std::size(interests), -1) < 0 && errno != EINTR) return fail_system("poll");
        }
    }
}

}  // namespace softdpu::sync_event
