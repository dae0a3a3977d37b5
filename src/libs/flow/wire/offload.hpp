// SPDX-License-Identifier: Apache-2.0
// Does the work that the kernel leaves to a network card, so that the pipes see frames as they would be on a cable.
#pragma once

#include <cstdint>
#include <span>

#include "libs/flow/wire/endpoint.hpp"

namespace softdpu::flow {

/// The header that a packet socket puts before each frame. <linux/virtio_net.h> does not compile as C++.
struct VirtioHeader {
    static constexpr uint8_t kNeedsChecksum = 1;

    uint8_t flags;
    uint8_t segmentation;
    uint16_t header_length;
    uint16_t segment_size;
    uint16_t checksum_start;
    uint16_t checksum_offset;
};

/// A tag that the kernel took out of a frame. A type of 0 is none.
struct StrippedVlan {
    uint16_t type = 0;
    uint16_t control = 0;
};

/// Cuts a TCP or UDP frame into its segments, finishes checksums and puts the tag back. It changes `frame`.
void finish_offloads(std::span<uint8_t> frame, const VirtioHeader& header, StrippedVlan vlan, Inlet& inlet);

}  // namespace softdpu::flow
