// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/progress/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <bit>
#include <ctime>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/run_clock.hpp"

namespace softdpu::link {
namespace {

/// A member that was not used for one to two of these periods leaves the active set.
constexpr int64_t kSweepMilliseconds = 10;
// How many calls of `refresh` pass between calls of epoll_wait, which costs dozens of polls and delays a message.
constexpr uint32_t kCallsAfterAdding = 4;  // A set-up is under way. This doubles each time, up to the next two.
constexpr uint32_t kCallsWhenAllIdle = 64;
constexpr uint32_t kCallsWhenQuiet = 512;
constexpr uint32_t kCallsWhenBusy = 8192;

}  // namespace

int64_t coarse_milliseconds() {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void Pollable::subscribe(int operation) {
    if (poller_ == nullptr) return;
    for (const int fd : descriptors_) {
        epoll_event interest{EPOLLIN | EPOLLRDHUP | EPOLLET | (fd == for_writing_ ? EPOLLOUT : 0U), {.ptr = this}};
        if (::epoll_ctl(poller_->fd(), operation, fd, &interest) != 0 && operation == EPOLL_CTL_ADD) {
            throw system_failure("epoll_ctl");
        }
    }
}

void Pollable::set_descriptors(std::vector<int> descriptors, int for_writing) {
    subscribe(EPOLL_CTL_DEL);
    descriptors_ = std::move(descriptors);
    for_writing_ = for_writing;
    subscribe(EPOLL_CTL_ADD);
}

void Pollable::activate() {
    if (slot_ == kInactive) {
        slot_ = poller_->active_.size();
        poller_->active_.push_back(this);
    }
    // This member may no longer be armed, so a sleeping thread must wake and arm it again.
    if (std::exchange(poller_->armed_, false)) {
        poller_->signalled_ = true;
        ::eventfd_write(poller_->wake_event_.get(), 1);
    }
}

void Pollable::leave() {
    if (poller_ == nullptr) return;
    subscribe(EPOLL_CTL_DEL);
    if (slot_ != kInactive) poller_->deactivate(*this);
    poller_->members_.remove(*this);
    --poller_->member_count_;
    poller_ = nullptr;
}

Poller::Poller() {
    if (!watch_wake_event()) throw system_failure("cannot make a poller");
}

bool Poller::watch_wake_event() {
    epoll_event interest{EPOLLIN | EPOLLET, {.ptr = nullptr}};
    return ::epoll_ctl(fd(), EPOLL_CTL_ADD, wake_event_.get(), &interest) == 0;
}

Poller::~Poller() {
    for (Pollable* member = members_.front(); member != nullptr; member = member->queue_next) {
        member->poller_ = nullptr;
        member->slot_ = Pollable::kInactive;
    }
}

void Poller::add(Pollable& member) {
    member.leave();
    active_.reserve(std::bit_ceil(member_count_ + 1));
    members_.push(member);
    ++member_count_;
    quiet_limit_ = kCallsAfterAdding;
    member.poller_ = this;
    member.subscribe(EPOLL_CTL_ADD);
    member.mark_active();
}

void Poller::deactivate(Pollable& member) {
    active_[member.slot_] = active_.back();
    active_.back()->slot_ = member.slot_;
    active_.pop_back();
    member.slot_ = Pollable::kInactive;
}

void Poller::poll_kernel() {
    armed_ = signalled_ = false;
    calls_ = quiet_calls_ = 0;
    epoll_event events[64];
    for (int count = std::size(events); count == std::size(events);) {
        count = ::epoll_wait(fd(), events, std::size(events), 0);
        for (int i = 0; i < count; ++i) {
            auto* member = static_cast<Pollable*>(events[i].data.ptr);
            if (member == nullptr) continue;
            member->mark_active();
            member->on_ready();
        }
    }
}

size_t Poller::refresh() {
    const int64_t now = coarse_milliseconds();
    const uint32_t call_limit = std::min(quiet_limit_, active_.empty() ? kCallsWhenAllIdle : kCallsWhenQuiet);
    // Each call costs one poll of each active member.
    quiet_calls_ += static_cast<uint32_t>(std::max<size_t>(active_.size(), 1));
    ++refreshes_;
    // Active members need the kernel too: only it tells of a caller, or of a peer's end.
    const bool due = quiet_calls_ >= call_limit || (active_.size() < member_count_ && ++calls_ >= kCallsWhenBusy);
    if (!armed_ && !signalled_ && now == polled_at_ && (!due || members_.empty())) [[likely]]
        return active_.size();
    polled_at_ = now;
    quiet_limit_ = std::min(2 * quiet_limit_, kCallsWhenQuiet);
    poll_kernel();
    if (now - swept_at_ >= kSweepMilliseconds) {
        swept_at_ = now;
        for (size_t i = active_.size(); i-- > 0;) {
            Pollable& member = *active_[i];
            if (!std::exchange(member.used_, false) && !member.arm()) deactivate(member);
        }
    }
    return active_.size();
}

bool Poller::arm() {
    poll_kernel();
    armed_ = std::ranges::none_of(active_, [](Pollable* member) { return member->arm(); });
    return !armed_;
}

void Poller::wait(std::chrono::milliseconds most) {
    pollfd interest{fd(), POLLIN, 0};
    if (!arm()) ::poll(&interest, 1, static_cast<int>(std::min(most, RunClock::kLongestSleep).count()));
}

}  // namespace softdpu::link
