// SPDX-License-Identifier: Apache-2.0
// The netdev for an existing interface, through a packet socket.
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/base/log.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/text.hpp"
#include "runtime/netdev/netdev.hpp"

namespace softdpu::netdev {
namespace {

StrippedVlan stripped_vlan(msghdr& message) {
    const cmsghdr* control = CMSG_FIRSTHDR(&message);
    if (control == nullptr || control->cmsg_level != SOL_PACKET || control->cmsg_type != PACKET_AUXDATA) return {};
    tpacket_auxdata data{};
    std::memcpy(&data, CMSG_DATA(control), sizeof(data));
    if ((data.tp_status & TP_STATUS_VLAN_VALID) == 0) return {};
    return {(data.tp_status & TP_STATUS_VLAN_TPID_VALID) != 0 ? data.tp_vlan_tpid : uint16_t{ETH_P_8021Q},
            data.tp_vlan_tci};
}

class InterfaceNetdev final : public Netdev {
public:
    InterfaceNetdev(std::string name, PrivateDescriptor fd) : name_(std::move(name)), fd_(std::move(fd)) {}

    void read(FrameReceiver& receiver) override {
        std::vector<uint8_t> frame(kMaxKernelFrame);
        for (bool has_read = false; !receiver.stopping();) {
            VirtioHeader header{};
            sockaddr_ll from{};
            alignas(cmsghdr) char control[CMSG_SPACE(sizeof(tpacket_auxdata))];
            iovec parts[] = {{&header, sizeof(header)}, {frame.data(), frame.size()}};
            msghdr message{&from, sizeof(from), parts, std::size(parts), control, sizeof(control), 0};
            const ssize_t length = ::recvmsg(fd_.get(), &message, 0);
            if (length >= static_cast<ssize_t>(sizeof(header))) {
                has_read = true;
                if (from.sll_pkttype == PACKET_OUTGOING) continue;
                if ((message.msg_flags & MSG_TRUNC) != 0) header = {};  // Unsegmented, it counts as too long.
                finish_offloads({frame.data(), length - sizeof(header)}, header, stripped_vlan(message), receiver);
            } else if (errno == EAGAIN || errno == EINTR || errno == ENETDOWN || errno == EINVAL) {
                // EINVAL means that one frame was dropped, because the virtio header cannot describe its offload.
                if (errno == EINVAL) receiver.count_missed(1);
                if (std::exchange(has_read, false)) count_overflows(receiver);
                receiver.await_input(fd_.get());
            } else {
                return warn("the interface {} can no longer be read: {}", quote(name_), errno_text());
            }
        }
        count_overflows(receiver);
    }

    size_t write(std::span<const Frame> packets) override {
        constexpr size_t kBatch = 32;
        VirtioHeader no_offload{};
        iovec parts[kBatch][2];
        mmsghdr messages[kBatch];
        size_t sent = 0;
        while (!packets.empty()) {
            const size_t count = std::min(packets.size(), kBatch);
            for (size_t i = 0; i < count; ++i) {
                parts[i][0] = {&no_offload, sizeof(no_offload)};
                parts[i][1] = {const_cast<uint8_t*>(packets[i].data), packets[i].length};
                messages[i] = {{nullptr, 0, parts[i], 2, nullptr, 0, 0}, 0};
            }
            const int taken = ::sendmmsg(fd_.get(), messages, static_cast<unsigned>(count), 0);
            sent += std::max(taken, 0);
            // Skips a frame that the kernel refuses, such as one over the MTU.
            packets = packets.subspan(std::max(taken, 1));
        }
        return sent;
    }

private:
    /// Reading the statistics resets them.
    void count_overflows(FrameReceiver& receiver) const {
        tpacket_stats statistics{};
        socklen_t size = sizeof(statistics);
        if (::getsockopt(fd_.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size) == 0)
            receiver.count_missed(statistics.tp_drops);
    }

    std::string name_;
    PrivateDescriptor fd_;
};

template <class Value>
bool set_socket_option(const PrivateDescriptor& fd, int level, int option, const Value& value) {
    return ::setsockopt(fd.get(), level, option, &value, sizeof(value)) == 0;
}

}  // namespace

Status open_interface(const std::string& name, std::unique_ptr<Netdev>& netdev) {
    const auto index = static_cast<int>(::if_nametoindex(name.c_str()));
    if (index == 0) return fail(DOCA_ERROR_NOT_FOUND, "there is no interface {}", quote(name));
    // With protocol 0, the socket receives nothing until it is bound.
    PrivateDescriptor fd([] { return ::socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
    if (!fd && errno == EPERM) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "opening the interface {} needs CAP_NET_RAW", quote(name));
    }
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    if (!fd || ::ioctl(fd.get(), SIOCGIFHWADDR, &request) != 0) return fail_system("opening " + quote(name));
    if (request.ifr_hwaddr.sa_family != ARPHRD_ETHER) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the interface {} is not Ethernet", quote(name));
    }

    // These may fail: the kernel may cap the buffer, and `read` skips the outgoing frames that old kernels deliver.
    constexpr int kRoom = 4 << 20;
    if (!set_socket_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, kRoom)) set_socket_option(fd, SOL_SOCKET, SO_RCVBUF, kRoom);
    set_socket_option(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);

    const sockaddr_ll address{AF_PACKET, htons(ETH_P_ALL), index, 0, 0, 0, {}};
    if (!set_socket_option(fd, SOL_PACKET, PACKET_VNET_HDR, 1) ||
        !set_socket_option(fd, SOL_PACKET, PACKET_AUXDATA, 1) ||
        !set_socket_option(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, packet_mreq{index, PACKET_MR_PROMISC, 0, {}}) ||
        ::bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
        return fail_system("attaching to " + quote(name));
    }
    netdev = std::make_unique<InterfaceNetdev>(name, std::move(fd));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
