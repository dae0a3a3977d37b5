// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/classify.hpp"

#include <netinet/in.h>
#include <rte_mbuf.h>

#include "runtime/netdev/offload.hpp"

namespace softdpu::dpdk {
namespace {

/// Turns an outer packet's types of layers 3 and 4 into an inner one's.
uint32_t as_inner(uint32_t type) {
    const bool is_ip4 = (type & RTE_PTYPE_L3_MASK) == RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
    static_assert(RTE_PTYPE_L4_NONFRAG << 16 == RTE_PTYPE_INNER_L4_NONFRAG);
    return (is_ip4 ? RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN : RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN) |
           (type & RTE_PTYPE_L4_MASK) << 16;
}

uint32_t type_of(const netdev::Layers& layers) {
    const uint32_t l3 = layers.is_ip4 ? RTE_PTYPE_L3_IPV4_EXT_UNKNOWN : RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
    if (layers.is_fragment) return l3 | RTE_PTYPE_L4_FRAG;
    if (layers.has_transport() && layers.protocol == IPPROTO_TCP) return l3 | RTE_PTYPE_L4_TCP;
    if (layers.has_transport() && layers.protocol == IPPROTO_UDP) return l3 | RTE_PTYPE_L4_UDP;
    return l3 | RTE_PTYPE_L4_NONFRAG;
}

uint16_t flag_of(netdev::ChecksumState state, uint16_t good, uint16_t bad) {
    return state == netdev::ChecksumState::kGood ? good : state == netdev::ChecksumState::kBad ? bad : 0;
}

}  // namespace

Classification classify(std::span<const uint8_t> frame, bool verifies_checksums) {
    Classification result{RTE_PTYPE_L2_ETHER};
    const std::optional<netdev::Layers> layers = netdev::find_layers(frame);
    if (!layers) return result;
    result.packet_type |= type_of(*layers);
    if (const auto inner = netdev::find_inner_layers(frame, *layers)) {
        const bool is_ip_in_ip = layers->protocol == IPPROTO_IPIP || layers->protocol == IPPROTO_IPV6;
        result.packet_type |= (is_ip_in_ip ? RTE_PTYPE_TUNNEL_IP : RTE_PTYPE_TUNNEL_GRENAT) | as_inner(type_of(*inner));
    }
    if (verifies_checksums) {
        result.flags =
            flag_of(verify_ip_checksum(frame, *layers), RTE_MBUF_F_RX_IP_CKSUM_GOOD, RTE_MBUF_F_RX_IP_CKSUM_BAD) |
            flag_of(verify_l4_checksum(frame, *layers), RTE_MBUF_F_RX_L4_CKSUM_GOOD, RTE_MBUF_F_RX_L4_CKSUM_BAD);
    }
    return result;
}

std::span<const uint32_t> packet_types() {
    static constexpr uint32_t kTypes[] = {RTE_PTYPE_L2_ETHER,
                                          RTE_PTYPE_L3_IPV4_EXT_UNKNOWN,
                                          RTE_PTYPE_L3_IPV6_EXT_UNKNOWN,
                                          RTE_PTYPE_L4_TCP,
                                          RTE_PTYPE_L4_UDP,
                                          RTE_PTYPE_L4_FRAG,
                                          RTE_PTYPE_L4_NONFRAG,
                                          RTE_PTYPE_TUNNEL_IP,
                                          RTE_PTYPE_TUNNEL_GRENAT,
                                          RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN,
                                          RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN,
                                          RTE_PTYPE_INNER_L4_TCP,
                                          RTE_PTYPE_INNER_L4_UDP,
                                          RTE_PTYPE_INNER_L4_FRAG,
                                          RTE_PTYPE_INNER_L4_NONFRAG,
                                          RTE_PTYPE_UNKNOWN};
    return kTypes;
}

}  // namespace softdpu::dpdk
