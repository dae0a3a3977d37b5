// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/text.hpp"
#include "runtime/netdev/netdev.hpp"

namespace softdpu::netdev {
namespace {

/// The netdev for a TAP. It enables no offloads, so the kernel delivers complete frames.
class TapNetdev final : public Netdev {
public:
    TapNetdev(std::string name, PrivateDescriptor fd) : name_(std::move(name)), fd_(std::move(fd)) {}

    void read(FrameReceiver& receiver) override {
        std::vector<uint8_t> frame(kMaxKernelFrame);
        while (!receiver.stopping()) {
            const ssize_t length = ::read(fd_.get(), frame.data(), frame.size());
            if (length >= 0) {
                receiver.add({frame.data(), std::min<size_t>(length, frame.size())});
            } else if (errno == EAGAIN || errno == EINTR) {
                receiver.await_input(fd_.get());
            } else {
                return warn("the TAP {} can no longer be read: {}", quote(name_), errno_text());
            }
        }
    }

    size_t write(std::span<const Frame> packets) override {
        size_t sent = 0;
        for (const Frame& packet : packets) sent += ::write(fd_.get(), packet.data, packet.length) > 0 ? 1 : 0;
        return sent;
    }

private:
    std::string name_;
    PrivateDescriptor fd_;
};

bool bring_up(ifreq request) {
    const FileDescriptor control(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (::ioctl(control.get(), SIOCGIFFLAGS, &request) != 0) return false;
    if ((request.ifr_flags & IFF_UP) != 0) return true;
    request.ifr_flags |= IFF_UP;
    return ::ioctl(control.get(), SIOCSIFFLAGS, &request) == 0;
}

}  // namespace

Status open_tap(const std::string& name, std::unique_ptr<Netdev>& netdev) {
    PrivateDescriptor fd([] { return ::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC); });
    if (!fd) {
        return fail(errno == EACCES || errno == EPERM ? DOCA_ERROR_NOT_PERMITTED : DOCA_ERROR_OPERATING_SYSTEM,
                    "the TAP {} needs /dev/net/tun: {}", quote(name), errno_text());
    }
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_TAP | IFF_NO_PI;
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
    // A persistent TAP keeps the offloads that its last user turned on.
    if (::ioctl(fd.get(), TUNSETOFFLOAD, 0) != 0)
        return fail_system("turning off the offloads of the TAP " + quote(name));
    if (!bring_up(request)) warn("the TAP {} stays down: {}", quote(name), errno_text());
    netdev = std::make_unique<TapNetdev>(name, std::move(fd));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
