// SPDX-License-Identifier: Apache-2.0
#include "base/private_descriptor.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <set>
#include <system_error>

#include "base/life_cycle.hpp"

namespace softdpu {

constinit ProcessMutex PrivateDescriptor::fork_barrier;

namespace {

std::set<int>& private_descriptors() SOFTDPU_REQUIRES(PrivateDescriptor::fork_barrier) {
    static auto& all = *new std::set<int>;
    return all;
}

/// The numbers stay taken, since the child's copies of the objects may still close them.
void drop_private_descriptors() {
    const MutexLock lock(PrivateDescriptor::fork_barrier);
    const std::set<int>& all = private_descriptors();
    if (all.empty()) return;
    ::close(*all.begin());  // There may be no other number free.
    const int nothing = ::open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const int fd : all) ::dup3(nothing, fd, O_CLOEXEC);
    if (!all.contains(nothing)) ::close(nothing);
}

[[gnu::constructor(102)]] void drop_private_descriptors_at_fork() {
    keep_forever(new Hook(Moment::kForked, drop_private_descriptors));
}

template <class Open>
PrivateDescriptor open_or_throw(const char* call, Open open) {
    PrivateDescriptor made(open);
    return made ? std::move(made) : throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

void PrivateDescriptor::adopt(int fd) {
    fd_ = fd;
    if (fd >= 0) private_descriptors().insert(fd);
}

PrivateDescriptor::~PrivateDescriptor() {
    if (fd_ < 0) return;
    const MutexLock lock(fork_barrier);
    private_descriptors().erase(fd_);
    ::close(fd_);
}

PrivateDescriptor PrivateDescriptor::make_epoll() {
    return open_or_throw("epoll_create1", [] { return ::epoll_create1(EPOLL_CLOEXEC); });
}

PrivateDescriptor PrivateDescriptor::make_event() {
    return open_or_throw("eventfd", [] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); });
}

PrivateDescriptor PrivateDescriptor::make_timer() {
    return open_or_throw("timerfd_create",
                         [] { return ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK); });
}

}  // namespace softdpu
