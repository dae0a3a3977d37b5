// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <softdpu/flow.h>

#include <span>

#include "libs/flow/packet/header.hpp"

namespace softdpu::flow {

inline constexpr uint32_t kEthLength = 14;
inline constexpr uint32_t kMaxFrame = SOFTDPU_FLOW_MAX_FRAME;
inline constexpr uint32_t kHeadroom = 256;

/// Identifies a Geneve option by its first word, under a mask.
struct OptionHead {
    uint32_t value;
    uint32_t mask;
    bool operator==(const OptionHead&) const = default;
};

/// A frame, with the offsets of its headers and its metadata.
struct Packet {
    /// The offsets in `metadata` of kMeta, kParsed, kChecksums and kRandom.
    static constexpr uint8_t kMetadataOffsets[] = {0, 44, 60, 64};
    alignas(4) static constexpr uint8_t kAbsent[128] = {};

    bool has(HeaderId header) const { return (present & bit_of(header)) != 0; }
    /// An absent header reads as zeros.
    const uint8_t* bytes(HeaderId header) const {
        if (header >= kMeta) return metadata + kMetadataOffsets[header - kMeta];
        return has(header) ? data + at[header] : kAbsent;
    }
    uint8_t* metadata_bytes(HeaderId header) { return metadata + kMetadataOffsets[header - kMeta]; }

    Bits read(Slice slice) const {
        Bits value = 0;
        slice.for_each_word([&](uint32_t offset, uint32_t mask, uint32_t shift, uint32_t place) {
            value |= Bits{(load32(bytes(slice.header) + offset) & mask) >> shift} << place;
        });
        return value;
    }

    /// Finds the headers of a frame of kEthLength to kMaxFrame bytes. Returns whether it is well formed.
    bool parse();
    /// Computes kChecksums, unless that was done since the last parse.
    void verify_checksums();
    /// Looks for each of `heads`, and marks those found as the headers kOption0 and up.
    void find_options(std::span<const OptionHead> heads);

    const uint8_t* data = nullptr;
    uint32_t length = 0;
    /// The offset of the tunnel's payload, or 0.
    uint16_t payload = 0;
    uint64_t present = 0;
    /// For each layer: where the IP header begins, where its payload begins, and where that ends.
    struct {
        uint16_t ip, transport, end;
    } layers[2]{};
    /// For IPv6, the address in the pseudo-header, which lies in the routing header if that has segments left.
    uint16_t final_destinations[2]{};
    uint16_t at[kMeta]{};
    alignas(4) uint8_t metadata[68]{};
    /// Room for kHeadroom + kMaxFrame bytes, into which the frame is copied when it is first changed.
    uint8_t* buffer = nullptr;
    bool in_buffer = false;
};

/// The ones' complement sum of a layer's TCP or UDP segment and its pseudo-header.
uint16_t transport_sum(const Packet& packet, int layer);

}  // namespace softdpu::flow
