// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/progress/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <ctime>
#include <system_error>
#include <utility>

#include "runtime/base/run_clock.hpp"

namespace softdpu::link {
namespace {

/// An endpoint that was not used for one to two of these goes to sleep.
constexpr int64_t kSweepMilliseconds = 10;
// Asking the kernel for news costs as much as some dozens of looks, and delays a message that comes meanwhile.
constexpr uint32_t kCallsWhenAllSleep = 64;
constexpr uint32_t kCallsWhenQuiet = 512;
constexpr uint32_t kCallsWhenBusy = 8192;

}  // namespace

int64_t coarse_milliseconds() {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void Endpoint::subscribe(int operation) {
    if (poller_ == nullptr) return;
    for (const int fd : descriptors_) {
        epoll_event interest{EPOLLIN | EPOLLRDHUP | EPOLLET | (fd == for_writing_ ? EPOLLOUT : 0U), {.ptr = this}};
        if (::epoll_ctl(poller_->fd(), operation, fd, &interest) != 0 && operation == EPOLL_CTL_ADD) {
            throw std::system_error(errno, std::generic_category(), "epoll_ctl");
        }
    }
}

void Endpoint::set_descriptors(std::vector<int> descriptors, int for_writing) {
    subscribe(EPOLL_CTL_DEL);
    descriptors_ = std::move(descriptors);
    for_writing_ = for_writing;
    subscribe(EPOLL_CTL_ADD);
}

void Endpoint::rouse() {
    if (slot_ == kAsleep) {
        slot_ = poller_->awake_.size();
        poller_->awake_.push_back(this);
    }
    // The endpoint may no longer be armed, so whoever sleeps must come round and arm it again.
    if (std::exchange(poller_->armed_, false)) {
        poller_->rung_ = true;
        ::eventfd_write(poller_->bell_.get(), 1);
    }
}

void Endpoint::leave() {
    if (poller_ == nullptr) return;
    subscribe(EPOLL_CTL_DEL);
    if (slot_ != kAsleep) poller_->put_to_sleep(*this);
    std::erase(poller_->members_, this);
    poller_ = nullptr;
}

Poller::Poller() {
    if (!watch_bell()) throw std::system_error(errno, std::generic_category(), "cannot make a poller");
}

bool Poller::watch_bell() {
    epoll_event interest{EPOLLIN | EPOLLET, {.ptr = nullptr}};
    return ::epoll_ctl(fd(), EPOLL_CTL_ADD, bell_.get(), &interest) == 0;
}

Poller::~Poller() {
    for (Endpoint* member : members_) {
        member->poller_ = nullptr;
        member->slot_ = Endpoint::kAsleep;
    }
}

void Poller::add(Endpoint& endpoint) {
    endpoint.leave();
    members_.push_back(&endpoint);
    awake_.reserve(members_.capacity());
    endpoint.poller_ = this;
    endpoint.subscribe(EPOLL_CTL_ADD);
    endpoint.touch();
}

void Poller::put_to_sleep(Endpoint& endpoint) {
    awake_[endpoint.slot_] = awake_.back();
    awake_.back()->slot_ = endpoint.slot_;
    awake_.pop_back();
    endpoint.slot_ = Endpoint::kAsleep;
}

void Poller::collect() {
    armed_ = rung_ = false;
    calls_ = quiet_calls_ = 0;
    epoll_event events[64];
    for (int count = std::size(events); count == std::size(events);) {
        count = ::epoll_wait(fd(), events, std::size(events), 0);
        for (int i = 0; i < count; ++i) {
            auto* endpoint = static_cast<Endpoint*>(events[i].data.ptr);
            if (endpoint == nullptr) continue;
            endpoint->touch();
            endpoint->fired();
        }
    }
}

size_t Poller::refresh() {
    const int64_t now = coarse_milliseconds();
    const uint32_t patience = awake_.empty() ? kCallsWhenAllSleep : kCallsWhenQuiet;
    // A call costs a look at each endpoint that is awake.
    quiet_calls_ += static_cast<uint32_t>(std::max<size_t>(awake_.size(), 1));
    const bool some_sleep = awake_.size() < members_.size();
    if (!armed_ && !rung_ && now == collected_at_ &&
        (!some_sleep || (quiet_calls_ < patience && ++calls_ < kCallsWhenBusy))) [[likely]] {
        return awake_.size();
    }
    collected_at_ = now;
    collect();
    if (now - swept_at_ >= kSweepMilliseconds) {
        swept_at_ = now;
        for (size_t i = awake_.size(); i-- > 0;) {
            Endpoint& endpoint = *awake_[i];
            if (!std::exchange(endpoint.used_, false) && !endpoint.arm()) put_to_sleep(endpoint);
        }
    }
    return awake_.size();
}

bool Poller::arm() {
    collect();
    armed_ = std::ranges::none_of(awake_, [](Endpoint* endpoint) { return endpoint->arm(); });
    return !armed_;
}

void Poller::wait(std::chrono::milliseconds most) {
    pollfd interest{fd(), POLLIN, 0};
    if (!arm()) ::poll(&interest, 1, static_cast<int>(std::min(most, RunClock::kLongestSleep).count()));
}

}  // namespace softdpu::link
