// SPDX-License-Identifier: Apache-2.0
// Identifies the peer of a TCP connection. The guard uses this code, so it may depend only on libc.
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include <optional>

namespace softdpu::orchestrator {

/// An IP address and a port. IPv4 is held in its mapped form, ::ffff:A.B.C.D.
struct IpEndpoint {
    in6_addr host{};
    uint16_t port = 0;
    uint32_t scope = 0;

    /// Returns port 0 for a family other than IPv4 and IPv6.
    static IpEndpoint of(const sockaddr* address);
    static IpEndpoint of(const sockaddr_in& address);
    static IpEndpoint local(int socket);
    static IpEndpoint remote(int socket);

    bool is_ipv4() const { return IN6_IS_ADDR_V4MAPPED(&host); }
    bool is_loopback() const { return is_ipv4() ? host.s6_addr[12] == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&host); }
    bool is_wildcard() const { return is_ipv4() ? host.s6_addr32[3] == 0 : IN6_IS_ADDR_UNSPECIFIED(&host); }
};

/// The user who opened the other end. If that is unknown, `errno` says why: ENOENT if that end is closed or in
/// another network namespace, and EOVERFLOW if this user namespace has no number for the user.
std::optional<uid_t> peer_user(int socket);
/// The user who listens on a port of IPv4 loopback.
std::optional<uid_t> listening_user(uint16_t port);

}  // namespace softdpu::orchestrator
