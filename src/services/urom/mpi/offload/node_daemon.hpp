// SPDX-License-Identifier: Apache-2.0
// Finds the daemon of the rank's node, or starts a private one.
#pragma once

#include <string>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::urom::mpi {

/// Whether the settings lead to a daemon that runs for this node.
bool node_has_daemon();
/// Whether a daemon that several users share seems to listen. It may still refuse this one.
bool machine_has_shared_daemon();

/// A daemon on a node of its own. It ends with this object, or with the process.
class PrivateDaemon {
public:
    /// Throws an Error unless it has become ready. Its workers keep to loopback unless `spans_machines` is set.
    explicit PrivateDaemon(bool spans_machines);

    const std::string& node() const { return node_; }

private:
    FileDescriptor lifeline_;
    std::string node_;
};

}  // namespace softdpu::urom::mpi
