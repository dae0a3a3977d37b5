// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <poll.h>

#include <vector>

#include "runtime/link/net/socket.hpp"
#include "services/urom/process_setup.hpp"

namespace softdpu::urom {

/// One sleep of a daemon's loop. Each part of the daemon adds what should end it.
class EventWait {
public:
    void watch(int fd) {
        if (fd >= 0) fds_.push_back({fd, POLLIN, 0});
    }
    void wake_at(link::Deadline time) { deadline_ = std::min(deadline_, time); }

    /// Returns whether a signal asks the daemon to end. SIGCHLD only wakes it.
    bool sleep(const FileDescriptor& signals) {
        watch(signals.get());
        ::poll(fds_.data(), fds_.size(), RunClock::sleep_time(deadline_));
        bool ends = false;
        while (const int number = take_signal(signals)) ends |= number != SIGCHLD;
        return ends;
    }

private:
    std::vector<pollfd> fds_;
    link::Deadline deadline_ = link::Deadline::max();
};

}  // namespace softdpu::urom
