// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace softdpu::netdev {

inline constexpr uint32_t kMinFrame = 14;
/// The longest frame on a wire.
inline constexpr uint32_t kMaxFrame = 9216;
/// The longest frame that has yet to be cut into segments.
inline constexpr uint32_t kMaxUnsegmented = UINT16_MAX;
/// The number of frames that are best moved together.
inline constexpr size_t kBurst = 32;
/// The room in front of the frames that a port has read or cut.
inline constexpr uint16_t kHeadroom = 256;

/// Describes the checksum and the segmentation that a frame's sender left to the card. <linux/virtio_net.h> does not
/// compile as C++.
struct VirtioHeader {
    static constexpr uint8_t kNeedsChecksum = 1;
    /// The kinds of `segmentation`.
    static constexpr uint8_t kTcp4 = 1, kTcp6 = 4, kUdp = 5;

    uint8_t flags = 0;
    uint8_t segmentation = 0;
    uint16_t header_length = 0;
    uint16_t segment_size = 0;
    uint16_t checksum_start = 0;
    uint16_t checksum_offset = 0;
};

/// An Ethernet frame without its CRC. Its bytes are valid until the call that is given it returns.
struct Frame {
    /// The number of frames that this is on a wire.
    uint32_t segments() const {
        if (offload == nullptr || offload->segmentation == 0) return 1;
        return (length - offload->header_length + offload->segment_size - 1) / offload->segment_size;
    }

    const uint8_t* data = nullptr;
    uint32_t length = 0;
    /// A word that travels beside the frame between the program's queues and the steering, in the CPU's byte order.
    uint32_t meta = 0;
    /// The RSS hash, and the receive queue that it chose.
    uint32_t hash = 0;
    uint16_t queue = 0;
    /// Unless this is 0, the steering may overwrite the frame and this many bytes in front of it.
    uint16_t headroom = 0;
    /// Null for a frame that is ready for a wire. With segmentation, the frame is plain TCP or UDP, `header_length` is
    /// exactly the offset of its payload, which is not empty, and each segment fits in kMaxFrame.
    const VirtioHeader* offload = nullptr;
    /// The flow tag of 24 bits that a card would write into the receive queue's completion, or 0.
    uint32_t tag = 0;
};

inline size_t segments_in(std::span<const Frame> frames) {
    size_t segments = 0;
    for (const Frame& frame : frames) segments += frame.segments();
    return segments;
}

}  // namespace softdpu::netdev
