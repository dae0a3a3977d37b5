// SPDX-License-Identifier: Apache-2.0
// Rewrites fields of the outer layer, of the tunnel and of the metadata, and keeps valid checksums valid.
#pragma once

#include "libs/flow/packet/packet.hpp"

namespace softdpu::flow {

inline uint8_t* make_writable(Packet& packet) {
    if (packet.room == 0) {
        packet.data = static_cast<uint8_t*>(std::memcpy(packet.buffer + kHeadroom, packet.data, packet.length));
        packet.room = kHeadroom + 1;
    }
    return const_cast<uint8_t*>(packet.data);
}

/// Updates a checksum incrementally, as in RFC 1624. `change` is the sum of the new words and the complements of the
/// old ones, in the wire's byte order. `flip` is 0 for a field that holds a plain sum.
inline void add_to_checksum(uint8_t* field, uint64_t change, uint16_t flip = UINT16_MAX) {
    uint16_t sum = 0;
    std::memcpy(&sum, field, sizeof(sum));
    change += sum ^ flip;
    const auto half = static_cast<uint32_t>((change + (change << 32 | change >> 32)) >> 32);
    sum = static_cast<uint16_t>((half + (half << 16 | half >> 16)) >> 16) ^ flip;
    std::memcpy(field, &sum, sizeof(sum));
}

/// A run of changes to one packet. Its checksums are updated once, when the run is finished.
class Rewrite {
public:
    explicit Rewrite(Packet& packet) : packet_(packet) {}

    /// Does nothing if the packet lacks the header. `value` has no bits outside `mask`; both are in the wire's order.
    [[gnu::always_inline]] void set_word(HeaderId header, uint32_t offset, uint32_t value, uint32_t mask) {
        if (header >= kMeta) {
            uint8_t* word = packet_.metadata_bytes(header) + offset;
            return store_word(word, (load_word(word) & ~mask) | value);
        }
        if (!packet_.has(header)) return;
        uint8_t* word = make_writable(packet_) + packet_.at[header] + offset;
        const uint32_t before = load_word(word);
        const uint32_t after = (before & ~mask) | value;
        store_word(word, after);
        if (header < kIp4 || before == after) return;
        const uint64_t change = uint64_t{~before} + after;
        if (header == kIp4) {
            ip4_ += change;
            if (offset >= 12) addresses_ += change;
        } else if (header >= kSample0) {
            note_sample(static_cast<uint32_t>(word - packet_.data), change);
        } else if (header != kIp6) {
            transport_ += change;
        } else if (offset >= 8 && (offset < 24 || packet_.final_destinations[0] == packet_.at[kIp6] + 24)) {
            addresses_ += change;
        }
    }

    template <class Value>
    void set(Slice slice, Value value, Value mask = ~Value{0}) {
        slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
            const uint32_t changed = own & (static_cast<uint32_t>(mask >> place) << shift);
            set_word(slice.header, offset, htobe32((static_cast<uint32_t>(value >> place) << shift) & changed),
                     htobe32(changed));
        });
    }

    [[gnu::always_inline]] void finish() {
        auto* frame = const_cast<uint8_t*>(packet_.data);
        if (ip4_ != 0) add_to_checksum(frame + packet_.at[kIp4] + 10, ip4_);
        if ((addresses_ | transport_) != 0) finish_transport(frame + packet_.layers[0].transport);
        ip4_ = addresses_ = transport_ = 0;
    }

private:
    /// A custom header may lie anywhere: before the transport, at an odd offset, or in a tunnel.
    [[gnu::cold]] void note_sample(uint32_t at, uint64_t change) {
        // A sum that is shifted by a byte is that of the bytes swapped.
        const auto at_offset = [](uint64_t sum, uint32_t offset) { return sum << offset % 2 * 8; };
        const uint32_t outer = packet_.layers[0].transport;
        if (packet_.layers[0].end != 0 && at + 4 > outer) transport_ += at_offset(change, at - outer);
        const bool is_udp = packet_.has(in_layer(kUdp, 1));
        const uint32_t inner = packet_.layers[1].transport;
        if (at + 4 <= inner || !(is_udp || packet_.has(in_layer(kTcp, 1)))) return;
        uint8_t* field = const_cast<uint8_t*>(packet_.data) + inner + (is_udp ? 6 : 16);
        const uint32_t before = load_word(field - 2);
        if (is_udp && load16(field) == 0) return;
        add_to_checksum(field, at_offset(change, at - inner));
        if (is_udp && load16(field) == 0) store16(field, 0xFFFF);
        transport_ += at_offset(uint64_t{~before} + load_word(field - 2), inner - outer);
    }

    [[gnu::always_inline]] void finish_transport(uint8_t* transport) const {
        if ((packet_.present & (bit_of(kTcp) | bit_of(kUdp))) != 0) {
            const auto is_udp = static_cast<uint32_t>(packet_.has(kUdp));
            uint8_t* field = transport + 16 - size_t{10} * is_udp;
            // A checksum that was left to the card holds the sum of the pseudo-header alone.
            if (const auto* offload = packet_.offload; offload != nullptr &&
                                                       (offload->flags & offload->kNeedsChecksum) != 0 &&
                                                       offload->checksum_start == packet_.layers[0].transport) {
                return add_to_checksum(field, addresses_, 0);
            }
            // UDP's checksum of 0 means none, and so is written as all ones. Traffic mixes the two protocols at random,
            // so this has no branch.
            const uint32_t is_none = is_udp & uint32_t{load16(field) == 0};
            add_to_checksum(field, addresses_ + transport_);
            const uint32_t sum = load16(field);
            store16(field, (sum | -(is_udp & uint32_t{sum == 0})) & (is_none - 1));
        } else if (packet_.has(kIcmp)) {
            if (const uint64_t change = transport_ + (packet_.has(kIp6) ? addresses_ : 0); change != 0)
                add_to_checksum(transport + 2, change);
        } else if (transport_ != 0 && packet_.has(kGre) && packet_.at[kGre] + 8U <= packet_.layers[0].end) {
            if (uint8_t* gre = const_cast<uint8_t*>(packet_.data) + packet_.at[kGre]; (gre[0] & 0x80) != 0)
                add_to_checksum(gre + 4, transport_);
        }
    }

    Packet& packet_;
    /// The changes to the IPv4 header, to the pseudo-header, and to what follows the IP header.
    uint64_t ip4_ = 0;
    uint64_t addresses_ = 0;
    uint64_t transport_ = 0;
};

}  // namespace softdpu::flow
