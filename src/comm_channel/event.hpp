// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/eventfd.h>

#include <cerrno>
#include <system_error>

#include "base/file_descriptor.hpp"

namespace softdpu::comm_channel {

/// A descriptor that fires at most once for each arming, and stays readable until the next.
class Event {
public:
    Event() : fd_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
        if (!fd_) throw std::system_error(errno, std::generic_category(), "eventfd");
    }

    int fd() const { return fd_.get(); }
    bool armed() const { return armed_; }

    void arm() {
        eventfd_t count = 0;
        if (!armed_) ::eventfd_read(fd(), &count);
        armed_ = true;
    }
    void fire() {
        if (std::exchange(armed_, false)) ::eventfd_write(fd(), 1);
    }

private:
    FileDescriptor fd_;
    bool armed_ = false;
};

}  // namespace softdpu::comm_channel
