// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/server/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {
namespace {

struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t size = 0;

    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
    std::string host() const {
        char name[NI_MAXHOST] = "";
        ::getnameinfo(get(), size, name, sizeof(name), nullptr, 0, NI_NUMERICHOST);
        return name;
    }
    /// It does not mind connections that linger on its port.
    FileDescriptor open() const {
        FileDescriptor socket(::socket(storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const int on = 1;
        if (socket) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
        return socket;
    }
    /// Not by libc, where the guard would take it for the port of a program that does not guard itself.
    bool bind(const FileDescriptor& socket, uint16_t port) {
        reinterpret_cast<sockaddr_in*>(&storage)->sin_port = htons(port);  // IPv6 has it in the same place.
        return ::syscall(SYS_bind, socket.get(), get(), size) == 0;
    }
};

std::vector<SocketAddress> resolve(const Address& address) {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* list = nullptr;
    std::vector<SocketAddress> found;
    if (::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &list) != 0) return found;
    for (const addrinfo* item = list; item != nullptr; item = item->ai_next) {
        SocketAddress next{{}, item->ai_addrlen};
        std::memcpy(&next.storage, item->ai_addr, item->ai_addrlen);
        if (std::ranges::count(found, next.host(), &SocketAddress::host) == 0) found.push_back(next);
    }
    ::freeaddrinfo(list);
    return found;
}

bool is_host(const std::string& host) {
    if (host.find(':') != std::string::npos) {
        in6_addr unused;
        return ::inet_pton(AF_INET6, host.substr(0, host.find('%')).c_str(), &unused) == 1;
    }
    const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; };
    // gRPC would read "unix:80" as the path of a socket.
    return !host.empty() && host.size() < 256 && std::ranges::all_of(host, fits) && host != "unix" && host != "dns" &&
           host != "unix-abstract";
}

}  // namespace

std::string host_text(const Endpoint& endpoint) {
    char text[INET6_ADDRSTRLEN] = "";
    const bool is_ipv4 = endpoint.is_ipv4();
    ::inet_ntop(is_ipv4 ? AF_INET : AF_INET6, endpoint.host.s6_addr + (is_ipv4 ? 12 : 0), text, sizeof(text));
    return text;
}

Address Address::parse(std::string_view text, std::optional<uint16_t> default_port) {
    const auto refuse = [text](std::string_view why) {
        return std::invalid_argument(fmt::format("the address {} {}", quote(text), why));
    };
    std::string_view host = trimmed(text);
    std::optional<std::string_view> port;
    const size_t colon = host.rfind(':');
    if (colon != std::string_view::npos && (host.find(':') == colon || host[colon - 1] == ']')) {
        port = trimmed(host.substr(colon + 1));
        host = trimmed(host.substr(0, colon));
    }
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

    Address address{lowercase(host)};
    if (!is_host(address.host)) throw refuse("is not HOST[:PORT] or [IPV6][:PORT]");
    if (!port && !default_port) throw refuse("needs a port, as in HOST:PORT");
    const std::optional<uint64_t> number = port ? parse_unsigned(*port) : std::optional<uint64_t>(*default_port);
    if (!number || *number > UINT16_MAX) throw refuse("has a port that is no number from 0 to 65535");
    address.port = static_cast<uint16_t>(*number);
    return address;
}

std::string Address::text() const {
    return host.find(':') != std::string::npos ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::vector<Endpoint> Address::endpoints() const {
    std::vector<Endpoint> found;
    for (const SocketAddress& each : resolve(*this)) found.push_back(Endpoint::of(each.get()));
    return found;
}

int Address::bind(std::vector<FileDescriptor>& sockets) {
    errno = 0;
    std::vector<SocketAddress> places = resolve(*this);
    int error = errno == EMFILE || errno == ENFILE ? errno : EADDRNOTAVAIL;
    for (SocketAddress& each : places) {
        FileDescriptor socket = each.open();
        if (socket && each.bind(socket, port)) {
            port = Endpoint::local(socket.get()).port;
            sockets.push_back(std::move(socket));
        } else if (error = errno; error != EADDRNOTAVAIL && error != EAFNOSUPPORT) {
            return error;
        }
    }
    return sockets.empty() ? error : 0;  // "localhost" may also name a family that this machine lacks.
}

int Address::try_bind() const {
    std::vector<FileDescriptor> sockets;
    return Address(*this).bind(sockets);
}

std::optional<std::string> Address::find_listener() const {
    for (const SocketAddress& each : resolve(*this)) {
        const FileDescriptor socket = each.open();
        if (!socket && (errno == EMFILE || errno == ENFILE))
            throw std::runtime_error("no file descriptor is left to reach it: " + errno_text());
        const timeval patience{1, 0};
        ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
        if (::connect(socket.get(), each.get(), each.size) != 0) continue;
        // The kernel may have picked the very port as the source, and then the socket has connected to itself.
        SocketAddress own{{}, sizeof(sockaddr_storage)};
        ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&own.storage), &own.size);
        if (ntohs(reinterpret_cast<const sockaddr_in*>(own.get())->sin_port) == port) continue;
        return (each.storage.ss_family == AF_INET ? "ipv4:" : "ipv6:") + Address{each.host(), port}.text();
    }
    return std::nullopt;
}

}  // namespace softdpu::orchestrator
