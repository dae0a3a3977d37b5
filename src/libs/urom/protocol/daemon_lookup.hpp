// SPDX-License-Identifier: Apache-2.0
// How a host finds the daemon of its node, or has a shared daemon start one.
#pragma once

#include <optional>

#include "runtime/link/net/socket.hpp"

namespace softdpu::urom {

/// What a daemon shows in `softdpu status`.
struct DaemonRecord {
    pid_t pid = 0;
    std::string representors;
    bool shared = false;  ///< A shared daemon started it.

    /// Returns nothing if the node has no daemon, or is on another machine.
    static std::optional<DaemonRecord> find();
    /// Whether a signal or a debugger has stopped the process.
    bool is_suspended() const;
};

/// Asks the machine's shared daemon to serve this node for as long as `claim` is open. Succeeds without a claim if
/// there is no shared daemon, or if the node has a daemon of its own or is on another machine.
Status claim_shared_daemon(link::Deadline deadline, link::Socket& claim);

}  // namespace softdpu::urom
