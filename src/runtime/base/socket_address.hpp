// SPDX-License-Identifier: Apache-2.0
// Network addresses, as users write them and as sockets take them.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace softdpu {

struct SocketAddress;

/// A host name or IP address, and a port.
struct HostPort {
    std::string host;  ///< Without brackets.
    uint16_t port = 0;

    /// Reads HOST:PORT or [IPV6]:PORT. With a default port, the port is optional and an IPv6 address needs no brackets.
    /// Without one, the last colon always begins the port. Throws Error with DOCA_ERROR_INVALID_VALUE.
    static HostPort parse(std::string_view text, std::optional<uint16_t> default_port = std::nullopt);
    std::string text() const;
    /// The host's TCP addresses, each once. If there are none, `problem` gets the reason.
    std::vector<SocketAddress> resolve(std::string* problem = nullptr) const;

    bool operator==(const HostPort&) const = default;
};

/// Reads an IP address in digits. IPv4 becomes ::ffff:a.b.c.d.
std::optional<in6_addr> parse_ip(std::string_view text);

/// An IPv4 or IPv6 `sockaddr`.
struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t size = sizeof(storage);

    /// The two ends of a socket. Their family is AF_UNSPEC if the kernel does not name them.
    static SocketAddress local(int socket);
    static SocketAddress peer(int socket);

    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
    int family() const { return storage.ss_family; }
    /// The IP address in digits, and the port. The host is empty for any other family.
    HostPort numeric() const;
};

}  // namespace softdpu
