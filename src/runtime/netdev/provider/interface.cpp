// SPDX-License-Identifier: Apache-2.0
// The netdev for an existing interface, through a packet socket. It moves batches with recvmmsg and sendmmsg. Rings are
// no faster: they only move the copy to the sender's CPU.
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/netdev/byte_order.hpp"
#include "runtime/netdev/provider/kernel_netdev.hpp"

namespace softdpu::netdev {
namespace {

constexpr size_t kVlanTagSize = 4;

/// Puts back the tag that the kernel took out of a frame, if any. The frame then starts earlier.
void restore_vlan_tag(msghdr& message, std::span<uint8_t>& frame, VirtioHeader& header) {
    constexpr size_t kAddressesSize = size_t{2} * ETH_ALEN;
    const cmsghdr* control = CMSG_FIRSTHDR(&message);
    if (control == nullptr || control->cmsg_level != SOL_PACKET || control->cmsg_type != PACKET_AUXDATA) return;
    tpacket_auxdata data{};
    std::memcpy(&data, CMSG_DATA(control), sizeof(data));
    if ((data.tp_status & TP_STATUS_VLAN_VALID) == 0 || frame.size() < kAddressesSize) return;
    frame = {frame.data() - kVlanTagSize, frame.size() + kVlanTagSize};
    std::memmove(frame.data(), &frame[kVlanTagSize], kAddressesSize);
    store16(&frame[kAddressesSize],
            (data.tp_status & TP_STATUS_VLAN_TPID_VALID) != 0 ? data.tp_vlan_tpid : ETH_P_8021Q);
    store16(&frame[kAddressesSize + 2], data.tp_vlan_tci);
    header.checksum_start += kVlanTagSize;
}

class InterfaceNetdev final : public KernelNetdev {
public:
    /// The most that `ip link set gso_max_size` allows, and some headers.
    static constexpr size_t kLongest = 8 * 65536 + 64;

    InterfaceNetdev(std::string name, int index, PrivateDescriptor fd)
        : KernelNetdev(std::move(name), std::move(fd), kLongest), index_(index) {}

    Status commit() override {
        if (ifreq request = interface_request(name_); ::ioctl(fd_.get(), SIOCGIFADDR, &request) == 0) {
            warn(
                "the interface {} has an IP address, and the kernel gets its frames whatever the rules drop; remove "
                "the address, or use a TAP",
                quote(name_));
        }
        return DOCA_SUCCESS;
    }

    /// The kernel does not hold segments against the MTU, so those that exceed it are cut, and then refused.
    bool takes(const VirtioHeader& offload) override {
        return KernelNetdev::takes(offload) &&
               (offload.segmentation == 0 || offload.header_length + offload.segment_size <= usable_mtu() + ETH_HLEN);
    }

    WriteResult write(std::span<const Frame> frames, bool /*can_wait*/) override {
        // Without a carrier the kernel discards frames, and reports success.
        if (usable_mtu() == 0) return {frames.size(), segments_in(frames)};
        static constexpr VirtioHeader kNoOffload;
        iovec parts[kBurst][2];
        mmsghdr messages[kBurst];
        for (size_t i = 0; i < frames.size(); ++i) {
            const VirtioHeader* header = frames[i].offload != nullptr ? frames[i].offload : &kNoOffload;
            parts[i][0] = {const_cast<VirtioHeader*>(header), sizeof(VirtioHeader)};
            parts[i][1] = {const_cast<uint8_t*>(frames[i].data), frames[i].length};
            messages[i] = {{nullptr, 0, parts[i], 2, nullptr, 0, 0}, 0};
        }
        WriteResult result;
        for (bool is_second_try = false; result.taken < frames.size();) {
            const int sent =
                ::sendmmsg(fd_.get(), messages + result.taken, static_cast<unsigned>(frames.size() - result.taken), 0);
            const int error = sent > 0 ? 0 : errno;
            // ENOBUFS comes from a full queue, but also from a veth whose peer refuses. A queue holds frames of ours,
            // unless it has just emptied.
            if (error == EAGAIN || (error == ENOBUFS && has_queued_frames())) break;
            if (error == ENOBUFS && !std::exchange(is_second_try, true)) continue;
            is_second_try = false;
            if (error != 0) result.refused += frames[result.taken].segments();
            result.taken += std::max(sent, 1);
        }
        return result;
    }

