// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/server/peer.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace softdpu::orchestrator {
namespace {

IpEndpoint query_endpoint(decltype(::getsockname) call, int socket) {
    sockaddr_storage storage{};
    socklen_t size = sizeof(storage);
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    return call(socket, address, &size) == 0 ? IpEndpoint::of(address) : IpEndpoint{};
}

/// Asks sock_diag for a TCP socket. Returns 0 or an errno value.
int look_up_socket(const IpEndpoint& from, const IpEndpoint& to, inet_diag_msg& found) {
    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } request{{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0}, {}};
    request.body.sdiag_family = from.is_ipv4() ? AF_INET : AF_INET6;
    request.body.sdiag_protocol = IPPROTO_TCP;
    request.body.idiag_states = ~0U;
    request.body.id = {htons(from.port), htons(to.port), {}, {}, from.scope, {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    const size_t skip = from.is_ipv4() ? 12 : 0;
    std::memcpy(request.body.id.idiag_src, from.host.s6_addr + skip, sizeof(in6_addr) - skip);
    std::memcpy(request.body.id.idiag_dst, to.host.s6_addr + skip, sizeof(in6_addr) - skip);

    struct {
        nlmsghdr header;
        union {
            inet_diag_msg socket;
            nlmsgerr failure;
        };
    } reply{};
    const int kernel = ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0) return errno;
    // The kernel answers during the send.
    const bool answered =
        ::send(kernel, &request, sizeof(request), 0) > 0 && ::recv(kernel, &reply, sizeof(reply), MSG_DONTWAIT) > 0;
    const int error = errno;
    ::close(kernel);
    if (!answered) return error;
    if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return reply.failure.error != 0 ? -reply.failure.error : EPROTO;
    found = reply.socket;
    return 0;
}

/// The last number on a file's first line.
unsigned long read_number(const char* path, unsigned long fallback) {
    FILE* file = std::fopen(path, "re");
    if (file == nullptr) return fallback;
    char line[64] = "";
    const bool has_line = std::fgets(line, sizeof(line), file) != nullptr;
    std::fclose(file);
    const char* space = std::strrchr(line, ' ');
    return has_line ? std::strtoul(space != nullptr ? space : line, nullptr, 10) : fallback;
}

/// Every user whom a user namespace does not map appears as the overflow UID.
bool is_unmapped_user(uid_t user) {
    const unsigned long overflow = read_number("/proc/sys/kernel/overflowuid", 65534);
    return user == overflow && read_number("/proc/self/uid_map", 0) != UINT32_MAX;
}

}  // namespace

IpEndpoint IpEndpoint::of(const sockaddr* address) {
    if (address->sa_family == AF_INET) return of(*reinterpret_cast<const sockaddr_in*>(address));
    if (address->sa_family != AF_INET6) return {};
    const auto* six = reinterpret_cast<const sockaddr_in6*>(address);
    return {six->sin6_addr, ntohs(six->sin6_port), six->sin6_scope_id};
}

IpEndpoint IpEndpoint::of(const sockaddr_in& address) {
    IpEndpoint endpoint;
    endpoint.host.s6_addr32[2] = htonl(0xffff);
    endpoint.host.s6_addr32[3] = address.sin_addr.s_addr;
    endpoint.port = ntohs(address.sin_port);
    return endpoint;
}

IpEndpoint IpEndpoint::local(int socket) { return query_endpoint(::getsockname, socket); }
IpEndpoint IpEndpoint::remote(int socket) { return query_endpoint(::getpeername, socket); }

std::optional<uid_t> listening_user(uint16_t port) {
    const IpEndpoint own = IpEndpoint::of(sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}});
    inet_diag_msg listener{};
    if (look_up_socket(own, IpEndpoint::of(sockaddr_in{}), listener) != 0) return std::nullopt;
    return listener.idiag_uid;
}

std::optional<uid_t> peer_user(int socket) {
    const IpEndpoint local = IpEndpoint::local(socket);
    inet_diag_msg peer{};
    int error = look_up_socket(IpEndpoint::remote(socket), local, peer);
    // A socket that has been closed has no inode, and claims to be root's. Without a connection, the kernel answers
    // with whatever listens on that port.
    if (error == 0 && (peer.idiag_inode == 0 || peer.id.idiag_dport != htons(local.port))) error = ENOENT;
    if (error == 0 && is_unmapped_user(peer.idiag_uid)) error = EOVERFLOW;
    if (error == 0) return peer.idiag_uid;
    errno = error;
    return std::nullopt;
}

}  // namespace softdpu::orchestrator
