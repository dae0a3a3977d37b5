// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/eventfd.h>

#include "runtime/base/private_descriptor.hpp"

namespace softdpu::comm_channel {

/// A descriptor that fires at most once for each arming, and stays readable until the next.
class Event {
public:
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
    PrivateDescriptor fd_ = PrivateDescriptor::make_event();
    bool armed_ = false;
};

}  // namespace softdpu::comm_channel
