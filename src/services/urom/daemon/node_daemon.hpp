// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/file_descriptor.hpp"
#include "services/urom/daemon/options.hpp"
#include "services/urom/daemon/representors.hpp"

namespace softdpu::urom {

/// In the environment of a daemon that a shared one started. Its kReportFd is then a packet socket, on which it sends
/// its ServiceCounters: first when it is ready, and then as they change. It ends when that socket has no more input.
inline constexpr const char* kStartedBySharedVariable = "SOFTDPU_INTERNAL_UROM_SHARED";

/// Serves this process's node until a signal comes. Returns the exit status, or throws Error.
int serve_node(const UromDaemonOptions& options, const std::vector<RepresentedFunction>& functions,
               const FileDescriptor& signals);

}  // namespace softdpu::urom
