// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/notifier.hpp"

#include <sys/timerfd.h>

namespace softdpu::eth {

Status Notifier::moderate(uint16_t microseconds, uint16_t count) {
    if (microseconds == 0) count = 0;
    if (count != 0 && !timer_) {
        PrivateDescriptor timer = PrivateDescriptor::make_timer();
        SOFTDPU_TRY(queue_.watch(timer.get()));
        timer_ = std::move(timer);
    }
    moderation_ = {microseconds, count};
    return DOCA_SUCCESS;
}

void Notifier::reset() {
    moderation_ = {0, 0};
    armed_ = false;
    if (timer_) queue_.engine()->unwatch(timer_.get());
    timer_ = {};
}

void Notifier::arm() {
    if (timer_) set_timer(0);
    arrived_ = 0;
    armed_ = true;
}

void Notifier::notify_sleeper(uint32_t packets) {
    if (const Moderation moderation = moderation_; moderation.count != 0) {
        const uint64_t earlier = arrived_.fetch_add(packets);
        if (earlier + packets < moderation.count) {
            if (earlier == 0) set_timer(moderation.microseconds);
            return;
        }
    }
    if (armed_.exchange(false)) queue_.wake();
}

void Notifier::set_timer(uint16_t microseconds) const {
    const itimerspec time{.it_interval = {}, .it_value = {0, microseconds * 1000L}};
    ::timerfd_settime(timer_.get(), 0, &time, nullptr);
}

}  // namespace softdpu::eth
