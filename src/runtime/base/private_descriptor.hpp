// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <concepts>
#include <utility>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu {

/// Owns a descriptor that a forked child must not share: its closing tells a peer that this process has gone, or its
/// use would wake or deafen this process. Under its number the child finds a new epoll, event or timer, and for
/// anything else /dev/null.
class PrivateDescriptor {
public:
    /// While this is held, nobody forks.
    static ProcessMutex fork_barrier;

    PrivateDescriptor() = default;
    /// `open` returns the descriptor or -1, and must not block. No fork comes between it and the taking over, and
    /// `errno` stays as it left it.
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

    // These do not block, close on exec, and throw std::system_error.
    static PrivateDescriptor make_epoll();
    static PrivateDescriptor make_event();
    static PrivateDescriptor make_timer();

private:
    using Make = int (*)();
    static PrivateDescriptor make(const char* call, Make open);
    void adopt(int fd, Make renew = nullptr) SOFTDPU_REQUIRES(fork_barrier);

    int fd_ = -1;
    Origin origin_;
};

}  // namespace softdpu
