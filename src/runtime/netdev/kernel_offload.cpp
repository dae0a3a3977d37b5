// SPDX-License-Identifier: Apache-2.0
// Does the work that the kernel leaves to a network card, so that the pipes see frames as they would be on a cable.
#include <net/ethernet.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "runtime/netdev/checksum.hpp"
#include "runtime/netdev/netdev.hpp"

namespace softdpu::netdev {
namespace {

constexpr size_t kMacAddressesSize = size_t{2} * ETH_ALEN;
constexpr size_t kVlanTagSize = 4;

uint16_t checksum(std::span<const uint8_t> bytes) {
    return static_cast<uint16_t>(~internet_sum(bytes.data(), bytes.size()));
}

/// The checksum field already holds the sum of the pseudo-header.
void finish_checksum(std::span<uint8_t> frame, const VirtioHeader& header) {
    const size_t field = size_t{header.checksum_start} + header.checksum_offset;
    if ((header.flags & VirtioHeader::kNeedsChecksum) == 0 || field + 2 > frame.size()) return;
    const uint16_t sum = checksum(frame.subspan(header.checksum_start));
    store16(&frame[field], sum != 0 ? sum : 0xffff);
}

void add_tagged(std::span<const uint8_t> frame, StrippedVlan vlan, FrameReceiver& receiver) {
    if (vlan.type == 0 || frame.size() < kMacAddressesSize || frame.size() > kMaxFrame) return receiver.add(frame);
    uint8_t tagged[kMaxFrame + kVlanTagSize];
    std::memcpy(tagged, frame.data(), kMacAddressesSize);
    store16(tagged + kMacAddressesSize, vlan.type);
    store16(tagged + kMacAddressesSize + 2, vlan.control);
    std::memcpy(tagged + kMacAddressesSize + kVlanTagSize, frame.data() + kMacAddressesSize,
                frame.size() - kMacAddressesSize);
    receiver.add({tagged, frame.size() + kVlanTagSize});
}

struct SegmentLayout {
    bool ip4, tcp;
    size_t l3, l4, payload;
};

/// Returns nothing unless TCP or UDP directly follows the first IP header.
std::optional<SegmentLayout> find_segment_layout(std::span<const uint8_t> frame) {
    size_t at = kMacAddressesSize;
    while (at + 2 <= frame.size() && (load16(&frame[at]) == ETH_P_8021Q || load16(&frame[at]) == ETH_P_8021AD))
        at += kVlanTagSize;
    const size_t l3 = at + 2;
    if (l3 + 20 > frame.size()) return {};
    const bool ip4 = load16(&frame[at]) == ETH_P_IP;
    if (!ip4 && load16(&frame[at]) != ETH_P_IPV6) return {};
    const size_t l4 = l3 + (ip4 ? (frame[l3] & 15U) * 4 : 40);
    const uint8_t protocol = frame[l3 + (ip4 ? 9 : 6)];
    const bool tcp = protocol == IPPROTO_TCP;
    const size_t least = tcp ? 20 : 8;
    if ((!tcp && protocol != IPPROTO_UDP) || l4 < l3 + 20 || l4 + least > frame.size()) return {};
    const size_t payload = l4 + (tcp ? size_t{frame[l4 + 12]} / 16 * 4 : 8);
    if (payload < l4 + least || payload > frame.size()) return {};
    return SegmentLayout{ip4, tcp, l3, l4, payload};
}

uint16_t pseudo_sum(const uint8_t* ip, const SegmentLayout& layers, size_t l4_length) {
    const uint64_t rest = l4_length + (layers.tcp ? IPPROTO_TCP : IPPROTO_UDP);
    return layers.ip4 ? internet_sum(ip + 12, 8, rest) : internet_sum(ip + 8, 32, rest);
}

/// Fixes the copied headers of segment `index`, whose payload starts at `offset` in the original payload.
void fix_headers(std::span<uint8_t> segment, const SegmentLayout& layers, uint32_t index, uint32_t offset, bool last) {
    constexpr uint8_t kFinAndPush = 0x09;
    constexpr uint8_t kWindowReduced = 0x80;
    uint8_t* ip = &segment[layers.l3];
    uint8_t* l4 = &segment[layers.l4];
    const auto l4_length = static_cast<uint32_t>(segment.size() - layers.l4);
    if (layers.ip4) {
        store16(ip + 2, static_cast<uint32_t>(segment.size() - layers.l3));
        store16(ip + 4, load16(ip + 4) + index);
        store16(ip + 10, 0);
        store16(ip + 10, checksum({ip, l4}));
    } else {
        store16(ip + 4, l4_length);
    }
    if (layers.tcp) {
        store32(l4 + 4, load32(l4 + 4) + offset);
        if (!last) l4[13] &= static_cast<uint8_t>(~kFinAndPush);
        if (index != 0) l4[13] &= static_cast<uint8_t>(~kWindowReduced);
    } else {
        store16(l4 + 4, l4_length);
    }
    store16(l4 + (layers.tcp ? 16 : 6), pseudo_sum(ip, layers, l4_length));
}

}  // namespace

void finish_offloads(std::span<uint8_t> frame, const VirtioHeader& header, StrippedVlan vlan, FrameReceiver& receiver) {
    const bool partial = (header.flags & VirtioHeader::kNeedsChecksum) != 0;
    const auto layers =
        header.segmentation != 0 && header.segment_size != 0 ? find_segment_layout(frame) : std::nullopt;
    // A checksum that starts further in is that of a tunnel's inner packet.
    if (!layers || layers->payload == frame.size() || (partial && header.checksum_start != layers->l4) ||
        layers->payload + header.segment_size > kMaxFrame) {
        finish_checksum(frame, header);
        return add_tagged(frame, vlan, receiver);
    }
    const VirtioHeader each{.flags = VirtioHeader::kNeedsChecksum,
                            .checksum_start = static_cast<uint16_t>(layers->l4),
                            .checksum_offset = static_cast<uint16_t>(layers->tcp ? 16 : 6)};
    const auto payload = frame.subspan(layers->payload);
    uint8_t bytes[kMaxFrame];
    for (uint32_t index = 0, offset = 0; offset < payload.size(); ++index, offset += header.segment_size) {
        const size_t length = std::min<size_t>(header.segment_size, payload.size() - offset);
        const std::span segment(bytes, layers->payload + length);
        std::memcpy(bytes, frame.data(), layers->payload);
        std::memcpy(bytes + layers->payload, &payload[offset], length);
        fix_headers(segment, *layers, index, offset, offset + length == payload.size());
        finish_checksum(segment, each);
        add_tagged(segment, vlan, receiver);
    }
}

// A checksum that was left to the card holds the sum of the pseudo-header. So does that of segments that the kernel has
// coalesced, which tells them from a jumbo frame. Some senders leave the IP length 0 instead.
void finish_captured_offloads(std::span<uint8_t> frame, FrameReceiver& receiver) {
    const std::optional<SegmentLayout> layers = find_segment_layout(frame);
    if (!layers) return receiver.add(frame);
    const uint8_t* ip = &frame[layers->l3];
    const bool is_fragment = layers->ip4 && (load16(ip + 6) & 0x3fff) != 0;
    const size_t stated = load16(ip + (layers->ip4 ? 2 : 4));
    const size_t end = stated == 0 ? frame.size() : stated + (layers->ip4 ? layers->l3 : layers->l4);
    if (is_fragment || end > frame.size() || end < layers->payload) return receiver.add(frame);

    VirtioHeader header{.flags = VirtioHeader::kNeedsChecksum,
                        .checksum_start = static_cast<uint16_t>(layers->l4),
                        .checksum_offset = static_cast<uint16_t>(layers->tcp ? 16 : 6)};
    const bool is_unfinished =
        load16(&frame[layers->l4 + header.checksum_offset]) == pseudo_sum(ip, *layers, end - layers->l4);
    if (layers->tcp && end - layers->l3 > ETH_DATA_LEN && (is_unfinished || stated == 0 || end > kMaxFrame)) {
        header.segmentation = 1;
        header.segment_size = static_cast<uint16_t>(ETH_DATA_LEN - (layers->payload - layers->l3));
        return finish_offloads(frame.first(end), header, {}, receiver);
    }
    if (is_unfinished) finish_checksum(frame.first(end), header);
    receiver.add(frame);
}

}  // namespace softdpu::netdev
