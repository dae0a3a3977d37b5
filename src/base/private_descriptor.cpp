// SPDX-License-Identifier: Apache-2.0
#include "base/private_descriptor.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <system_error>

#include "base/life_cycle.hpp"

namespace softdpu {

constinit ProcessMutex PrivateDescriptor::fork_barrier;

namespace {

/// Each with what opens the child's in its place, or null.
std::map<int, int (*)()>& private_descriptors() SOFTDPU_REQUIRES(PrivateDescriptor::fork_barrier) {
    static auto& all = *new std::map<int, int (*)()>;
    return all;
}

/// The numbers stay taken, since the child's copies of the objects still use them.
void replace_private_descriptors() {
    const MutexLock lock(PrivateDescriptor::fork_barrier);
    for (const auto& [fd, renew] : private_descriptors()) {
        ::close(fd);  // There may be no other number free.
        const int opened = renew != nullptr ? renew() : ::open("/dev/null", O_RDWR | O_CLOEXEC);
        if (opened == fd) continue;
        ::dup3(opened, fd, O_CLOEXEC);
        ::close(opened);
    }
}

[[gnu::constructor(102)]] void replace_private_descriptors_at_fork() {
    keep_forever(new Hook(Moment::kForked, replace_private_descriptors));
}

}  // namespace

void PrivateDescriptor::adopt(int fd, Make renew) {
    fd_ = fd;
    if (fd >= 0) private_descriptors()[fd] = renew;
}

PrivateDescriptor PrivateDescriptor::make(const char* call, Make open) {
    PrivateDescriptor made;
    const MutexLock lock(fork_barrier);
    made.adopt(open(), open);
    if (!made) throw std::system_error(errno, std::generic_category(), call);
    return made;
}

PrivateDescriptor::~PrivateDescriptor() {
    if (fd_ < 0) return;
    const MutexLock lock(fork_barrier);
    private_descriptors().erase(fd_);
    ::close(fd_);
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
