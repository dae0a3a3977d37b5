// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/crypto/envelope.hpp"

#include <numeric>

#include "libs/flow/crypto/cipher.hpp"
#include "libs/flow/table/card_hash.hpp"

namespace softdpu::flow {
namespace {

using EnvelopeKind = Envelope::Kind;

/// The offsets of the byte that names an IP packet's payload, and of that payload.
struct IpPayload {
    uint32_t protocol;
    uint32_t start;
};

IpPayload find_ip_payload(const Packet& packet) {
    const auto [ip, transport, end] = packet.layers[0];
    if (packet.has(kIp4)) return {ip + 9U, ip + (packet.data[ip] & 15U) * 4};
    IpPayload found{ip + 6U, ip + size_of(kIp6)};
    // The parser has checked these, and a fragment never gets here.
    while (found.start < transport && is_ip6_extension(packet.data[found.protocol]))
        found = {found.start, found.start + 8 + packet.data[found.start + 1] * 8U};
    return found;
}

uint16_t entropy_of(const Packet& packet) {
    EntropyInput flow{};
    const bool is_ip4 = packet.has(kIp4);
    const size_t size = is_ip4 ? 4 : 16;
    const uint8_t* ip = packet.data + packet.layers[0].ip;
    const uint8_t* source = ip + (is_ip4 ? 12 : 8);
    std::memcpy(std::end(flow.source) - size, source, size);
    std::memcpy(std::end(flow.destination) - size, source + size, size);
    flow.protocol = ip[is_ip4 ? 9 : 6];
    std::memcpy(flow.source_port, packet.bytes(kPorts), 2);
    std::memcpy(flow.destination_port, packet.bytes(kPorts) + 2, 2);
    return entropy_of(flow);
}

/// Ends the frame at `end`, and makes its IP header and any UDP header say so.
EditResult close_frame(Packet& packet, uint8_t* frame, uint32_t ip, uint32_t udp, uint32_t end) {
    packet.data = frame;
    packet.length = end;
    packet.present = 0;
    if (ip != 0) set_ip_length(frame + ip, end - ip);
    if (udp != 0) store16(frame + udp + 4, end - udp);
    if (udp != 0 && load16(frame + udp + 6) != 0) packet.parse(), renew_udp_checksum(packet);
    return EditResult::kDone;
}

/// Replaces the bytes from `kept` to `begin` by `header`, and leaves room behind the IP packet. Returns
/// the new start of the frame.
uint8_t* open_frame(Packet& packet, uint32_t kept, uint32_t begin, const EncapHeader& header) {
    // Only the packet's own buffer has room behind the frame.
    auto* old = static_cast<uint8_t*>(std::memmove(packet.buffer + kHeadroom, packet.data, packet.layers[0].end));
    uint8_t* frame = old + begin - header.size - kept;
    std::memmove(frame, old, kept);
    std::memcpy(frame + kept, header.bytes, header.size);
    packet.room = static_cast<uint16_t>(std::min<ptrdiff_t>(frame - packet.buffer, kHeadroom) + 1);
    return frame;
}

/// Takes the bytes from `kept` to `begin` out, and returns the new start of the frame.
uint8_t* cut_frame(Packet& packet, uint32_t kept, uint32_t begin) {
    uint8_t* old = make_writable(packet);
    return static_cast<uint8_t*>(std::memmove(old + begin - kept, old, kept));
}

EditResult change_marker(Packet& packet, const EncapHeader& marker, bool adds) {
    const auto [ip, udp, end] = packet.layers[0];
    const uint32_t at = udp + size_of(kUdp);
    if (!has_whole(packet, kUdp) || (!adds && at + marker.size > end)) return EditResult::kMissingHeader;
    if (!adds) return close_frame(packet, cut_frame(packet, at, at + marker.size), ip, udp, end - marker.size);
    if (end + marker.size > kMaxFrame) return EditResult::kTooBig;
    return close_frame(packet, open_frame(packet, at, at, marker), ip, udp, end + marker.size);
}

}  // namespace

EditResult wrap(Packet& packet, const Envelope& envelope, const EncapHeader& header) {
    if (envelope.kind == EnvelopeKind::kMarker) return change_marker(packet, header, true);
    const auto [ip, transport, end] = packet.layers[0];
    if (end == 0 || (!envelope.is_tunnel && packet.bytes(kParsed)[kFragmented] != 0)) return EditResult::kMissingHeader;
    const bool is_esp = envelope.kind == EnvelopeKind::kEsp;
    const IpPayload payload = envelope.is_tunnel ? IpPayload{0, ip} : find_ip_payload(packet);
    const uint8_t version = packet.has(kIp4) ? kProtocolIp4 : kProtocolIp6;
    const uint8_t next = envelope.is_tunnel ? version : packet.data[payload.protocol];
    const uint32_t kept = envelope.is_tunnel ? 0 : payload.start;
    const uint32_t trailer = kept + header.size + end - payload.start;
    const uint32_t padding = (2 - (end - payload.start)) % 4;
    const uint32_t length = trailer + (is_esp ? padding + 2 : 0) + envelope.icv_size;
    if (std::max<uint32_t>(length, end + length - trailer) > kMaxFrame) return EditResult::kTooBig;
    const uint32_t udp = envelope.is_tunnel ? header.udp : envelope.has_udp ? kept : 0;
    const uint16_t entropy = is_esp ? 0 : entropy_of(packet);

    uint8_t* frame = open_frame(packet, kept, payload.start, header);
    std::memset(frame + length - envelope.icv_size, 0, envelope.icv_size);
    packet.metadata_bytes(kParsed)[kIcvSize] = envelope.icv_size;
    if (is_esp) {
        std::iota(frame + trailer, frame + trailer + padding, uint8_t{1});
        store16(frame + trailer + padding, padding << 8 | next);
    } else {
        frame[udp + size_of(kUdp)] = next;
        if (load16(frame + udp) == 0) store16(frame + udp, entropy);
    }
    if (!envelope.is_tunnel) frame[payload.protocol] = udp != 0 ? kProtocolUdp : kProtocolEsp;
    return close_frame(packet, frame, envelope.is_tunnel ? header.ip : ip, udp, length);
}

EditResult unwrap(Packet& packet, const Envelope& envelope, const EncapHeader& header) {
    if (envelope.kind == EnvelopeKind::kMarker) return change_marker(packet, header, false);
    uint8_t* parsed = packet.metadata_bytes(kParsed);
    if ((parsed[kIpsecSyndrome] | parsed[kReplaySyndrome] | parsed[kPspSyndrome]) != 0)
        return EditResult::kNotAuthentic;
    if (has_other_icv(packet, envelope.icv_size)) return EditResult::kOtherIcvSize;
    parsed[kIcvSize] = 0;
    const bool is_esp = envelope.kind == EnvelopeKind::kEsp;
    if (!has_whole(packet, is_esp ? kEsp : kPsp)) return EditResult::kMissingHeader;
    const uint32_t begin = is_esp ? packet.at[kEsp] + kEspLength : packet.at[kPsp] + psp_length(packet.bytes(kPsp));
    uint32_t end = packet.layers[0].end;
    if (begin + (is_esp ? 2 : 0) + envelope.icv_size > end) return EditResult::kMissingHeader;
    end -= envelope.icv_size;
    const uint8_t next = is_esp ? packet.data[end - 1] : packet.bytes(kPsp)[0];
    const uint32_t trailer = is_esp ? packet.data[end - 2] + 2U : 0;
    constexpr uint8_t kDummy = 59;
    if (begin + trailer > end || next == kDummy) return EditResult::kMissingHeader;
    end -= trailer;

    if (!envelope.is_tunnel) {
        const IpPayload payload = find_ip_payload(packet);
        uint8_t* frame = cut_frame(packet, payload.start, begin);
        frame[payload.protocol] = next;
        return close_frame(packet, frame, packet.layers[0].ip, 0, payload.start + end - begin);
    }
    if (next != kProtocolIp4 && next != kProtocolIp6) return EditResult::kMissingHeader;
    uint8_t* frame = make_writable(packet) + begin - header.size;
    std::memcpy(frame, header.bytes, header.size);
    if (header.type != 0) store16(frame + header.type, next == kProtocolIp4 ? kTypeIp4 : kTypeIp6);
    return close_frame(packet, frame, 0, 0, header.size + end - begin);
}

}  // namespace softdpu::flow
