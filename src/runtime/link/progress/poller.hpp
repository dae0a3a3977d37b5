// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/private_descriptor.hpp"

namespace softdpu::link {

class Poller;

/// What a poller watches: a channel or a listener. It leaves its poller when destroyed.
class Endpoint {
public:
    Endpoint() = default;
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;
    virtual ~Endpoint() { leave(); }

    /// Leaves the poller, if there is one.
    void leave();

    /// The user's own.
    void* owner = nullptr;

protected:
    /// Returns whether there is news that the user has not seen. If not, news must make one of the descriptors fire.
    virtual bool arm() = 0;
    /// One of the descriptors fired. They are watched for edges.
    virtual void fired() = 0;

    /// Names the descriptors to watch for reading, and one of them also for writing. Call it before closing any of the
    /// earlier ones.
    void set_descriptors(std::vector<int> descriptors, int for_writing = -1);
    /// Keeps the endpoint among those that are looked at.
    void touch();
    bool has_poller() const { return poller_ != nullptr; }

private:
    friend class Poller;
    static constexpr size_t kAsleep = SIZE_MAX;
    void rouse();
    void subscribe(int operation);

    Poller* poller_ = nullptr;
    std::vector<int> descriptors_;
    int for_writing_ = -1;
    size_t slot_ = kAsleep;
    bool used_ = false;
};

/// Says which of many endpoints are worth a look. Those in use are polled in turn, with no system call; those that have
/// been quiet for some milliseconds cost nothing until the kernel reports news.
///
///     for (size_t n = poller.refresh(); n > 0; --n) {
///         if (handle(poller.next())) return true;    // accept, or peek, flush and status
///     }
class Poller {
public:
    /// Throws std::system_error.
    Poller();
    Poller(const Poller&) = delete;
    Poller& operator=(const Poller&) = delete;
    /// Its endpoints may outlive it.
    ~Poller();

    void add(Endpoint& endpoint);

    /// Returns the number of endpoints that are worth a look. Does not allocate.
    size_t refresh();
    /// Each of those in turn; null if none is left, because the caller has destroyed some.
    Endpoint* next() {
        if (awake_.empty()) return nullptr;
        if (turn_ >= awake_.size()) turn_ = 0;
        return awake_[turn_++];
    }
    /// Makes an endpoint worth a look, as when the user can now take a message that it left.
    static void rouse(Endpoint& endpoint) { endpoint.touch(); }

    /// Before sleeping: returns whether there is news already. If not, news makes `fd` readable.
    bool arm();
    int fd() const { return epoll_.get(); }
    /// Arms, and sleeps until there may be news, a signal comes or `most` is over. That is cut to
    /// RunClock::kLongestSleep, so that the caller can keep a deadline.
    void wait(std::chrono::milliseconds most);

private:
    friend class Endpoint;
    bool watch_bell();
    void collect();
    void put_to_sleep(Endpoint& endpoint);

    PrivateDescriptor epoll_ = PrivateDescriptor::make_epoll();
    PrivateDescriptor bell_ = PrivateDescriptor::make_event();  // For use of an endpoint between `arm` and sleep.
    std::vector<Endpoint*> members_;
    std::vector<Endpoint*> awake_;
    size_t turn_ = 0;
    int64_t collected_at_ = 0;
    int64_t swept_at_ = 0;
    uint32_t calls_ = 0;
    uint32_t quiet_calls_ = 0;
    bool armed_ = false;
    bool rung_ = false;
    Hook after_fork_{Moment::kForked, [this] { watch_bell(); }};
};

inline void Endpoint::touch() {
    used_ = true;
    if (poller_ == nullptr) return;
    poller_->quiet_calls_ = 0;
    if (slot_ == kAsleep || poller_->armed_) rouse();
}

/// A clock that costs a few nanoseconds, and ticks every few milliseconds.
int64_t coarse_milliseconds();

}  // namespace softdpu::link
