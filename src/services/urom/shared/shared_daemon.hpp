// SPDX-License-Identifier: Apache-2.0
// doca_urom_daemon --group. A node belongs to one user, so this daemon joins none of theirs. It checks who calls, and
// starts an ordinary daemon as that user on the node that they name. Root thus runs no plugin, and opens no user's
// path.
#pragma once

#include "runtime/base/file_descriptor.hpp"
#include "services/urom/daemon/options.hpp"

namespace softdpu::urom {

/// Serves the group until a signal comes. Returns the exit status, or throws Error.
int serve_group(const UromDaemonOptions& options, const FileDescriptor& signals);

}  // namespace softdpu::urom
