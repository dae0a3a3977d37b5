// SPDX-License-Identifier: Apache-2.0
// Translates header fields from DOCA 2.5's messages to 3.3's structs.
#include <arpa/inet.h>

#include <cstring>

#include "services/orchestrator/flow/checks.hpp"
#include "services/orchestrator/flow/rule_builder.hpp"

namespace softdpu::flow_server {
namespace {

#define COPY(field) (to.field = narrow<decltype(to.field)>(from.field(), #field))

void fill_mac(uint64_t from, uint8_t (&to)[DOCA_FLOW_ETHER_ADDR_LEN], const char* name) {
    if (from >> 48 != 0 && from != UINT64_MAX) throw_invalid("{} is {:#x}, which has more than 48 bits", name, from);
    for (int i = 0; i < DOCA_FLOW_ETHER_ADDR_LEN; ++i) to[i] = static_cast<uint8_t>(from >> (8 * i));
}

void fill_header(const DocaFlowHeaderIP4& from, doca_flow_header_ip4& to) {
    COPY(src_ip), COPY(dst_ip), COPY(version_ihl), COPY(dscp_ecn), COPY(next_proto), COPY(ttl);
}

void fill_header(const DocaFlowHeaderIP6& from, doca_flow_header_ip6& to) {
    fill_ip6(from.src_ip(), to.src_ip, "ip6.src_ip");
    fill_ip6(from.dst_ip(), to.dst_ip, "ip6.dst_ip");
    to.traffic_class = narrow<uint8_t>(from.dscp_ecn(), "dscp_ecn");
    COPY(next_proto), COPY(hop_limit);
}

void fill_header(const DocaFlowHeaderIcmp& from, doca_flow_header_icmp& to) { COPY(type), COPY(code), COPY(ident); }

void fill_header(const DocaFlowHeaderGeneve& from, doca_flow_header_geneve& to) {
    COPY(ver_opt_len), COPY(o_c), COPY(next_proto), COPY(vni);
}

void fill_options(const DocaGeneveHdr& header, doca_flow_tun& tunnel) {
    int used = 0;
    for (const DocaFlowHeaderGeneveOpt& from : header.geneve_options()) {
        check_count(used + 1 + from.data_size(), DOCA_FLOW_GENEVE_OPT_LEN_MAX, "geneve_options, in words,");
        doca_flow_geneve_option& to = tunnel.geneve_options[used++];
        COPY(class_id), COPY(type), COPY(length);
        for (const uint32_t word : from.data()) tunnel.geneve_options[used++].data = word;
    }
}

/// -1 becomes all ones, which is outside the enum and so cannot be assigned.
template <class Enum>
void put_type(int value, Enum last, Enum& to, const char* name) {
    if (value != -1) to = same_enum(value, last, name);
    if (value == -1) std::memset(&to, 0xff, sizeof(to));
}

int swap_vlan_kinds(int value) { return value == 1 || value == 2 ? 3 - value : value; }

void fill_parser(const DocaFlowParserMeta& from, doca_flow_parser_meta& to) {
    to.port_id = narrow<uint16_t>(from.port_meta(), "port_meta");
    to.random = htons(narrow<uint16_t>(from.random(), "random"));
    put_type(swap_vlan_kinds(from.outer_l2_type()), DOCA_FLOW_L2_META_SINGLE_VLAN, to.outer_l2_type, "outer_l2_type");
    put_type(swap_vlan_kinds(from.inner_l2_type()), DOCA_FLOW_L2_META_SINGLE_VLAN, to.inner_l2_type, "inner_l2_type");
    put_type(from.outer_l3_type(), DOCA_FLOW_L3_META_IPV6, to.outer_l3_type, "outer_l3_type");
    put_type(from.inner_l3_type(), DOCA_FLOW_L3_META_IPV6, to.inner_l3_type, "inner_l3_type");
    put_type(from.outer_l4_type(), DOCA_FLOW_L4_META_ESP, to.outer_l4_type, "outer_l4_type");
    put_type(from.inner_l4_type(), DOCA_FLOW_L4_META_ESP, to.inner_l4_type, "inner_l4_type");
    COPY(ipsec_syndrome), COPY(outer_ip_fragmented), COPY(inner_ip_fragmented);
    COPY(outer_l3_ok), COPY(outer_l4_ok), COPY(inner_l3_ok), COPY(inner_l4_ok);
    to.outer_ip4_checksum_ok = narrow<uint8_t>(from.outer_ip4_csum_ok(), "outer_ip4_csum_ok");
    to.inner_ip4_checksum_ok = narrow<uint8_t>(from.inner_ip4_csum_ok(), "inner_ip4_csum_ok");
}

}  // namespace

void fill_ip6(const google::protobuf::RepeatedField<uint32_t>& from, doca_be32_t (&to)[4], const char* name) {
    if (!from.empty() && from.size() != 4) throw_invalid("{} has {} words, and not 4", name, from.size());
    std::copy(from.begin(), from.end(), to);
}

void fill(const DocaFlowHeaderL4Port& from, doca_flow_header_l4_port& to) { COPY(src_port), COPY(dst_port); }

void fill(const DocaFlowHeaderFormat& from, doca_flow_header_format& to) {
    if (from.has_eth()) {
        fill_mac(from.eth().src_mac(), to.eth.src_mac, "src_mac");
        fill_mac(from.eth().dst_mac(), to.eth.dst_mac, "dst_mac");
        to.eth.type = narrow<uint16_t>(from.eth().type(), "eth.type");
    }
    COPY(l2_valid_headers);
    check_count(from.eth_vlan_size(), DOCA_FLOW_VLAN_MAX, "eth_vlan");
    for (int i = 0; i < from.eth_vlan_size(); ++i) to.eth_vlan[i].tci = narrow<uint16_t>(from.eth_vlan(i).tci(), "tci");

    to.l3_type = same_enum(from.l3_type(), DOCA_FLOW_L3_TYPE_IP6, "l3_type");
    if (from.has_ip4()) fill_header(from.ip4(), to.ip4);
    if (from.has_ip6()) fill_header(from.ip6(), to.ip6);
    if (to.l3_type == DOCA_FLOW_L3_TYPE_IP4 ? from.has_ip6() : to.l3_type == DOCA_FLOW_L3_TYPE_IP6 && from.has_ip4())
        throw_invalid("l3_type is {}, and the fields are those of the other IP version", from.l3_type());

    to.l4_type_ext = same_enum(from.l4_type_ext(), DOCA_FLOW_L4_TYPE_EXT_TRANSPORT, "l4_type_ext");
    if (from.has_icmp()) fill_header(from.icmp(), to.icmp);
    if (from.has_udp()) fill(from.udp().l4_port(), to.udp.l4_port);
    if (from.has_transport()) fill(from.transport(), to.transport);
    if (from.has_tcp()) {
        fill(from.tcp().l4_port(), to.tcp.l4_port);
        to.tcp.flags = narrow<uint8_t>(from.tcp().flags(), "tcp.flags");
    }
}

void fill(const DocaFlowTun& from, doca_flow_tun& to) {
    to.type = same_enum(from.type(), DOCA_FLOW_TUN_GENEVE, "tun.type");
    switch (from.tun_oneof_case()) {
        case DocaFlowTun::kVxlan: {
            const uint32_t word = ntohl(from.vxlan().vxlan_tun_id());
            to.vxlan_tun_id = word == UINT32_MAX ? word : htonl(word >> 8);
            break;
        }
        case DocaFlowTun::kGre:
            to.gre_key = from.gre().gre_key();
            to.protocol = narrow<uint16_t>(from.gre().protocol(), "gre.protocol");
            to.key_present = from.gre().key_present();
            break;
        case DocaFlowTun::kGtp:
            to.gtp_teid = from.gtp().gtp_teid();
            break;
        case DocaFlowTun::kIpsecEsp:
            to.esp_spi = from.ipsec_esp().esp_spi();
            to.esp_sn = from.ipsec_esp().esp_sn();
            break;
        case DocaFlowTun::kMpls:
            check_count(from.mpls().mpls_size(), DOCA_FLOW_MPLS_LABELS_MAX, "mpls");
            for (int i = 0; i < from.mpls().mpls_size(); ++i) to.mpls[i].label = from.mpls().mpls(i).label();
            break;
        case DocaFlowTun::kGeneve:
            fill_header(from.geneve().geneve(), to.geneve);
            fill_options(from.geneve(), to);
            break;
        case DocaFlowTun::TUN_ONEOF_NOT_SET:
            break;
    }
}

void fill(const DocaFlowMeta& from, doca_flow_meta& to) {
    if (from.mark() != 0) throw_unsupported("meta.mark");
    if (from.ct().ByteSizeLong() != 0)
        throw_unsupported("meta.ct, which belongs to connection tracking that learns by itself");
    to.pkt_meta = htonl(from.pkt_meta());
    check_count(from.u32_size(), DOCA_FLOW_META_SCRATCH_PAD_MAX, "meta.u32");
    for (int i = 0; i < from.u32_size(); ++i) to.u32[i] = htonl(from.u32(i));
}

void fill(const DocaFlowMatch& from, doca_flow_match& to) {
    if (from.has_meta()) fill(from.meta(), to.meta);
    if (from.has_parser_meta()) fill_parser(from.parser_meta(), to.parser_meta);
    if (from.has_outer()) fill(from.outer(), to.outer);
    if (from.has_tun()) fill(from.tun(), to.tun);
    if (from.has_inner()) fill(from.inner(), to.inner);
}

#undef COPY

}  // namespace softdpu::flow_server
