// SPDX-License-Identifier: Apache-2.0
// Finds the daemon of the rank's node, or starts a private one.
#pragma once

#include <string>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::urom::mpi {

/// Whether the settings lead to a daemon.
bool node_has_daemon();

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
