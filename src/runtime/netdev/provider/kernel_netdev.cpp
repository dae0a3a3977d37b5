// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/provider/kernel_netdev.hpp"

#include <sys/mman.h>
#include <sys/utsname.h>

#include <cstring>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::netdev {
namespace {

constexpr size_t kRoomInFront = kHeadroom + 64;

/// Linux has taken UDP segmentation in a virtio header since 6.2.
bool kernel_segments_udp() {
    utsname system{};
    return ::uname(&system) == 0 && ::strverscmp(system.release, "6.2") >= 0;
}

}  // namespace

// Only the pages that frames reach take memory. The odd stride spreads the frames' starts over the cache's sets.
KernelNetdev::KernelNetdev(std::string name, PrivateDescriptor fd, size_t longest)
    : name_(std::move(name)),
      fd_(std::move(fd)),
      longest_(longest),
      stride_((kRoomInFront + longest + 127) / 128 * 128 + 64),
      memory_(static_cast<uint8_t*>(
          ::mmap(nullptr, kBurst * stride_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
    ::madvise(memory_, kBurst * stride_, MADV_NOHUGEPAGE);
}

KernelNetdev::~KernelNetdev() { ::munmap(memory_, kBurst * stride_); }

std::span<uint8_t> KernelNetdev::buffer(size_t index) const {
    return {memory_ + index * stride_ + kRoomInFront, longest_};
}

std::span<uint8_t> KernelNetdev::buffer_with_header(size_t index) const {
    return {buffer(index).data() - sizeof(VirtioHeader), sizeof(VirtioHeader) + longest_};
}

VirtioHeader& KernelNetdev::take_header(size_t index) {
    std::memcpy(&headers_[index], buffer_with_header(index).data(), sizeof(VirtioHeader));
    return headers_[index];
}

// What the kernel has queued by the stop is still read, since closing would drop it uncounted. The limit is more than
// its queue holds, and ends a flood.
void KernelNetdev::read(FrameReceiver& receiver) {
    for (size_t bursts_after_stop = 1024; bursts_after_stop > 0;) {
        const bool is_stopping = !receiver.goes_on();
        if (is_stopping && is_shared()) return;
        const int error = read_burst(receiver) ? 0 : errno;
        receiver.flush();
        if (is_stopping) --bursts_after_stop;
        if (error == 0) continue;
        if (is_stopping) return;
        if (error != EAGAIN && error != EINTR && error != ENETDOWN)
            return warn("the interface {} can no longer be read: {}", quote(name_), errno_text(error));
        receiver.await_input(fd_.get());
    }
}

bool KernelNetdev::takes(const VirtioHeader& offload) {
    static const bool kSegmentsUdp = kernel_segments_udp();
    return offload.segmentation != VirtioHeader::kUdp || kSegmentsUdp;
}

ifreq interface_request(const std::string& name) {
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    return request;
}

}  // namespace softdpu::netdev
