// SPDX-License-Identifier: Apache-2.0
// The addresses and TCP sockets of gRPC servers.
#pragma once

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/socket_address.hpp"
#include "services/orchestrator/server/peer.hpp"

namespace softdpu::orchestrator {

/// `HostPort::parse` for a host that gRPC accepts too. The host becomes lower case, since it is part of UIDs.
HostPort parse_server_address(std::string_view text, std::optional<uint16_t> default_port);
std::string host_text(const IpEndpoint& endpoint);
std::vector<IpEndpoint> endpoints_of(const HostPort& address);

/// Binds a socket to each of the host's addresses. A port of 0 becomes the kernel's choice. Returns 0 or an errno
/// value.
int bind_all(HostPort& address, std::vector<FileDescriptor>& sockets);
/// Returns what `bind_all` would, and keeps no socket.
int try_bind(HostPort address);
/// The gRPC target that accepts connections at `address` now, if any. Throws Error if descriptors have run out.
std::optional<std::string> find_listener(const HostPort& address);

}  // namespace softdpu::orchestrator
