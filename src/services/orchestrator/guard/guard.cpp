// SPDX-License-Identifier: Apache-2.0
// A library preloaded into the daemon's programs, for those that serve gRPC without libsoftdpu_grpc. It moves the
// program's port to an inner port that admits only the daemon's user. The daemon relays admitted clients to that port.
#include <dlfcn.h>
#include <sys/socket.h>

#include "services/orchestrator/guard/guard_settings.hpp"
#include "services/orchestrator/server/peer.hpp"

namespace {

using namespace softdpu::orchestrator;

/// Read as the guard is loaded, before the program can change its environment.
const GuardSettings kSettings = GuardSettings::inherited().value_or(GuardSettings{});

template <class Function>
Function* next(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool is_program_port(int socket, const sockaddr* address, socklen_t size) {
    if (kSettings.inner_port == 0 || address == nullptr || size < sizeof(sockaddr_in)) return false;
    if (address->sa_family == AF_INET6 && size < sizeof(sockaddr_in6)) return false;
    int type = 0;
    socklen_t type_size = sizeof(type);
    return IpEndpoint::of(address).port == kSettings.port &&
           ::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type == SOCK_STREAM;
}

bool is_other_user(int connection) {
    const IpEndpoint local = IpEndpoint::local(connection);
    if (kSettings.inner_port == 0 || local.port != kSettings.inner_port || !local.is_loopback()) return false;
    const std::optional<uid_t> user = peer_user(connection);
    return user != kSettings.user && user != ::geteuid();
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.

extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
    auto* const real = next<int(int, const sockaddr*, socklen_t)>("bind");
    if (!is_program_port(socket, address, size)) return real(socket, address, size);
    const int on = 1;
    const int off = 0;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));  // The daemon has bound the port, to reserve it.
    const sockaddr_in four{AF_INET, htons(kSettings.inner_port), {htonl(INADDR_LOOPBACK)}, {}};
    if (address->sa_family == AF_INET) return real(socket, reinterpret_cast<const sockaddr*>(&four), sizeof(four));
    ::setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
    const sockaddr_in6 six{AF_INET6, four.sin_port, 0, IpEndpoint::of(four).host, 0};
    return real(socket, reinterpret_cast<const sockaddr*>(&six), sizeof(six));
}

extern "C" int accept4(int listener, sockaddr* address, socklen_t* size, int flags) {
    auto* const real = next<int(int, sockaddr*, socklen_t*, int)>("accept4");
    for (;;) {
        const int connection = real(listener, address, size, flags);
        if (connection < 0 || !is_other_user(connection)) return connection;
        ::close(connection);
    }
}

extern "C" int accept(int listener, sockaddr* address, socklen_t* size) { return accept4(listener, address, size, 0); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
