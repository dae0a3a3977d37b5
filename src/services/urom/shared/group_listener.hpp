// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>

#include "services/urom/daemon/event_wait.hpp"

namespace softdpu::urom {

/// The socket SOFTDPU_UROM_SOCKET. Every user can connect, so that a stranger can be told why they are refused.
class GroupListener {
public:
    /// Takes over the socket of a daemon that has died. Throws Error.
    GroupListener();
    GroupListener(const GroupListener&) = delete;
    GroupListener& operator=(const GroupListener&) = delete;
    ~GroupListener();

    /// Returns no socket if nobody waits.
    link::Socket accept();
    void arm(EventWait& wait) const;
    const std::string& path() const { return path_; }

private:
    std::string path_;
    link::Socket socket_;
    bool lacks_descriptors_ = false;
};

}  // namespace softdpu::urom
