// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/packet/edit.hpp"

#include <array>

namespace softdpu::flow {
namespace {

/// Trims the frame to [begin, end) and prepends `room` bytes. Returns the new start, or null if the size is illegal.
uint8_t* reshape(Packet& packet, uint32_t begin, uint32_t end, uint32_t room) {
    const uint32_t kept = end - begin;
    if (kept + room > kMaxFrame || kept + room < kEthLength) return nullptr;
    auto* kept_at = const_cast<uint8_t*>(packet.data) + begin;
    if (packet.room != 0 && packet.room + begin > room) {
        packet.room = static_cast<uint16_t>(std::min<uint32_t>(packet.room + begin - room, kHeadroom));
    } else {
        kept_at = static_cast<uint8_t*>(std::memmove(packet.buffer + kHeadroom + room, kept_at, kept));
        packet.room = kHeadroom + 1;
    }
    packet.data = kept_at - room;
    packet.length = kept + room;
    return kept_at - room;
}

uint32_t traffic_class(const Packet& packet) {
    return packet.has(kIp4) ? packet.bytes(kIp4)[1] : (load16(packet.bytes(kIp6)) >> 4) & 0xFFU;
}

EditResult moved(Packet& packet) {
    packet.present = 0;
    return EditResult::kDone;
}

}  // namespace

void set_ip_length(uint8_t* ip, uint32_t length) {
    if (ip[0] >> 4 != 4) return store16(ip + 4, length - size_of(kIp6));
    store16(ip + 2, length);
    store16(ip + 10, 0);
    store16(ip + 10, ~internet_sum(ip, size_t{4} * (ip[0] & 15U)));
}

EditResult push_vlan(Packet& packet, uint32_t tag) {
    uint8_t* frame = reshape(packet, 0, packet.length, 4);
    if (frame == nullptr) return EditResult::kTooBig;
    std::memmove(frame, frame + 4, size_of(kEth));
    store32(frame + size_of(kEth), tag);
    return moved(packet);
}

void pop_vlan(Packet& packet) {
    if (!packet.has(kVlan0)) return;
    uint8_t* frame = make_writable(packet);
    std::memmove(frame + 4, frame, size_of(kEth));
    reshape(packet, 4, packet.length, 0);
    moved(packet);
}

EditResult encap(Packet& packet, const EncapHeader& outer) {
    const auto [ip_at, transport, end] = packet.layers[0];
    if (!outer.is_l2 && end == 0) return EditResult::kMissingHeader;
    const bool holds_ip4 = packet.has(kIp4);
    const uint32_t congestion = traffic_class(packet) & 3;
    const uint32_t room = outer.size;
    uint8_t* frame = outer.is_l2 ? reshape(packet, 0, packet.length, room) : reshape(packet, ip_at, end, room);
    if (frame == nullptr) return EditResult::kTooBig;
    std::memcpy(frame, outer.bytes, outer.size);
    if (outer.protocol != 0) frame[outer.protocol] = holds_ip4 ? kProtocolIp4 : kProtocolIp6;
    if (outer.type != 0) store16(frame + outer.type, holds_ip4 ? kTypeIp4 : kTypeIp6);
    if (outer.gpe_protocol != 0) frame[outer.gpe_protocol] = holds_ip4 ? kGpeIp4 : kGpeIp6;
    if (outer.udp != 0) store16(frame + outer.udp + 4, packet.length - outer.udp);
    if (outer.gtp != 0) store16(frame + outer.gtp + 2, packet.length - outer.gtp - size_of(kGtp));
    // The outer header copies the inner ECN bits, as in RFC 6040.
    uint8_t* ip = frame + outer.ip;
    ip[1] = static_cast<uint8_t>(ip[0] >> 4 == 4 ? (ip[1] & ~3U) | congestion : (ip[1] & ~0x30U) | congestion << 4);
    set_ip_length(ip, packet.length - outer.ip);
    return moved(packet);
}

EditResult decap(Packet& packet, const EncapHeader& outer) {
    if (packet.payload == 0) return EditResult::kMissingHeader;
    const bool skips_ethernet = !outer.is_l2 && packet.has(in_layer(kEthType, 1));
    const uint32_t begin = skips_ethernet ? packet.at[in_layer(kEthType, 1)] + size_of(kEthType) : packet.payload;
    const bool holds_ip6 = packet.has(in_layer(kIp6, 1));
    const bool holds_ip = holds_ip6 || packet.has(in_layer(kIp4, 1));
    // MPLS does not name its payload's type, so the rule's is_l2 is trusted.
    const bool holds_frame = packet.has(in_layer(kEthType, 1)) || packet.has(kMpls0);
    if (outer.is_l2 ? !holds_frame : outer.type != 0 && !holds_ip) return EditResult::kMissingHeader;
    const uint32_t end = packet.layers[0].end;
    uint8_t* frame = reshape(packet, begin, end != 0 ? end : packet.length, outer.size);
    if (frame == nullptr) return EditResult::kMissingHeader;
    std::memcpy(frame, outer.bytes, outer.size);
    if (outer.type != 0) store16(frame + outer.type, holds_ip6 ? kTypeIp6 : kTypeIp4);
    return moved(packet);
}

EditResult translate_nat64(Packet& packet, bool from_ip4) {
    const uint8_t* parsed = packet.bytes(kParsed);
    const bool is_tcp = packet.has(kTcp);
    if (!packet.has(from_ip4 ? kIp4 : kIp6) || parsed[kL4Ok] == 0 || parsed[kFragmented] != 0 ||
        !(is_tcp || packet.has(kUdp)) || packet.layers[0].ip != packet.at[kEthType] + size_of(kEthType)) {
        return EditResult::kMissingHeader;
    }
    const auto [ip_at, transport, end] = packet.layers[0];
    const uint8_t* old = packet.data + ip_at;
    const uint32_t length = end - transport;
    const uint8_t protocol = is_tcp ? kProtocolTcp : kProtocolUdp;
    std::array<uint8_t, 128> head{};
    std::memcpy(head.data(), packet.data, ip_at);
    store16(&head[ip_at - 2], from_ip4 ? kTypeIp6 : kTypeIp4);
    uint8_t* ip = &head[ip_at];
    if (from_ip4) {
        constexpr uint32_t kWellKnownPrefix = 0x0064FF9B;
        store32(ip, 6U << 28 | traffic_class(packet) << 20);
        store32(ip + 4, length << 16 | protocol << 8U | old[8]);
        for (ptrdiff_t i = 0; i < 2; ++i) {
            store32(ip + 8 + 16 * i, kWellKnownPrefix);
            std::memcpy(ip + 20 + 16 * i, old + 12 + 4 * i, 4);
        }
    } else {
        store32(ip, 0x45U << 24 | traffic_class(packet) << 16);
        ip[8] = old[7];
        ip[9] = protocol;
        for (ptrdiff_t i = 0; i < 2; ++i) std::memcpy(ip + 12 + 4 * i, old + 20 + 16 * i, 4);
        set_ip_length(ip, length + size_of(kIp4));
    }
    const uint32_t before = from_ip4 ? internet_sum(old + 12, 8) : internet_sum(old + 8, 32);
    const uint32_t after = from_ip4 ? internet_sum(ip + 8, 32) : internet_sum(ip + 12, 8);
    const uint32_t room = ip_at + size_of(from_ip4 ? kIp6 : kIp4);
    uint8_t* frame = reshape(packet, transport, end, room);
    if (frame == nullptr) return EditResult::kTooBig;
    std::memcpy(frame, head.data(), room);
    packet.parse();
    uint8_t* sum = frame + room + (is_tcp ? 16 : 6);
    if (is_tcp || load16(sum) != 0) {
        add_to_checksum(sum, uint64_t{~htobe32(before)} + htobe32(after));
    } else if (from_ip4) {
        store16(sum, ~transport_sum(packet, 0));  // IPv6 requires a UDP checksum.
    } else {
        return EditResult::kDone;
    }
    if (!is_tcp && load16(sum) == 0) store16(sum, 0xFFFF);
    return EditResult::kDone;
}

}  // namespace softdpu::flow
