// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/word.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/base/log.hpp"

namespace softdpu::sync_event {

/// Also makes the timer unreadable. A delay of 0 stops it.
void Watch::set_timer(std::chrono::nanoseconds delay) const {
    const itimerspec once{.it_interval = {}, .it_value = {0, delay.count()}};
    ::timerfd_settime(timer_.get(), 0, &once, nullptr);
}

bool Watch::changed() {
    const bool noticed = take_notice();
    if (!timer_) return noticed;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_tick_) return noticed;
    next_tick_ = now + kTick;
    if (std::exchange(timer_set_, false)) set_timer({});
    return true;
}

bool Watch::arm() {
    if (timer_ && !std::exchange(timer_set_, true)) set_timer(kTick);
    return arm_notice();
}

Status Watch::wait(const Condition& condition) {
    // About the cost of sleeping and being woken.
    constexpr std::chrono::microseconds kSpin{20};
    const auto sleep_from = std::chrono::steady_clock::now() + kSpin;
    const auto end_waiting = [](Watch* watch) { watch->set_waited_on(false); };
    const std::unique_ptr<Watch, decltype(end_waiting)> waiting(this, end_waiting);
    const auto satisfies = [&](uint64_t value) { return condition.holds(value); };
    set_waited_on(true);
    changed();
    for (bool first = true;; first = false) {
        uint64_t value = 0;
        SOFTDPU_TRY(read(value));
        if (satisfies(value) || (!first && std::ranges::any_of(passed, satisfies))) return DOCA_SUCCESS;
        while (!changed()) {
            if (std::chrono::steady_clock::now() < sleep_from || arm()) continue;
            pollfd interests[] = {{fd(), POLLIN, 0}, {timer_.get(), POLLIN, 0}};
            if (::poll(interests, std::size(interests), -1) < 0 && errno != EINTR) return fail_system("poll");
        }
    }
}

}  // namespace softdpu::sync_event
