// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/net/socket.hpp"

#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/socket_address.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::link {
namespace {

constexpr size_t kMaxDescriptors = 2;

Socket make_stream_socket(int family) {
    return Socket([&] { return ::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
}

Status resolve(const std::string& address, std::vector<SocketAddress>& found) {
    try {
        std::string problem;
        found = HostPort::parse(address).resolve(&problem);
        return found.empty() ? fail(DOCA_ERROR_NOT_CONNECTED, "{}", problem) : DOCA_SUCCESS;
    } catch (const Error& error) {
        return fail(error.status(), "{}", error.what());
    }
}

std::string address_text(const SocketAddress& address) {
    const HostPort numeric = address.numeric();
    return numeric.host.empty() ? "an unknown address" : numeric.text();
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
    log_error(DOCA_ERROR_NOT_PERMITTED, "refused process {} of user {}; a node serves only its own user, {}", peer.pid,
              peer.uid, ::geteuid());
    return false;
}

bool send_descriptors(const Socket& socket, std::span<const uint8_t> bytes, const std::vector<int>& descriptors) {
    iovec data{const_cast<uint8_t*>(bytes.data()), bytes.size()};
    alignas(cmsghdr) char control[CMSG_SPACE(kMaxDescriptors * sizeof(int))] = {};
    const size_t size = std::min(descriptors.size(), kMaxDescriptors) * sizeof(int);
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = CMSG_SPACE(size);
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(size);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors.data(), size);
    return ::sendmsg(socket.get(), &message, MSG_NOSIGNAL) == static_cast<ssize_t>(bytes.size());
}

ssize_t receive_descriptors(const Socket& socket, std::span<uint8_t> room, std::vector<Socket>& descriptors) {
    iovec data{room.data(), room.size()};
    alignas(cmsghdr) char control[CMSG_SPACE(kMaxDescriptors * sizeof(int))];
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = sizeof(control);
    const MutexLock lock(PrivateDescriptor::fork_barrier);
    const ssize_t count = ::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (count <= 0) return count;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_RIGHTS) {
        const auto* passed = reinterpret_cast<const int*>(CMSG_DATA(header));
        for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len; ++i) {
            Socket taken([&] { return passed[i]; });
            if (descriptors.size() < kMaxDescriptors) descriptors.push_back(std::move(taken));
        }
    }
    if ((message.msg_flags & MSG_CTRUNC) == 0) return count;
    errno = EMFILE;
    return -1;
}

void tune_tcp(const Socket& socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 2);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kPartitionTimeout.count() - 3);
    // Keep-alive probes do not begin while data waits for its acknowledgement.
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, (kPartitionTimeout.count() - 1) * 1000);
}

void allow_stalls(const Socket& socket) { set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 0); }

Status dial_tcp(const std::string& address, Deadline deadline, Socket& socket) {
    std::vector<SocketAddress> list;
    SOFTDPU_TRY(resolve(address, list));
    int error = 0;
    for (const SocketAddress& entry : list) {
        socket = make_stream_socket(entry.family());
        error = socket && ::connect(socket.get(), entry.get(), entry.size) == 0 ? 0 : errno;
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
    for (const SocketAddress& entry : HostPort::parse(address).resolve()) {
        Socket socket = make_stream_socket(entry.family());
        if (::connect(socket.get(), entry.get(), entry.size) != 0 && errno != EINPROGRESS) continue;
        if (!await(socket.get(), 0, {})) return socket;
    }
    return {};
}

Status listen_tcp(const std::string& address, Socket& socket) {
    std::vector<SocketAddress> list;
    SOFTDPU_TRY(resolve(address, list));
    socket = make_stream_socket(list[0].family());
    if (!socket) return fail_system("making a socket");
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (::bind(socket.get(), list[0].get(), list[0].size) == 0 && ::listen(socket.get(), SOMAXCONN) == 0) {
        return DOCA_SUCCESS;
    }
    const std::string reason = errno_text();
    return fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot listen on {}: {}", quote(address), reason);
}

Status make_loopback_pair(Socket& first, Socket& second) {
    const Deadline deadline = deadline_after(std::chrono::seconds(5));
    Socket listener;
    SOFTDPU_TRY(listen_tcp("127.0.0.1:0", listener));
    SOFTDPU_TRY(dial_tcp(local_address(listener.get()), deadline, first));
    // Skip any other process that has connected in the meantime.
    do {
        if (!await(listener.get(), POLLIN, deadline)) return fail(DOCA_ERROR_TIME_OUT, "loopback TCP does not answer");
        second = accept_from(listener);
        if (!second && errno != EAGAIN && errno != ECONNABORTED) return fail_system("accept");
    } while (peer_address(second.get()) != local_address(first.get()));
    tune_tcp(second);
    return DOCA_SUCCESS;
}

std::string local_address(int fd) { return address_text(SocketAddress::local(fd)); }
std::string peer_address(int fd) { return address_text(SocketAddress::peer(fd)); }

}  // namespace softdpu::link
