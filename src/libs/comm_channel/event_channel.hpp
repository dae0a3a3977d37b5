// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/eventfd.h>

#include "runtime/base/private_descriptor.hpp"

namespace softdpu::comm_channel {

/// An eventfd that fires at most once each time that it is armed, and stays readable until it is armed again.
class EventChannel {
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
