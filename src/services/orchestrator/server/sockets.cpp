// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/server/sockets.hpp"

#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {
namespace {

FileDescriptor open_socket(const SocketAddress& address) {
    FileDescriptor socket(::socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    if (socket) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    return socket;
}

}  // namespace

HostPort parse_server_address(std::string_view text, std::optional<uint16_t> default_port) {
    HostPort address = HostPort::parse(text, default_port);
    const std::string& host = address.host = lowercase(address.host);
    const auto is_legal = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; };
    // gRPC would read "unix:80" as the path of a socket.
    const bool is_scheme = host == "unix" || host == "unix-abstract" || host == "dns";
    if (host.find(':') == std::string::npos && (is_scheme || host.size() > 255 || !std::ranges::all_of(host, is_legal)))
        throw Error(DOCA_ERROR_INVALID_VALUE, "the address {} is not HOST[:PORT] or [IPV6][:PORT]", quote(text));
    return address;
}

std::string host_text(const IpEndpoint& endpoint) {
    char text[INET6_ADDRSTRLEN] = "";
    const bool is_ipv4 = endpoint.is_ipv4();
    ::inet_ntop(is_ipv4 ? AF_INET : AF_INET6, endpoint.host.s6_addr + (is_ipv4 ? 12 : 0), text, sizeof(text));
    return text;
}

std::vector<IpEndpoint> endpoints_of(const HostPort& address) {
    std::vector<IpEndpoint> found;
    for (const SocketAddress& each : address.resolve()) found.push_back(IpEndpoint::of(each.get()));
    return found;
}

int bind_all(HostPort& address, std::vector<FileDescriptor>& sockets) {
    errno = 0;
    std::vector<SocketAddress> resolved = address.resolve();
    int error = errno == EMFILE || errno == ENFILE ? errno : EADDRNOTAVAIL;
    for (SocketAddress& each : resolved) {
        reinterpret_cast<sockaddr_in*>(&each.storage)->sin_port = htons(address.port);  // The same offset in IPv6.
        FileDescriptor socket = open_socket(each);
        // The guard intercepts libc's bind, and would move this port as if it were an unguarded one.
        if (socket && ::syscall(SYS_bind, socket.get(), each.get(), each.size) == 0) {
            address.port = IpEndpoint::local(socket.get()).port;
            sockets.push_back(std::move(socket));
        } else if (error = errno; error != EADDRNOTAVAIL && error != EAFNOSUPPORT) {
            return error;
        }
    }
    return sockets.empty() ? error : 0;  // "localhost" may also name a family that this machine lacks.
}

int try_bind(HostPort address) {
    std::vector<FileDescriptor> sockets;
    return bind_all(address, sockets);
}

std::optional<std::string> find_listener(const HostPort& address) {
    for (const SocketAddress& each : address.resolve()) {
        const FileDescriptor socket = open_socket(each);
        if (!socket && (errno == EMFILE || errno == ENFILE))
            throw Error(DOCA_ERROR_OPERATING_SYSTEM, "no file descriptor is left to reach it: {}", errno_text());
        const timeval timeout{1, 0};
        ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
        if (::connect(socket.get(), each.get(), each.size) != 0) continue;
        // A socket connects to itself if the kernel picks the destination port as the source port.
        if (IpEndpoint::local(socket.get()).port == address.port) continue;
        return (each.family() == AF_INET ? "ipv4:" : "ipv6:") + each.numeric().text();
    }
    return std::nullopt;
}

}  // namespace softdpu::orchestrator
