// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/offload.hpp"

#include <net/ethernet.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

#include "runtime/netdev/checksum.hpp"

namespace softdpu::netdev {
namespace {

constexpr uint32_t kIp4HeaderSize = 20;
constexpr uint32_t kIp6HeaderSize = 40;
constexpr uint32_t kUdpHeaderSize = 8;
constexpr uint8_t kGreHasChecksum = 0x80;

/// Finds the IP packet in what starts at `at` and has the EtherType `type`.
std::optional<Layers> find_layers_of_type(std::span<const uint8_t> frame, size_t at, uint16_t type) {
    if (type == ETH_P_TEB) {
        at += ETH_HLEN;
        if (at > frame.size()) return {};
        type = load16(&frame[at - 2]);
    }
    for (; (type == ETH_P_8021Q || type == ETH_P_8021AD) && at + 4 <= frame.size(); at += 4)
        type = load16(&frame[at + 2]);
    if (type != ETH_P_IP && type != ETH_P_IPV6) return {};
    const std::optional<Layers> layers = find_layers_at(frame, at);
    return layers && layers->is_ip4 == (type == ETH_P_IP) ? layers : std::nullopt;
}

/// Stops at a header that is cut short, and behind that of a fragment.
void skip_extension_headers(std::span<const uint8_t> frame, Layers& layers) {
    constexpr uint8_t kSegmentRouting = 4;
    while (!layers.is_fragment && layers.l4 + 8 <= frame.size()) {
        const uint8_t kind = layers.protocol;
        if (kind != IPPROTO_HOPOPTS && kind != IPPROTO_DSTOPTS && kind != IPPROTO_ROUTING && kind != IPPROTO_FRAGMENT)
            return;
        const uint8_t* header = &frame[layers.l4];
        const uint32_t size = kind == IPPROTO_FRAGMENT ? 8 : (header[1] + 1U) * 8;
        if (layers.l4 + size > frame.size()) return;
        // While hops are left, the final destination is the last address of the route, or the first of a segment list.
        if (kind == IPPROTO_ROUTING && header[3] != 0 && size >= 24)
            layers.destination = layers.l4 + (header[2] == kSegmentRouting ? 8 : size - 16);
        layers.is_fragment = kind == IPPROTO_FRAGMENT;
        layers.protocol = header[0];
        layers.l4 += size;
    }
}

/// Returns 0 for another protocol, and for a header that is not whole.
uint32_t transport_header_size(std::span<const uint8_t> rest, uint8_t protocol) {
    uint32_t size = protocol == IPPROTO_UDP ? kUdpHeaderSize : protocol == IPPROTO_SCTP ? 12 : 0;
    if (protocol == IPPROTO_TCP && rest.size() >= 20 && rest[12] >> 4 >= 5) size = (rest[12] >> 4) * 4;
    return size <= rest.size() ? size : 0;
}

uint16_t l4_sum(std::span<const uint8_t> frame, const Layers& layers) {
    return internet_sum(&frame[layers.l4], layers.end - layers.l4, pseudo_header_sum(frame, layers));
}

/// Makes the IP header, and a UDP header behind it, describe segment `index`.
void fit_to_segment(std::span<uint8_t> segment, Layers& layers, uint32_t index) {
    layers.end = static_cast<uint32_t>(segment.size());
    uint8_t* ip = &segment[layers.l3];
    if (layers.is_ip4) {
        store16(ip + 2, layers.end - layers.l3);
        store16(ip + 4, load16(ip + 4) + index);
        set_ip_checksum(segment, layers);
    } else {
        store16(ip + 4, layers.end - layers.l3 - kIp6HeaderSize);
    }
    if (layers.protocol == IPPROTO_UDP && layers.has_transport())
        store16(&segment[layers.l4 + 4], layers.end - layers.l4);
}

/// A tunnel that has no checksum gets none.
void renew_tunnel_checksum(std::span<uint8_t> segment, const Layers& outer) {
    uint8_t* header = segment.data() + outer.l4;
    if (outer.protocol == IPPROTO_UDP && outer.has_transport() && load16(header + 6) != 0)
        set_l4_checksum(segment, outer);
    if (outer.protocol == IPPROTO_GRE && outer.l4 + 8 <= outer.end && (header[0] & kGreHasChecksum) != 0) {
        store16(header + 4, 0);
        store16(header + 4, ~internet_sum(header, outer.end - outer.l4));
    }
}

}  // namespace

uint16_t Layers::checksum_offset() const { return protocol == IPPROTO_TCP ? 16 : protocol == IPPROTO_UDP ? 6 : 8; }

std::optional<Layers> find_layers(std::span<const uint8_t> frame) { return find_layers_of_type(frame, 0, ETH_P_TEB); }

std::optional<Layers> find_layers_at(std::span<const uint8_t> frame, size_t l3) {
    if (l3 + kIp4HeaderSize > frame.size()) return {};
    const uint8_t* ip = &frame[l3];
    Layers layers{.l3 = static_cast<uint32_t>(l3), .is_ip4 = ip[0] >> 4 == 4};
    layers.l4 = layers.l3 + (layers.is_ip4 ? (ip[0] & 15U) * 4 : kIp6HeaderSize);
    if ((!layers.is_ip4 && ip[0] >> 4 != 6) || layers.l4 < l3 + kIp4HeaderSize || layers.l4 > frame.size()) return {};
    layers.protocol = ip[layers.is_ip4 ? 9 : 6];
    layers.destination = layers.l3 + (layers.is_ip4 ? 16 : 24);
    layers.is_fragment = layers.is_ip4 && (load16(ip + 6) & 0x3fff) != 0;
    if (!layers.is_ip4) skip_extension_headers(frame, layers);
    layers.payload =
        layers.l4 + (layers.is_fragment ? 0 : transport_header_size(frame.subspan(layers.l4), layers.protocol));

    const uint32_t stated = load16(ip + (layers.is_ip4 ? 2 : 4));
    layers.end = layers.l3 + stated + (layers.is_ip4 ? 0 : kIp6HeaderSize);
    layers.has_bad_length = stated != 0 && (layers.end < layers.payload || layers.end > frame.size());
    if (stated == 0 || layers.has_bad_length) layers.end = static_cast<uint32_t>(frame.size());
    return layers;
}

std::optional<Layers> find_inner_layers(std::span<const uint8_t> frame, const Layers& outer) {
    constexpr uint16_t kVxlanPort = 4789;
    constexpr uint16_t kLinuxVxlanPort = 8472;
    constexpr uint16_t kVxlanGpePort = 4790;
    constexpr uint16_t kGenevePort = 6081;
    constexpr uint8_t kGpeEthernet = 3;
    if (outer.is_fragment || outer.payload + 8 > frame.size()) return {};
    const uint8_t* tunnel = &frame[outer.payload];
    if (outer.protocol == IPPROTO_IPIP || outer.protocol == IPPROTO_IPV6) return find_layers_at(frame, outer.l4);
    if (outer.protocol == IPPROTO_GRE) {
        const size_t options = __builtin_popcount(tunnel[0] & 0xb0U);  // Checksum, key and sequence number.
        return find_layers_of_type(frame, outer.l4 + 4 + 4 * options, load16(tunnel + 2));
    }
    if (outer.protocol != IPPROTO_UDP || !outer.has_transport()) return {};
    const uint16_t port = load16(&frame[outer.l4 + 2]);
    const size_t inner = outer.payload + 8;
    if (port == kGenevePort)
        return find_layers_of_type(frame, inner + size_t{4} * (tunnel[0] & 63U), load16(tunnel + 2));
    if (port == kVxlanGpePort && tunnel[3] != kGpeEthernet) return find_layers_at(frame, inner);
    const bool is_vxlan = port == kVxlanPort || port == kLinuxVxlanPort || port == kVxlanGpePort;
    return is_vxlan ? find_layers_of_type(frame, inner, ETH_P_TEB) : std::nullopt;
}

uint16_t pseudo_header_sum(std::span<const uint8_t> frame, const Layers& layers) {
    const size_t size = layers.is_ip4 ? 4 : 16;
    const uint64_t rest = uint64_t{layers.end} - layers.l4 + layers.protocol;
    return internet_sum(&frame[layers.destination], size,
                        internet_sum(&frame[layers.l3 + (layers.is_ip4 ? 12 : 8)], size, rest));
}

void set_ip_checksum(std::span<uint8_t> frame, const Layers& layers) {
    if (!layers.is_ip4) return;
    uint8_t* ip = &frame[layers.l3];
    store16(ip + 10, 0);
    store16(ip + 10, ~internet_sum(ip, layers.l4 - layers.l3));
}

void set_l4_checksum(std::span<uint8_t> frame, const Layers& layers) {
    if (!layers.has_transport()) return;
    uint8_t* field = &frame[layers.l4 + layers.checksum_offset()];
    if (layers.protocol == IPPROTO_SCTP) {
        store32(field, 0);
        return store32(field, __builtin_bswap32(crc32c(&frame[layers.l4], layers.end - layers.l4)));
    }
    store16(field, 0);
    const auto checksum = static_cast<uint16_t>(~l4_sum(frame, layers));
    store16(field, checksum == 0 && layers.protocol == IPPROTO_UDP ? 0xffff : checksum);
}

ChecksumState verify_ip_checksum(std::span<const uint8_t> frame, const Layers& layers) {
    if (!layers.is_ip4) return ChecksumState::kNone;
    return internet_sum(&frame[layers.l3], layers.l4 - layers.l3) == 0xffff ? ChecksumState::kGood
                                                                            : ChecksumState::kBad;
}

ChecksumState verify_l4_checksum(std::span<const uint8_t> frame, const Layers& layers) {
    if (!layers.has_transport() || layers.protocol == IPPROTO_SCTP) return ChecksumState::kNone;
    if (layers.protocol == IPPROTO_UDP && load16(&frame[layers.l4 + 6]) == 0)
        return layers.is_ip4 ? ChecksumState::kNone : ChecksumState::kBad;
    return !layers.has_bad_length && l4_sum(frame, layers) == 0xffff ? ChecksumState::kGood : ChecksumState::kBad;
}

uint32_t Segmenter::count() const {
    return static_cast<uint32_t>(
        std::max<size_t>((frame_.size() - layers_.payload + segment_size_ - 1) / segment_size_, 1));
}

uint32_t Segmenter::length(uint32_t index) const {
    const size_t left = frame_.size() - layers_.payload - size_t{index} * segment_size_;
    return layers_.payload + static_cast<uint32_t>(std::min<size_t>(segment_size_, left));
}

uint32_t Segmenter::write(uint32_t index, uint8_t* to) const {
    constexpr uint8_t kFinAndPush = 0x09;
    constexpr uint8_t kWindowReduced = 0x80;
    const std::span segment(to, length(index));
    const uint32_t offset = index * segment_size_;
    std::memcpy(to, frame_.data(), layers_.payload);
    std::memcpy(to + layers_.payload, frame_.data() + layers_.payload + offset, segment.size() - layers_.payload);

    Layers layers = layers_;
    fit_to_segment(segment, layers, index);
    if (layers.protocol == IPPROTO_TCP) {
        uint8_t* tcp = to + layers.l4;
        store32(tcp + 4, load32(tcp + 4) + offset);
        if (offset + segment.size() < frame_.size()) tcp[13] &= static_cast<uint8_t>(~kFinAndPush);
        if (index != 0) tcp[13] &= static_cast<uint8_t>(~kWindowReduced);
    }
    set_l4_checksum(segment, layers);
    if (std::optional<Layers> outer = outer_) {
        fit_to_segment(segment, *outer, index);
        renew_tunnel_checksum(segment, *outer);
    }
    return layers.end;
}

}  // namespace softdpu::netdev
