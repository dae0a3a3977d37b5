// SPDX-License-Identifier: Apache-2.0
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "process.hpp"
#include "sockets.hpp"

namespace softdpu::bench {
namespace {

using Message = std::array<uint8_t, kMessageSize>;

void put(int fd, const Message& message) { checked(::send(fd, message.data(), message.size(), MSG_NOSIGNAL), "send"); }

void take(int fd, Message& message) {
    size_t have = 0;
    spin_until([&] {
        const ssize_t size = ::recv(fd, message.data() + have, message.size() - have, MSG_DONTWAIT);
        if (size > 0) have += size;
        return have == message.size();
    });
}

}  // namespace

SocketPair SocketPair::local() {
    SocketPair pair;
    checked(::socketpair(AF_UNIX, SOCK_STREAM, 0, pair.ends_.data()), "socketpair");
    return pair;
}

SocketPair SocketPair::tcp() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    const int listener = checked(::socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(::bind(listener, generic, size), "bind");
    checked(::listen(listener, 1), "listen");
    checked(::getsockname(listener, generic, &size), "getsockname");
    SocketPair pair;
    pair.ends_[0] = checked(::socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(::connect(pair.ends_[0], generic, size), "connect");
    pair.ends_[1] = checked(::accept(listener, nullptr, nullptr), "accept");
    ::close(listener);
    const int on = 1;
    for (const int end : pair.ends_)
        checked(::setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "setsockopt");
    return pair;
}

void SocketPair::ping(size_t count) const {
    for (Message message{}; count > 0; --count) {
        put(ends_[0], message);
        take(ends_[0], message);
    }
}

void SocketPair::echo(size_t count) const {
    for (Message message{}; count > 0; --count) {
        take(ends_[1], message);
        put(ends_[1], message);
    }
}

}  // namespace softdpu::bench
