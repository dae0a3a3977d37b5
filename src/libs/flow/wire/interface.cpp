// SPDX-License-Identifier: Apache-2.0
// An interface that exists already, through a packet socket.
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

#include "libs/flow/wire/endpoint.hpp"
#include "libs/flow/wire/offload.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

StrippedVlan stripped_vlan(msghdr& message) {
    const cmsghdr* note = CMSG_FIRSTHDR(&message);
    if (note == nullptr || note->cmsg_level != SOL_PACKET || note->cmsg_type != PACKET_AUXDATA) return {};
    tpacket_auxdata data{};
    std::memcpy(&data, CMSG_DATA(note), sizeof(data));
    if ((data.tp_status & TP_STATUS_VLAN_VALID) == 0) return {};
    return {(data.tp_status & TP_STATUS_VLAN_TPID_VALID) != 0 ? data.tp_vlan_tpid : uint16_t{ETH_P_8021Q},
            data.tp_vlan_tci};
}

class InterfaceEndpoint final : public Endpoint {
public:
    InterfaceEndpoint(std::string name, PrivateDescriptor fd) : name_(std::move(name)), fd_(std::move(fd)) {}

    void read(Inlet& inlet) override {
        std::vector<uint8_t> frame(kLongestKernelFrame);
        while (!inlet.stopping()) {
            VirtioHeader header{};
            sockaddr_ll from{};
            alignas(cmsghdr) char notes[CMSG_SPACE(sizeof(tpacket_auxdata))];
            iovec parts[] = {{&header, sizeof(header)}, {frame.data(), frame.size()}};
            msghdr message{&from, sizeof(from), parts, std::size(parts), notes, sizeof(notes), 0};
            const ssize_t length = ::recvmsg(fd_.get(), &message, 0);
            if (length >= static_cast<ssize_t>(sizeof(header))) {
                if (from.sll_pkttype == PACKET_OUTGOING) continue;
                if ((message.msg_flags & MSG_TRUNC) != 0) header = {};  // Left whole, it is counted as too long.
                finish_offloads({frame.data(), length - sizeof(header)}, header, stripped_vlan(message), inlet);
            } else if (errno == EAGAIN || errno == EINTR || errno == ENETDOWN || errno == EINVAL) {
                // EINVAL costs one frame, whose offload the header cannot describe.
                inlet.await_input(fd_.get());
            } else {
                return warn("the interface {} can no longer be read: {}", quote(name_), errno_text());
            }
        }
    }

    size_t write(std::span<const softdpu_flow_packet> packets) override {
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
            // A frame that is refused, as for the MTU, does not hold back the next.
            packets = packets.subspan(std::max(taken, 1));
        }
        return sent;
    }

private:
    std::string name_;
    PrivateDescriptor fd_;
};

template <class Value>
bool set_socket_option(const PrivateDescriptor& fd, int level, int option, const Value& value) {
    return ::setsockopt(fd.get(), level, option, &value, sizeof(value)) == 0;
}

}  // namespace

Status open_interface(const std::string& name, std::unique_ptr<Endpoint>& endpoint) {
    const auto index = static_cast<int>(::if_nametoindex(name.c_str()));
    if (index == 0) return fail(DOCA_ERROR_NOT_FOUND, "there is no interface {}", quote(name));
    // With protocol 0 it hears nothing until it is bound.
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

    // These only help: the kernel may allow less room, and old ones give us the outgoing frames to skip.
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
    endpoint = std::make_unique<InterfaceEndpoint>(name, std::move(fd));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
