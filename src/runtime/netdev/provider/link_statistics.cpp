// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/provider/link_statistics.hpp"

// clang-format off
#include <net/if.h>  // The kernel's headers define the same names unless this comes first.
// clang-format on
#include <linux/if_tun.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <span>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::netdev {
namespace {

/// One request to rtnetlink. Its message starts with an empty family header of `header_size` bytes.
class RouteRequest {
public:
    RouteRequest(uint16_t type, size_t header_size) : type_(type), start_(NLMSG_SPACE(header_size)), size_(start_) {}

    template <class Value>
    RouteRequest& with(uint16_t attribute, const Value& value) {
        const rtattr header{RTA_LENGTH(sizeof(value)), attribute};
        std::memcpy(&bytes_[size_], &header, sizeof(header));
        std::memcpy(&bytes_[size_ + sizeof(header)], &value, sizeof(value));
        size_ += RTA_SPACE(sizeof(value));
        return *this;
    }

    /// Sends it, and returns what the answer has at `offset` in `attribute`. The kernel answers before `send` returns.
    template <class Value>
    std::optional<Value> ask(int route, uint16_t attribute, size_t offset = 0) {
        nlmsghdr message{static_cast<uint32_t>(size_), type_, NLM_F_REQUEST, 0, 0};
        std::memcpy(bytes_.data(), &message, sizeof(message));
        if (::send(route, bytes_.data(), size_, 0) < 0) return std::nullopt;
        const ssize_t length = ::recv(route, bytes_.data(), bytes_.size(), MSG_DONTWAIT);
        std::memcpy(&message, bytes_.data(), sizeof(message));
        if (length < 0 || message.nlmsg_type == NLMSG_ERROR) return std::nullopt;
        rtattr header{};
        for (size_t at = start_; at + RTA_LENGTH(offset + sizeof(Value)) <= static_cast<size_t>(length);
             at += RTA_ALIGN(header.rta_len)) {
            std::memcpy(&header, &bytes_[at], sizeof(header));
            if (header.rta_len < sizeof(header)) break;
            if (header.rta_type != attribute) continue;
            Value value{};
            std::memcpy(&value, &bytes_[at + RTA_LENGTH(offset)], sizeof(value));
            return value;
        }
        return std::nullopt;
    }

private:
    uint16_t type_;
    size_t start_;
    size_t size_;
    std::array<uint8_t, 4096> bytes_{};
};

bool is_same_namespace(const FileDescriptor& a, const FileDescriptor& b) {
    struct stat first{};
    struct stat second{};
    return ::fstat(a.get(), &first) == 0 && ::fstat(b.get(), &second) == 0 && first.st_ino == second.st_ino;
}

}  // namespace

std::optional<uint64_t> read_tap_drops(int tap, int route) {
    ifreq identity{};
    if (::ioctl(tap, TUNGETIFF, &identity) != 0) return std::nullopt;
    RouteRequest link(RTM_GETLINK, sizeof(ifinfomsg));
    link.with(IFLA_IFNAME, identity.ifr_name);
    // Without CAP_NET_ADMIN the kernel does not tell the namespace, and only our own can be asked.
    const FileDescriptor home(::ioctl(tap, TUNGETDEVNETNS));
    if (home && !is_same_namespace(home, FileDescriptor(::ioctl(route, SIOCGSKNS)))) {
        // The first request gives the namespace an id here, unless it has one.
        std::optional<int32_t> id;
        for (const uint16_t type : {RTM_NEWNSID, RTM_GETNSID}) {
            RouteRequest request(type, sizeof(rtgenmsg));
            if (type == RTM_NEWNSID) request.with(NETNSA_NSID, int32_t{NETNSA_NSID_NOT_ASSIGNED});
            id = request.with(NETNSA_FD, home.get()).ask<int32_t>(route, NETNSA_NSID);
        }
        if (!id) return std::nullopt;
        link.with(IFLA_TARGET_NETNSID, *id);
    }
    return link.ask<uint64_t>(route, IFLA_STATS64, offsetof(rtnl_link_stats64, tx_dropped));
}

}  // namespace softdpu::netdev