    /// Reading the statistics resets them.
    uint64_t take_kernel_drops() override {
        tpacket_stats statistics{};
        socklen_t size = sizeof(statistics);
        return ::getsockopt(fd_.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size) == 0 ? statistics.tp_drops
                                                                                               : 0;
    }

private:
    bool read_burst(FrameReceiver& receiver) override {
        // Long frames are read a few at a time, so that they are passed on while they are still in the cache.
        const size_t wanted = has_long_frames_ ? 4 : kBurst;
        sockaddr_ll senders[kBurst];
        alignas(cmsghdr) char controls[kBurst][CMSG_SPACE(sizeof(tpacket_auxdata))];
        iovec parts[kBurst];
        mmsghdr messages[kBurst];
        for (size_t i = 0; i < wanted; ++i) {
            parts[i] = {buffer_with_header(i).data(), buffer_with_header(i).size()};
            messages[i] = {{&senders[i], sizeof(senders[i]), &parts[i], 1, controls[i], sizeof(controls[i]), 0}, 0};
        }
        const int count = ::recvmmsg(fd_.get(), messages, static_cast<unsigned>(wanted), 0, nullptr);
        if (count < 0) {
            // The kernel has dropped one frame, whose offload a virtio header cannot describe.
            if (errno != EINVAL) return false;
            receiver.count_dropped(Drop::kBadOffload, 1);
        }
        has_long_frames_ = false;
        for (int i = 0; i < count; ++i) {
            if (senders[i].sll_pkttype == PACKET_OUTGOING) continue;
            std::span frame = buffer(i).first(messages[i].msg_len - sizeof(VirtioHeader));
            VirtioHeader& header = take_header(i);
            if ((messages[i].msg_hdr.msg_flags & MSG_TRUNC) != 0) header = {};  // Unsegmented, it counts as too long.
            has_long_frames_ |= frame.size() > kMaxFrame;
            restore_vlan_tag(messages[i].msg_hdr, frame, header);
            receiver.add_from_kernel(frame, header);
        }
        return true;
    }

    bool has_queued_frames() const {
        int bytes = 0;
        return ::ioctl(fd_.get(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
    }

    /// 0 while the link is down. An answer that it is up is kept for a moment.
    int usable_mtu() {
        constexpr std::chrono::milliseconds kKeptFor{10};
        const auto now = RunClock::now();
        if (const int mtu = mtu_; mtu != 0 && now - asked_at_.load() < kKeptFor) return mtu;
        ifreq request{};
        request.ifr_ifindex = index_;
        const bool is_up = ::ioctl(fd_.get(), SIOCGIFNAME, &request) == 0 &&
                           ::ioctl(fd_.get(), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING) != 0 &&
                           ::ioctl(fd_.get(), SIOCGIFMTU, &request) == 0;
        asked_at_ = now;
        return mtu_ = is_up ? request.ifr_mtu : 0;
    }

    const int index_;
    bool has_long_frames_ = false;
    std::atomic<int> mtu_{0};
    std::atomic<RunClock::time_point> asked_at_{};
};

template <class Value>
bool set_socket_option(const PrivateDescriptor& fd, int level, int option, const Value& value) {
    return ::setsockopt(fd.get(), level, option, &value, sizeof(value)) == 0;
}

Status attach_to_interface(const std::string& name, int index, PrivateDescriptor& fd) {
    // With protocol 0, the socket receives nothing until it is bound.
    fd = PrivateDescriptor([] { return ::socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
    if (!fd && errno == EPERM) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "opening the interface {} needs CAP_NET_RAW", quote(name));
    }
    ifreq request = interface_request(name);
    if (!fd || ::ioctl(fd.get(), SIOCGIFHWADDR, &request) != 0) return fail_system("opening " + quote(name));
    if (request.ifr_hwaddr.sa_family != ARPHRD_ETHER) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the interface {} is not Ethernet", quote(name));
    }

    // These may fail: the kernel may cap the buffers, and `read_burst` skips the outgoing frames that old kernels
    // deliver.
    constexpr int kRoom = 4 << 20;
    if (!set_socket_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, kRoom)) set_socket_option(fd, SOL_SOCKET, SO_RCVBUF, kRoom);
    if (!set_socket_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, kRoom)) set_socket_option(fd, SOL_SOCKET, SO_SNDBUF, kRoom);
    set_socket_option(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);

    const sockaddr_ll address{AF_PACKET, htons(ETH_P_ALL), index, 0, 0, 0, {}};
    if (!set_socket_option(fd, SOL_PACKET, PACKET_VNET_HDR, 1) ||
        !set_socket_option(fd, SOL_PACKET, PACKET_AUXDATA, 1) ||
        !set_socket_option(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, packet_mreq{index, PACKET_MR_PROMISC, 0, {}}) ||
        ::bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
        return fail_system("attaching to " + quote(name));
    }
    return DOCA_SUCCESS;
}

}  // namespace

Status open_interface(const std::string& name, PrivateDescriptor shared, std::unique_ptr<Netdev>& netdev) {
    const auto index = static_cast<int>(::if_nametoindex(name.c_str()));
    if (index == 0) return fail(DOCA_ERROR_NOT_FOUND, "there is no interface {}", quote(name));
    if (!shared) SOFTDPU_TRY(attach_to_interface(name, index, shared));
    netdev = std::make_unique<InterfaceNetdev>(name, index, std::move(shared));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
