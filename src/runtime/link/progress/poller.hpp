// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/private_descriptor.hpp"

namespace softdpu::link {

class Poller;

/// What a poller watches: a channel or a listener. It leaves its poller when destroyed.
class Pollable : public QueueLinks<Pollable> {
public:
    Pollable() = default;
    Pollable(const Pollable&) = delete;
    Pollable& operator=(const Pollable&) = delete;
    virtual ~Pollable() { leave(); }

    /// Leaves the poller, if there is one.
    void leave();

    /// For the user, like epoll's data pointer.
    void* owner = nullptr;

protected:
    /// Returns whether an event is pending for the user. If not, the next event must make a descriptor ready.
    virtual bool arm() = 0;
    /// Called when one of the descriptors becomes ready. They are edge-triggered.
    virtual void on_ready() = 0;

    /// Sets the descriptors to watch for reading, and one also for writing. Call it before closing any earlier one.
    void set_descriptors(std::vector<int> descriptors, int for_writing = -1);
    /// Puts this in the poller's active set, or keeps it there.
    void mark_active();
    bool has_poller() const { return poller_ != nullptr; }
    /// Changes with each call of the poller's `refresh`.
    uint32_t poller_refreshes() const;

private:
    friend class Poller;
    static constexpr size_t kInactive = SIZE_MAX;
    void activate();
    void subscribe(int operation);

    Poller* poller_ = nullptr;
    std::vector<int> descriptors_;
    int for_writing_ = -1;
    size_t slot_ = kInactive;
    bool used_ = false;
};

/// Finds which of many members may have work. Active members are polled in turn, with no system call. Those that have
/// been idle for some milliseconds cost nothing until epoll reports them.
class Poller {
public:
    /// Throws Error.
    Poller();
    Poller(const Poller&) = delete;
    Poller& operator=(const Poller&) = delete;
    /// The members may outlive the poller.
    ~Poller();

    void add(Pollable& member);

    /// Calls `handle` with the active members in turn, until it returns true, and returns whether it did. It should
    /// accept, or peek, flush and ask for the status. Once it has returned true, nothing is touched.
    template <class Handle>
    bool serve_one(Handle&& handle) {
        // While each turn finds work, most turns can do without the clock.
        if (streak_left_ > 0 && !armed_ && !signalled_) {
            --streak_left_;
            if (Pollable* member = next(); member != nullptr && handle(*member)) return true;
        }
        streak_left_ = kStreak;
        for (size_t n = refresh(); n > 0; --n) {
            if (Pollable* member = next(); member != nullptr && handle(*member)) return true;
        }
        streak_left_ = 0;
        return false;
    }

    /// Updates the active set, and returns its size. Does not allocate.
    size_t refresh();
    /// Returns the active members in turn; null if the caller has since destroyed them all.
    Pollable* next() {
        if (active_.empty()) return nullptr;
        if (turn_ >= active_.size()) turn_ = 0;
        return active_[turn_++];
    }
    /// Makes a member active, as when the user can now take a message that it left unread.
    static void activate(Pollable& member) { member.mark_active(); }

    /// Call before sleeping. Returns whether an event is pending; if not, the next one makes `fd` readable.
    bool arm();
    int fd() const { return epoll_.get(); }
    /// Arms, and sleeps until there may be an event, a signal comes or `most` is over. The sleep is capped at
    /// RunClock::kLongestSleep, so that the caller can keep a deadline.
    void wait(std::chrono::milliseconds most);

private:
    friend class Pollable;
    static constexpr uint32_t kStreak = 15;

    bool watch_wake_event();
    void poll_kernel();
    void deactivate(Pollable& member);

    PrivateDescriptor epoll_ = PrivateDescriptor::make_epoll();
    PrivateDescriptor wake_event_ = PrivateDescriptor::make_event();  // For a member used between `arm` and sleep.
    IntrusiveQueue<Pollable> members_;
    size_t member_count_ = 0;
    std::vector<Pollable*> active_;
    size_t turn_ = 0;
    int64_t polled_at_ = 0;
    int64_t swept_at_ = 0;
    uint32_t refreshes_ = 0;
    uint32_t streak_left_ = 0;
    uint32_t calls_ = 0;
    uint32_t quiet_calls_ = 0;
    uint32_t quiet_limit_ = 0;
    bool armed_ = false;
    bool signalled_ = false;
    Hook after_fork_{ProcessEvent::kForked, [this] { watch_wake_event(); }};
};

inline uint32_t Pollable::poller_refreshes() const { return poller_ != nullptr ? poller_->refreshes_ : 0; }

inline void Pollable::mark_active() {
    used_ = true;
    if (poller_ == nullptr) return;
    poller_->quiet_calls_ = 0;
    if (slot_ == kInactive || poller_->armed_) [[unlikely]]
        activate();
}

/// A clock that costs a few nanoseconds, and ticks every few milliseconds.
int64_t coarse_milliseconds();

}  // namespace softdpu::link
