// SPDX-License-Identifier: Apache-2.0
// Sockets. All are non-blocking and close on exec.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/status.hpp"

namespace softdpu::link {

using Deadline = RunClock::time_point;
inline Deadline deadline_after(std::chrono::milliseconds time) { return RunClock::now() + time; }

/// A connection that is silent for this long, even to the kernel's probes, has ended.
inline constexpr std::chrono::seconds kPartitionTimeout{6};

using Socket = PrivateDescriptor;

/// Waits for one of poll's `events`, an error or a hang-up. Returns whether any came in time.
bool await(int fd, short events, Deadline deadline);
Socket accept_from(const Socket& listener);
void set_option(const Socket& socket, int level, int name, int value);

/// Whether the process at the other end of a Unix socket has this one's user. Logs a refusal.
bool is_same_user(const Socket& socket, pid_t& pid);
/// Pass at most two descriptors over a Unix socket. Receiving fails with EMFILE if this process has no room for them.
bool send_descriptors(const Socket& socket, std::span<const uint8_t> bytes, const std::vector<int>& descriptors);
ssize_t receive_descriptors(const Socket& socket, std::span<uint8_t> room, std::vector<Socket>& descriptors);

/// `address` is "HOST:PORT" or "[IPV6]:PORT".
Status dial_tcp(const std::string& address, Deadline deadline, Socket& socket);
/// Begins to connect to a well-formed address, silently. Returns no socket if that fails at once.
Socket probe_tcp(const std::string& address);
Status listen_tcp(const std::string& address, Socket& socket);
Status make_loopback_pair(Socket& first, Socket& second);
/// Turns on TCP_NODELAY, and the keep-alive probes that detect a partition.
void tune_tcp(const Socket& socket);
/// Keeps a data socket from taking a receiver that does not read for a partition.
void allow_stalls(const Socket& socket);
std::string local_address(int fd);
std::string peer_address(int fd);

}  // namespace softdpu::link
