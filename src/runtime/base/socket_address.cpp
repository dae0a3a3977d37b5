// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/socket_address.hpp"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/error.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {
namespace {

bool is_ipv6(std::string_view host) {
    in6_addr unused;
    return ::inet_pton(AF_INET6, std::string(host.substr(0, host.find('%'))).c_str(), &unused) == 1;
}

SocketAddress query(decltype(::getsockname) call, int socket) {
    SocketAddress address;
    return call(socket, reinterpret_cast<sockaddr*>(&address.storage), &address.size) == 0 ? address : SocketAddress{};
}

}  // namespace

HostPort HostPort::parse(std::string_view text, std::optional<uint16_t> default_port) {
    const auto invalid = [text](std::string_view why) {
        return Error(DOCA_ERROR_INVALID_VALUE, "the address {} {}", quote(text), why);
    };
    std::string_view host = trimmed(text);
    uint64_t port = default_port.value_or(0);
    const size_t colon = host.rfind(':');
    const bool has_port = colon != host.npos && (host.find(':') == colon || host[colon - 1] == ']' ||
                                                 (!default_port && is_ipv6(host.substr(0, colon))));
    if (has_port) {
        port = parse_unsigned(trimmed(host.substr(colon + 1))).value_or(UINT64_MAX);
        host = trimmed(host.substr(0, colon));
    }
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

    if (host.empty() || (host.find_first_of(":[]") != host.npos && !is_ipv6(host)))
        throw invalid(default_port ? "is not HOST[:PORT] or [IPV6][:PORT]" : "is not HOST:PORT or [IPV6]:PORT");
    if (!has_port && !default_port) throw invalid("needs a port, as in HOST:PORT");
    if (port > UINT16_MAX) throw invalid("has a port that is no number from 0 to 65535");
    return {std::string(host), static_cast<uint16_t>(port)};
}

std::optional<in6_addr> parse_ip(std::string_view text) {
    in6_addr address{};
    const std::string whole = (text.find(':') == text.npos ? "::ffff:" : "") + std::string(text);
    return ::inet_pton(AF_INET6, whole.c_str(), &address) == 1 ? std::optional(address) : std::nullopt;
}

std::string HostPort::text() const {
    return host.find(':') != std::string::npos ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::vector<SocketAddress> HostPort::resolve(std::string* problem) const {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* first = nullptr;
    const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
    if (error != 0 && problem != nullptr) {
        const std::string reason = error == EAI_SYSTEM ? errno_text() : ::gai_strerror(error);
        *problem = fmt::format("cannot resolve {}: {}", quote(host), reason);
    }
    const Owned<addrinfo, ::freeaddrinfo> list(first);
    std::vector<SocketAddress> found;
    for (const addrinfo* item = first; item != nullptr; item = item->ai_next) {
        SocketAddress next{{}, item->ai_addrlen};
        std::memcpy(&next.storage, item->ai_addr, item->ai_addrlen);
        if (std::ranges::count(found, next.numeric(), &SocketAddress::numeric) == 0) found.push_back(next);
    }
    return found;
}

SocketAddress SocketAddress::local(int socket) { return query(::getsockname, socket); }
SocketAddress SocketAddress::peer(int socket) { return query(::getpeername, socket); }

HostPort SocketAddress::numeric() const {
    char host[NI_MAXHOST];
    if (family() != AF_INET && family() != AF_INET6) return {};
    if (::getnameinfo(get(), size, host, sizeof(host), nullptr, 0, NI_NUMERICHOST) != 0) return {};
    return {host, ntohs(reinterpret_cast<const sockaddr_in*>(&storage)->sin_port)};  // IPv6 has it at the same offset.
}

}  // namespace softdpu
