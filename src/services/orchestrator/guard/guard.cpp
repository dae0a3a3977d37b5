// SPDX-License-Identifier: Apache-2.0
// Preloaded into the daemon's programs, for those that serve gRPC without our library. It moves their port to an inner
// one that admits only the daemon's user. The daemon then listens in their place, and relays those whom it admits.
#include <dlfcn.h>
#include <sys/socket.h>

#include "services/orchestrator/guard/contract.hpp"
#include "services/orchestrator/server/peer.hpp"

namespace {

using namespace softdpu::orchestrator;

/// Read as the guard is loaded, before the program can change its environment.
const GuardOrders kOrders = GuardOrders::inherited().value_or(GuardOrders{});

template <class Function>
Function* next(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool is_program_port(int socket, const sockaddr* address, socklen_t size) {
    if (kOrders.inner_port == 0 || address == nullptr || size < sizeof(sockaddr_in)) return false;
    if (address->sa_family == AF_INET6 && size < sizeof(sockaddr_in6)) return false;
    int type = 0;
    socklen_t type_size = sizeof(type);
    return Endpoint::of(address).port == kOrders.port &&
           ::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type == SOCK_STREAM;
}

bool is_stranger(int connection) {
    const Endpoint local = Endpoint::local(connection);
    if (kOrders.inner_port == 0 || local.port != kOrders.inner_port || !local.is_loopback()) return false;
    const std::optional<uid_t> user = peer_user(connection);
    return user != kOrders.user && user != ::geteuid();
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.

extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
    auto* const real = next<int(int, const sockaddr*, socklen_t)>("bind");
    if (!is_program_port(socket, address, size)) return real(socket, address, size);
    const int on = 1;
    const int off = 0;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));  // The daemon holds the port for it.
    const sockaddr_in four{AF_INET, htons(kOrders.inner_port), {htonl(INADDR_LOOPBACK)}, {}};
    if (address->sa_family == AF_INET) return real(socket, reinterpret_cast<const sockaddr*>(&four), sizeof(four));
    ::setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
    const sockaddr_in6 six{AF_INET6, four.sin_port, 0, Endpoint::of(four).host, 0};
    return real(socket, reinterpret_cast<const sockaddr*>(&six), sizeof(six));
}

extern "C" int accept4(int listener, sockaddr* address, socklen_t* size, int flags) {
    auto* const real = next<int(int, sockaddr*, socklen_t*, int)>("accept4");
    for (;;) {
        const int connection = real(listener, address, size, flags);
        if (connection < 0 || !is_stranger(connection)) return connection;
        ::close(connection);
    }
}

extern "C" int accept(int listener, sockaddr* address, socklen_t* size) { return accept4(listener, address, size, 0); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
