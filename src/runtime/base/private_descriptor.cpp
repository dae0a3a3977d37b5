// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/private_descriptor.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <map>

#include "runtime/base/error.hpp"

namespace softdpu {

constinit ProcessMutex PrivateDescriptor::fork_barrier;

namespace {

struct PrivateDescriptorState {
    /// Opens the replacement in a forked child. Null means /dev/null.
    int (*renew)();
    bool is_replacement;
};

std::map<int, PrivateDescriptorState>& private_descriptors() SOFTDPU_REQUIRES(PrivateDescriptor::fork_barrier) {
    static auto& all = *new std::map<int, PrivateDescriptorState>;
    return all;
}

/// Marks a replacement, since a child may close all its descriptors, as a daemon does, and reuse their numbers. The
/// mark is the descriptor's O_ASYNC signal, which is never sent.
constexpr int kReplacementTag = SIGSTKFLT;

bool was_closed(int fd, const PrivateDescriptorState& entry) {
    return entry.is_replacement && ::fcntl(fd, F_GETSIG) != kReplacementTag;
}

/// The numbers stay taken, since the child's copies of the objects still use them.
void replace_private_descriptors() {
    const MutexLock lock(PrivateDescriptor::fork_barrier);
    for (auto& [fd, entry] : private_descriptors()) {
        if (was_closed(fd, entry)) continue;
        ::close(fd);  // There may be no other number free.
        const int opened = entry.renew != nullptr ? entry.renew() : ::open("/dev/null", O_RDWR | O_CLOEXEC);
        ::fcntl(opened, F_SETSIG, kReplacementTag);
        entry.is_replacement = true;
        if (opened == fd) continue;
        ::dup3(opened, fd, O_CLOEXEC);
        ::close(opened);
    }
}

[[gnu::constructor(102)]] void replace_private_descriptors_at_fork() {
    keep_forever(new Hook(ProcessEvent::kForked, replace_private_descriptors));
}

}  // namespace

void PrivateDescriptor::adopt(int fd, Make renew) {
    fd_ = fd;
    if (fd >= 0) private_descriptors()[fd] = {renew, false};
}

PrivateDescriptor PrivateDescriptor::make(const char* call, Make open) {
    PrivateDescriptor made;
    const MutexLock lock(fork_barrier);
    made.adopt(open(), open);
    if (!made) throw system_failure(call);
    return made;
}

PrivateDescriptor::~PrivateDescriptor() {
    if (fd_ < 0) return;
    const MutexLock lock(fork_barrier);
    const auto entry = private_descriptors().find(fd_);
    if (entry == private_descriptors().end() || entry->second.is_replacement != origin_.inherited()) return;
    if (!was_closed(fd_, entry->second)) ::close(fd_);
    private_descriptors().erase(entry);
}

PrivateDescriptor PrivateDescriptor::make_epoll() {
    return make("epoll_create1", [] { return ::epoll_create1(EPOLL_CLOEXEC); });
}

PrivateDescriptor PrivateDescriptor::make_event() {
    return make("eventfd", [] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); });
}

PrivateDescriptor PrivateDescriptor::make_timer() {
    return make("timerfd_create", [] { return ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK); });
}

}  // namespace softdpu
