// SPDX-License-Identifier: Apache-2.0
// Does the work that the kernel leaves to a network card, so that the pipes see frames as they would be on a cable.
#pragma once

#include <cstdint>
#include <span>

#include "libs/flow/netdev/netdev.hpp"

namespace softdpu::flow {

/// The header that a packet socket puts before each frame. <linux/virtio_net.h> does not compile as C++.
struct VirtioHeader {
    static constexpr uint8_t kNeedsChecksum = 1;

    uint8_t flags = 0;
    uint8_t segmentation = 0;
    uint16_t header_length = 0;
    uint16_t segment_size = 0;
    uint16_t checksum_start = 0;
    uint16_t checksum_offset = 0;
};

/// A tag that the kernel took out of a frame. A type of 0 is none.
struct StrippedVlan {
    uint16_t type = 0;
    uint16_t control = 0;
};

/// Segments a TCP or UDP frame, completes its checksums and reinserts the VLAN tag. Modifies `frame`.
void finish_offloads(std::span<uint8_t> frame, const VirtioHeader& header, StrippedVlan vlan, FrameReceiver& receiver);

}  // namespace softdpu::flow
