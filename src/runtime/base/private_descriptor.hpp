// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <concepts>
#include <utility>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu {

/// Owns a descriptor that a forked child must not share, because a peer takes its closing as the end of this process,
/// or because the child's use of it would add or consume this process's events. In the child, the same number refers to
/// a new epoll, eventfd or timerfd, or else to /dev/null.
class PrivateDescriptor {
public:
    /// `fork` waits while this is held.
    static ProcessMutex fork_barrier;

    PrivateDescriptor() = default;
    /// `open` returns the descriptor or -1, and must not block. No fork can happen before this object owns the
    /// result. `errno` keeps the value that `open` gave it.
    template <std::invocable Open>
    explicit PrivateDescriptor(Open&& open) {
        const MutexLock lock(fork_barrier);
        adopt(open());
    }
    PrivateDescriptor(PrivateDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)), origin_(other.origin_) {}
    PrivateDescriptor& operator=(PrivateDescriptor other) noexcept {
        std::swap(fd_, other.fd_);
        std::swap(origin_, other.origin_);
        return *this;
    }
    ~PrivateDescriptor();

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

    // These do not block, close on exec, and throw Error.
    static PrivateDescriptor make_epoll();
    static PrivateDescriptor make_event();
    static PrivateDescriptor make_timer();

private:
    using Make = int (*)();
    static PrivateDescriptor make(const char* call, Make open);
    void adopt(int fd, Make renew = nullptr) SOFTDPU_REQUIRES(fork_barrier);

    int fd_ = -1;
    OwnerProcess origin_;
};

}  // namespace softdpu
