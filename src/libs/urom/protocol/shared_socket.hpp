// SPDX-License-Identifier: Apache-2.0
// The SOCK_SEQPACKET socket SOFTDPU_UROM_SOCKET, on which a shared daemon listens. A host sends the path of its node.
// It gets kRefusal, or else any other message once a daemon serves that node, and stays connected while it needs that.
#pragma once

#include <optional>

#include "runtime/link/net/socket.hpp"

namespace softdpu::urom {

/// Makes a socket, and gives it to `call`, which is ::connect or ::bind. Returns 0 or the error number.
int open_packet_socket(const std::string& path, int (*call)(int, const sockaddr*, socklen_t), link::Socket& socket);

bool send_packet(int socket, std::string_view packet);
/// Returns nothing if no packet waits, and an empty one once the peer has closed. Cuts a packet at `max_size`.
std::optional<std::string> receive_packet(int socket, size_t max_size);

}  // namespace softdpu::urom
