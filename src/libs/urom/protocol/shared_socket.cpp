// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/protocol/shared_socket.hpp"

#include <sys/un.h>

#include <cerrno>

namespace softdpu::urom {

int open_packet_socket(const std::string& path, int (*call)(int, const sockaddr*, socklen_t), link::Socket& socket) {
    sockaddr_un address{AF_UNIX, {}};
    if (path.size() >= sizeof(address.sun_path)) return ENAMETOOLONG;
    path.copy(address.sun_path, path.size());
    socket = link::Socket([] { return ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
    return socket && call(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 ? 0 : errno;
}

bool send_packet(int socket, std::string_view packet) {
    return ::send(socket, packet.data(), packet.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

std::optional<std::string> receive_packet(int socket, size_t max_size) {
    const auto next_size = [&] { return ::recv(socket, nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC); };
    ssize_t size = next_size();
    // A peer that closes with a packet unread causes one ECONNRESET, in front of the packets that it sent.
    if (size < 0 && errno == ECONNRESET) size = next_size();
    if (size < 0 && errno == EAGAIN) return std::nullopt;
    std::string packet(std::min<size_t>(std::max<ssize_t>(size, 0), max_size), 0);
    packet.resize(std::max<ssize_t>(::recv(socket, packet.data(), packet.size(), MSG_DONTWAIT), 0));
    return packet;
}

}  // namespace softdpu::urom
