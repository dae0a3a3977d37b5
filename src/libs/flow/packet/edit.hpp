// SPDX-License-Identifier: Apache-2.0
// Edits that add and remove headers. Each keeps valid checksums valid. `Packet::refresh` must follow.
#pragma once

#include "libs/flow/packet/rewrite.hpp"

namespace softdpu::flow {

/// The headers that an encap, or a decap of an L3 tunnel, prepends to a packet. A copy may end after `size` bytes.
struct EncapHeader {
    size_t used_size() const { return offsetof(EncapHeader, bytes) + size; }

    uint8_t size = 0;
    /// Whether the packet keeps its Ethernet header (encap), or the tunnel carried one (decap).
    bool is_l2 = false;
    /// For encap: the offsets of the headers whose length fields must be set, or 0.
    uint8_t ip = 0;
    uint8_t udp = 0;
    uint8_t gtp = 0;
    /// The offsets of fields that must name the payload's IP version, or 0.
    uint8_t protocol = 0;
    uint8_t type = 0;
    uint8_t gpe_protocol = 0;
    /// Holds two tags, IPv6, UDP and Geneve with all its options.
    uint8_t bytes[160]{};
};

/// After kSyndrome the packet may go on, and after those that follow it, it is dropped.
enum class EditResult : uint8_t {
    kDone,
    kSyndrome,
    kTooBig,
    kMissingHeader,
    kNotAuthentic,
    kCannotEncrypt,
    kOtherIcvSize
};

/// Makes an IP header of either version state that its packet has `length` bytes, with the header.
void set_ip_length(uint8_t* ip, uint32_t length);

/// `tag` holds the TPID in its high half and the TCI in its low half.
EditResult push_vlan(Packet& packet, uint32_t tag);
void pop_vlan(Packet& packet);
EditResult encap(Packet& packet, const EncapHeader& outer);
EditResult decap(Packet& packet, const EncapHeader& outer);
/// Translates only unfragmented TCP and UDP.
EditResult translate_nat64(Packet& packet, bool from_ip4);

}  // namespace softdpu::flow
