// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <span>

#include "libs/flow/packet/header.hpp"
#include "libs/flow/packet/parse_graph.hpp"
#include "runtime/netdev/frame.hpp"

namespace softdpu::flow {

using netdev::kBurst;
using netdev::kMaxFrame;

inline constexpr uint32_t kEthLength = 14;
inline constexpr uint32_t kHeadroom = 256;

/// Identifies a Geneve option by its first word, under a mask.
struct OptionHead {
    uint32_t value;
    uint32_t mask;
    bool operator==(const OptionHead&) const = default;
};

/// A frame, with the offsets of its headers and its metadata.
struct Packet {
    /// The offsets in `metadata` of kMeta and the headers after it.
    static constexpr uint8_t kMetadataOffsets[] = {0, 48, 68, 72, 76, 84};
    alignas(4) static constexpr uint8_t kAbsent[128] = {};

    bool has(HeaderId header) const { return (present & bit_of(header)) != 0; }
    /// An absent header reads as zeros.
    const uint8_t* bytes(HeaderId header) const {
        if (header >= kMeta) return metadata + kMetadataOffsets[header - kMeta];
        return has(header) ? data + at[header] : kAbsent;
    }
    uint8_t* metadata_bytes(HeaderId header) { return metadata + kMetadataOffsets[header - kMeta]; }

    /// `Value` must hold the slice's width.
    template <class Value = Bits>
    Value read(Slice slice) const {
        Value value = 0;
        slice.for_each_word([&](uint32_t offset, uint32_t mask, uint32_t shift, uint32_t place) {
            value |= Value{(load32(bytes(slice.header) + offset) & mask) >> shift} << place;
        });
        return value;
    }

    /// Finds the headers of a frame of kEthLength to 65535 bytes. Returns whether it is well formed.
    [[gnu::always_inline]] bool parse() { return (graph == nullptr && parse_plain<true>()) || parse_rest(); }
    template <bool kIsV4, int kLayer = 0>
    [[gnu::always_inline]] inline bool parse_plain(bool any_port = false);
    /// An edit that moves headers leaves none present, until this parses the frame again.
    void refresh() {
        if (present == 0) parse();
    }
    /// Does what `parse` does for any frame, more slowly.
    bool parse_by_layers();
    /// Computes kChecksums, unless that was done since the last parse.
    void verify_checksums();
    /// Looks for each of `heads`, and marks those found as the headers kOption0 and up.
    void find_options(std::span<const OptionHead> heads);

    const uint8_t* data = nullptr;
    uint32_t length = 0;
    /// The offset of the tunnel's payload, or 0.
    uint16_t payload = 0;
    /// If not 0, the frame may be changed in place, and has one byte less than this in front of it.
    uint16_t room = 0;
    uint64_t present = 0;
    /// The index or the algorithm that the last forward gave for the next pipe.
    uint32_t argument = 0;
    /// For each layer: where the IP header begins, where its payload begins, and where that ends.
    struct {
        uint16_t ip, transport, end;
    } layers[2]{};
    /// For IPv6, the address in the pseudo-header, which lies in the routing header if that has segments left.
    uint16_t final_destinations[2]{};
    const netdev::VirtioHeader* offload = nullptr;
    /// Room for kHeadroom and the frame, into which a frame is copied that cannot be changed in place.
    uint8_t* buffer = nullptr;
    /// Null for the standard one.
    const ParseGraph* graph = nullptr;
    alignas(4) uint8_t metadata[92]{};
    uint16_t at[kMeta]{};

private:
    bool parse_rest();
};

/// Parses the commonest frames: well-formed TCP or UDP, with no tag, option, fragment or further header of the
/// standard graph. Returns false for any other. Traffic mixes TCP and UDP at random, so no branch depends on which it
/// is. The inner layer is the frame in a tunnel that has been parsed. With `any_port`, the caller goes on behind UDP.
template <bool kIsV4, int kLayer>
inline bool Packet::parse_plain(bool any_port) {
    constexpr HeaderId kIp = kIsV4 ? kIp4 : kIp6;
    constexpr uint16_t kL4 = kEthLength + size_of(kIp);
    static constexpr auto kTunnelPorts = [] {
        std::array<uint16_t, 256> ports{1};
        for (const auto& [port, arc] : kUdpArcs) ports[port % 256] = port;
        return ports;
    }();
    const uint16_t start = kLayer == 0 ? 0 : payload;
    const uint32_t size = (kLayer == 0 || layers[0].end == 0 ? length : layers[0].end) - start;
    const uint8_t* const frame = data + start;
    if (size < kL4 + size_of(kTcp)) return false;
    if (kIsV4 ? (load_word(frame + 12) & htobe32(0xFFFFFF00)) != htobe32(kTypeIp4 << 16 | 0x4500) ||
                    (load_word(frame + 20) & htobe32(0x3FFF0000)) != 0
              : (load_word(frame + 12) & htobe32(0xFFFFF000)) != htobe32(kTypeIp6 << 16 | 0x6000)) {
        return false;
    }
    const uint32_t end = kIsV4 ? kEthLength + load16(frame + 16) : kL4 + load16(frame + 18);
    const uint32_t protocol = frame[kIsV4 ? 23 : 20];
    const uint32_t udp = -static_cast<uint32_t>(protocol == kProtocolUdp);
    const uint32_t port = load16(frame + kL4 + 2);
    // The length that the header states beyond its least, which wraps around if it states less.
    const uint32_t stated = ((load16(frame + kL4 + 4) - 8U) & udp) | (((frame[kL4 + 12] >> 4U) * 4U - 20) & ~udp);
    const uint64_t needed = uint64_t{stated} + kL4 + 20 - (12 & udp);
    const uint32_t is_other =
        ((protocol ^ kProtocolTcp) & ~udp) | (udp & uint32_t{!any_port && kTunnelPorts[port % 256] == port});
    if (is_other != 0 || needed > end || end > size) return false;

    static constexpr uint16_t kOffsets[] = {0, 0, 0, 10, kEthLength, kEthLength, kL4, kL4, kL4};
    static_assert(std::size(kOffsets) == kUdp + 1 && kUdp == kTcp + 1);
    static constexpr uint8_t kParsedBytes[2][2 * kPerLayer] = {{0, kIsV4 ? kIsIp4 : kIsIp6, kIsTcp, 0, 1, 1},
                                                               {0, kIsV4 ? kIsIp4 : kIsIp6, kIsUdp, 0, 1, 1}};
    for (size_t i = 0; i < std::size(kOffsets); ++i) at[in_layer(kEth, kLayer) + i] = start + kOffsets[i];
    std::memcpy(metadata_bytes(kParsed) + kLayer * kPerLayer, kParsedBytes[udp & 1], (2 - kLayer) * kPerLayer);
    const uint64_t found =
        (bit_of(kEth) | bit_of(kEthType) | bit_of(kIp) | bit_of(kPorts) | bit_of(kTcp)) + (bit_of(kTcp) & udp);
    present = kLayer == 0 ? found : present | found << kLayerHeaders;
    payload = start;
    layers[1] = {};
    layers[kLayer] = {static_cast<uint16_t>(start + kEthLength), static_cast<uint16_t>(start + kL4),
                      static_cast<uint16_t>(start + end)};
    if (!kIsV4) final_destinations[kLayer] = start + kL4 - 16;
    return true;
}

/// The ones' complement sum of a layer's TCP or UDP segment and its pseudo-header.
uint16_t transport_sum(const Packet& packet, int layer);

}  // namespace softdpu::flow
