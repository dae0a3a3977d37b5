// SPDX-License-Identifier: Apache-2.0
// The netdev for a TAP. It makes a system call for each frame: io_uring is slower here, and TAPs have no other batches.
#include <fcntl.h>
#include <linux/if_tun.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/netdev/provider/kernel_netdev.hpp"
#include "runtime/netdev/provider/link_statistics.hpp"

namespace softdpu::netdev {
namespace {

class TapNetdev final : public KernelNetdev {
public:
    /// The kernel cuts what is longer before a TAP gets it.
    static constexpr size_t kLongest = 65536 + 64;

    TapNetdev(std::string name, PrivateDescriptor fd, PrivateDescriptor route)
        : KernelNetdev(std::move(name), std::move(fd), kLongest),
          route_(std::move(route)),
          drops_(read_tap_drops(fd_.get(), route_.get()).value_or(0)) {}
    /// A persistent TAP would keep the offloads for its next user.
    ~TapNetdev() override {
        if (!is_shared()) ::ioctl(fd_.get(), TUNSETOFFLOAD, 0);
    }

    Status commit() override {
        if (is_shared()) return DOCA_SUCCESS;
        ifreq request = interface_request(name_);
        if (::ioctl(route_.get(), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_UP) != 0)
            return DOCA_SUCCESS;
        request.ifr_flags |= IFF_UP;
        if (::ioctl(route_.get(), SIOCSIFFLAGS, &request) != 0)
            warn("the TAP {} stays down: {}", quote(name_), errno_text());
        return DOCA_SUCCESS;
    }

    uint64_t take_kernel_drops() override {
        const uint64_t total = std::max(read_tap_drops(fd_.get(), route_.get()).value_or(0), drops_);
        return total - std::exchange(drops_, total);
    }
    /// The other processes have counted the drops of their turns.
    void resume() override { take_kernel_drops(); }

    /// The kernel handles a frame within the call, so a TAP is never full.
    WriteResult write(std::span<const Frame> frames, bool /*can_wait*/) override {
        WriteResult result{frames.size()};
        for (const Frame& frame : frames) result.refused += write_frame(frame) < 0 ? frame.segments() : 0;
        return result;
    }

private:
    bool read_burst(FrameReceiver& receiver) override {
        // Long frames are passed on while they are still in the cache.
        constexpr size_t kMostBytes = 256 << 10;
        for (size_t index = 0, bytes = 0; index < kBurst && bytes < kMostBytes; ++index) {
            const std::span to = buffer_with_header(index);
            const ssize_t length = ::read(fd_.get(), to.data(), to.size());
            if (length < static_cast<ssize_t>(sizeof(VirtioHeader))) return length >= 0;
            bytes += length;
            receiver.add_from_kernel(to.first(std::min<size_t>(length, to.size())).subspan(sizeof(VirtioHeader)),
                                     take_header(index));
        }
        return true;
    }

    ssize_t write_frame(const Frame& frame) const {
        // Copying a short frame costs less than gathering it.
        constexpr size_t kMostCopied = 2048;
        VirtioHeader header = frame.offload != nullptr ? *frame.offload : VirtioHeader();
        if (frame.length > kMostCopied) {
            const iovec parts[] = {{&header, sizeof(header)}, {const_cast<uint8_t*>(frame.data), frame.length}};
            return ::writev(fd_.get(), parts, std::size(parts));
        }
        uint8_t whole[sizeof(header) + kMostCopied];
        std::memcpy(whole, &header, sizeof(header));
        std::memcpy(whole + sizeof(header), frame.data, frame.length);
        return ::write(fd_.get(), whole, sizeof(header) + frame.length);
    }

    PrivateDescriptor route_;
    uint64_t drops_;
};

/// Also resets what a persistent TAP has kept from its last user.
bool turn_on_offloads(int tap) {
    constexpr unsigned kChecksumsAndTcp = TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 | TUN_F_TSO_ECN;
    constexpr unsigned kUdp = 0x60;  // TUN_F_USO4 and TUN_F_USO6, since Linux 6.2.
    const int header_size = sizeof(VirtioHeader);
    return ::ioctl(tap, TUNSETVNETHDRSZ, &header_size) == 0 &&
           (::ioctl(tap, TUNSETOFFLOAD, kChecksumsAndTcp | kUdp) == 0 ||
            ::ioctl(tap, TUNSETOFFLOAD, kChecksumsAndTcp) == 0);
}

Status attach_to_tap(const std::string& name, PrivateDescriptor& fd) {
    fd = PrivateDescriptor([] { return ::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC); });
    if (!fd) {
        return fail(errno == EACCES || errno == EPERM ? DOCA_ERROR_NOT_PERMITTED : DOCA_ERROR_OPERATING_SYSTEM,
                    "the TAP {} needs /dev/net/tun: {}", quote(name), errno_text());
    }
    ifreq request = interface_request(name);
    request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
    if (::ioctl(fd.get(), TUNSETIFF, &request) != 0) {
        if (errno == EPERM) {
            return fail(DOCA_ERROR_NOT_PERMITTED, "making the TAP {} needs CAP_NET_ADMIN, which `unshare -Urn` gives",
                        quote(name));
        }
        if (errno == EBUSY || errno == EINVAL) {
            return fail(DOCA_ERROR_IN_USE, "the interface {} exists, and is not a free TAP", quote(name));
        }
        return fail_system("making the TAP " + quote(name));
    }
    if (!turn_on_offloads(fd.get())) return fail_system("setting the offloads of the TAP " + quote(name));
    return DOCA_SUCCESS;
}

}  // namespace

Status open_tap(const std::string& name, PrivateDescriptor shared, std::unique_ptr<Netdev>& netdev) {
    PrivateDescriptor route([] { return ::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE); });
    if (!route) return fail_system("opening a netlink socket for the TAP " + quote(name));
    if (!shared) SOFTDPU_TRY(attach_to_tap(name, shared));
    netdev = std::make_unique<TapNetdev>(name, std::move(shared), std::move(route));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
