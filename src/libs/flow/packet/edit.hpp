// SPDX-License-Identifier: Apache-2.0
// Changes to a packet. They keep its checksums right if they were, and its headers found.
#pragma once

#include <vector>

#include "libs/flow/packet/packet.hpp"

namespace softdpu::flow {

/// Headers to put in front of a packet.
struct Prefix {
    std::vector<uint8_t> bytes;
    /// Whether the packet keeps its Ethernet header (encap), or the tunnel carried one (decap).
    bool is_l2 = false;
    /// For encap, where the headers with a length lie, or 0.
    uint16_t ip = 0;
    uint16_t udp = 0;
    uint16_t gtp = 0;
    /// For encap, the place of a protocol number or an Ethernet type that follows the packet's IP version, or 0.
    uint16_t protocol = 0;
    uint16_t type = 0;
    uint16_t gpe_protocol = 0;
};

enum class Edit : uint8_t { kDone, kTooBig, kUnfit };

/// Sets the bits under `mask`. Does nothing if the packet lacks the header, which is not one of the inner layer.
void write(Packet& packet, Slice slice, Bits value, Bits mask);

/// `tag` is the type and the TCI.
Edit push_vlan(Packet& packet, uint32_t tag);
void pop_vlan(Packet& packet);
Edit encap(Packet& packet, const Prefix& prefix);
Edit decap(Packet& packet, const Prefix& prefix);
/// For TCP and UDP that is not fragmented.
Edit translate_nat64(Packet& packet, bool from_ip4);

}  // namespace softdpu::flow
