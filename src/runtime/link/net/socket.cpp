// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/net/socket.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "runtime/base/log.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::link {
namespace {

constexpr int kStream = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

Socket make_stream_socket(int family) {
    return Socket([&] { return ::socket(family, kStream, 0); });
}

using Addresses = Owned<addrinfo, ::freeaddrinfo>;

/// Leaves the reason for a failure in `problem`.
Status resolve(const std::string& address, Addresses& found, std::string& problem) {
    const size_t colon = address.rfind(':');
    const auto port = colon == std::string::npos ? std::nullopt : parse_unsigned(address.substr(colon + 1));
    if (!port || *port > UINT16_MAX || colon == 0) {
        problem = fmt::format("{} is not HOST:PORT with a port up to 65535", quote(address));
        return DOCA_ERROR_INVALID_VALUE;
    }
    std::string host = address.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* list = nullptr;
    if (const int error = ::getaddrinfo(host.c_str(), std::to_string(*port).c_str(), &hints, &list); error != 0) {
        problem = fmt::format("cannot resolve {}: {}", quote(host),
                              error == EAI_SYSTEM ? errno_text() : ::gai_strerror(error));
        return DOCA_ERROR_NOT_CONNECTED;
    }
    found.reset(list);
    return DOCA_SUCCESS;
}

Status resolve(const std::string& address, Addresses& found) {
    std::string problem;
    const Status status = resolve(address, found, problem);
    return status == DOCA_SUCCESS ? status : fail(status, "{}", problem);
}

std::string address_text(int fd, int (*get)(int, sockaddr*, socklen_t*)) {
    sockaddr_storage address{};
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (get(fd, generic, &size) != 0 ||
        ::getnameinfo(generic, size, host, sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return "an unknown address";
    }
    return address.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace

bool await(int fd, short events, Deadline deadline) {
    while (true) {
        const int milliseconds = RunClock::sleep_time(deadline);
        pollfd interest{fd, events, 0};
        const int ready = ::poll(&interest, 1, milliseconds);
        if (ready > 0 || (ready == 0 ? milliseconds == 0 : errno != EINTR)) return ready > 0;
    }
}

Socket accept_from(const Socket& listener) {
    return Socket([&] { return ::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
}

void set_option(const Socket& socket, int level, int name, int value) {
    ::setsockopt(socket.get(), level, name, &value, sizeof(value));
}

bool is_same_user(const Socket& socket, pid_t& pid) {
    ucred peer{};
    socklen_t size = sizeof(peer);
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
    pid = peer.pid;
    if (peer.uid == ::geteuid()) return true;
    fail(DOCA_ERROR_NOT_PERMITTED, "refused process {} of user {}; a node serves only its own user, {}", peer.pid,
         peer.uid, ::geteuid());
    return false;
}

void tune_tcp(const Socket& socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 2);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kPartitionTimeout.count() - 3);
    // Probes do not begin while data waits for its acknowledgement.
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, (kPartitionTimeout.count() - 1) * 1000);
}

void allow_stalls(const Socket& socket) { set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 0); }

Status dial_tcp(const std::string& address, Deadline deadline, Socket& socket) {
    Addresses list;
    SOFTDPU_TRY(resolve(address, list));
    int error = 0;
    for (const addrinfo* entry = list.get(); entry != nullptr; entry = entry->ai_next) {
        socket = make_stream_socket(entry->ai_family);
        error = socket && ::connect(socket.get(), entry->ai_addr, entry->ai_addrlen) == 0 ? 0 : errno;
        if (socklen_t size = sizeof(error); error == EINPROGRESS) {
            error = ETIMEDOUT;
            if (await(socket.get(), POLLOUT, deadline)) ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
        }
        if (error != 0) continue;
        tune_tcp(socket);
        return DOCA_SUCCESS;
    }
    return fail(error == ETIMEDOUT ? DOCA_ERROR_TIME_OUT : DOCA_ERROR_NOT_CONNECTED, "cannot connect to {}: {}",
                quote(address), errno_text(error));
}

Socket probe_tcp(const std::string& address) {
    Addresses list;
    std::string ignored;
    if (resolve(address, list, ignored) != DOCA_SUCCESS) return {};
    for (const addrinfo* entry = list.get(); entry != nullptr; entry = entry->ai_next) {
        Socket socket = make_stream_socket(entry->ai_family);
        if (::connect(socket.get(), entry->ai_addr, entry->ai_addrlen) != 0 && errno != EINPROGRESS) continue;
        if (!await(socket.get(), 0, {})) return socket;
    }
    return {};
}

Status listen_tcp(const std::string& address, Socket& socket) {
    Addresses list;
    SOFTDPU_TRY(resolve(address, list));
    socket = make_stream_socket(list->ai_family);
    if (!socket) return fail_system("making a socket");
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (::bind(socket.get(), list->ai_addr, list->ai_addrlen) == 0 && ::listen(socket.get(), SOMAXCONN) == 0) {
        return DOCA_SUCCESS;
    }
    const std::string reason = errno_text();
    return fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot listen on {}: {}", quote(address), reason);
}

Status make_loopback_pair(Socket& first, Socket& second) {
    const Deadline deadline = in(std::chrono::seconds(5));
    Socket listener;
    SOFTDPU_TRY(listen_tcp("127.0.0.1:0", listener));
    SOFTDPU_TRY(dial_tcp(local_address(listener.get()), deadline, first));
    // Anybody may have connected in the meantime.
    do {
        if (!await(listener.get(), POLLIN, deadline)) return fail(DOCA_ERROR_TIME_OUT, "loopback TCP does not answer");
        second = accept_from(listener);
        if (!second && errno != EAGAIN && errno != ECONNABORTED) return fail_system("accept");
    } while (peer_address(second.get()) != local_address(first.get()));
    tune_tcp(second);
    return DOCA_SUCCESS;
}

std::string local_address(int fd) { return address_text(fd, ::getsockname); }
std::string peer_address(int fd) { return address_text(fd, ::getpeername); }

}  // namespace softdpu::link
