// SPDX-License-Identifier: Apache-2.0
// Who is at the other end of a TCP connection. It needs only libc, since the guard uses it too.
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include <optional>

namespace softdpu::orchestrator {

/// An IP address and a port. IPv4 is held in its mapped form, ::ffff:A.B.C.D.
struct Endpoint {
    in6_addr host{};
    uint16_t port = 0;
    uint32_t scope = 0;

    /// The port is 0 for another family.
    static Endpoint of(const sockaddr* address);
    static Endpoint of(const sockaddr_in& address);
    static Endpoint local(int socket);
    static Endpoint remote(int socket);

    bool is_ipv4() const { return IN6_IS_ADDR_V4MAPPED(&host); }
    bool is_loopback() const { return is_ipv4() ? host.s6_addr[12] == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&host); }
    bool is_wildcard() const { return is_ipv4() ? host.s6_addr32[3] == 0 : IN6_IS_ADDR_UNSPECIFIED(&host); }
};

/// The user who opened the other end. Otherwise `errno` says why it is unknown: ENOENT if that end is closed or in
/// another network namespace, and EOVERFLOW if this user namespace has no number for the user.
std::optional<uid_t> peer_user(int socket);
/// The user who listens on a port of IPv4 loopback.
std::optional<uid_t> listening_user(uint16_t port);

}  // namespace softdpu::orchestrator
