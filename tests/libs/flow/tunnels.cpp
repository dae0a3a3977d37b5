// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/tunnels.hpp"

namespace softdpu::test::flow {
namespace {

Datagram bridged(const Datagram& inner) { return {0x6558, eth({}, inner)}; }

void set_default_macs(doca_flow_header_eth& header) {
    assign(header.src_mac, Eth{}.source);
    assign(header.dst_mac, Eth{}.destination);
}

}  // namespace

const std::vector<Tunnel>& tunnels() {
    static const std::vector<Tunnel> all = {
        {"vxlan", true,
         [](doca_flow_tun& tun, const Datagram&) {
             tun.type = DOCA_FLOW_TUN_VXLAN;
             tun.vxlan_tun_id = htonl(0xABCDEF);
         },
         [](const Datagram& inner) { return vxlan(0xABCDEF, eth({}, inner)); }},
        {"geneve with options", true,
         [](doca_flow_tun& tun, const Datagram&) {
             tun.type = DOCA_FLOW_TUN_GENEVE;
             tun.geneve = {3, 0, htons(0x6558), htonl(0xABCDEF00)};
             tun.geneve_options[0].data = htonl(0x01070102);
             tun.geneve_options[1].data = htonl(0x11223344);
             tun.geneve_options[2].data = htonl(0x55667788);
         },
         [](const Datagram& inner) {
             return geneve(0xABCDEF, join({{1, 7, 1, 2}, big(0x1122334455667788, 8)}), bridged(inner));
         }},
        {"geneve", false,
         [](doca_flow_tun& tun, const Datagram& inner) {
             tun.type = DOCA_FLOW_TUN_GENEVE;
             tun.geneve = {0, 0, htons(inner.type), htonl(0x500)};
         },
         [](const Datagram& inner) { return geneve(5, {}, inner); }},
        {"gre", false,
         [](doca_flow_tun& tun, const Datagram& inner) {
             tun.type = DOCA_FLOW_TUN_GRE;
             tun.protocol = htons(inner.type);
         },
         [](const Datagram& inner) { return gre({}, inner); }},
        {"gre with a key", true,
         [](doca_flow_tun& tun, const Datagram&) {
             tun.type = DOCA_FLOW_TUN_GRE;
             tun.protocol = htons(0x6558);
             tun.key_present = true;
             tun.gre_key = htonl(900);
         },
         [](const Datagram& inner) { return gre(900, bridged(inner)); }},
        {"gtp", false,
         [](doca_flow_tun& tun, const Datagram&) {
             tun.type = DOCA_FLOW_TUN_GTPU;
             tun.gtp_teid = htonl(77);
         },
         [](const Datagram& inner) { return gtp(77, {}, inner); }},
        {"gtp with a session container", false,
         [](doca_flow_tun& tun, const Datagram&) {
             tun.type = DOCA_FLOW_TUN_GTPU;
             tun.gtp_teid = htonl(77);
             tun.gtp_next_ext_hdr_type = DOCA_FLOW_GTP_EXT_PSC;
             tun.gtp_ext_psc_qfi = 9;
         },
         [](const Datagram& inner) { return gtp(77, 9, inner); }},
        {"mpls", false,
         [](doca_flow_tun& tun, const Datagram&) {
             tun.type = DOCA_FLOW_TUN_MPLS_O_UDP;
             ok(doca_flow_mpls_label_encode(100, 0, 64, false, &tun.mpls[0]));
             ok(doca_flow_mpls_label_encode(200, 0, 64, true, &tun.mpls[1]));
         },
         [](const Datagram& inner) { return mpls({100, 200}, inner.bytes); }},
        {"ip in ip", false, [](doca_flow_tun& tun, const Datagram&) { tun.type = DOCA_FLOW_TUN_IP_IN_IP; }, ip_in_ip},
    };
    return all;
}

Actions encap(const Tunnel& tunnel, doca_flow_l3_type outer, const Datagram& inner) {
    auto actions = zeroed<Actions>();
    actions.encap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.encap_cfg.is_l2 = tunnel.carries_frames;
    doca_flow_header_format& header = actions.encap_cfg.encap.outer;
    set_default_macs(header.eth);
    header.l3_type = outer;
    if (outer == DOCA_FLOW_L3_TYPE_IP4) {
        header.ip4.src_ip = htonl(Ip4{}.source);
        header.ip4.dst_ip = htonl(Ip4{}.destination);
        header.ip4.ttl = Ip4{}.ttl;
    } else {
        assign(header.ip6.src_ip, Ip6{}.source);
        assign(header.ip6.dst_ip, Ip6{}.destination);
        header.ip6.hop_limit = Ip6{}.hops;
    }
    if (const Segment wanted = tunnel.wrap(inner); wanted.protocol == IPPROTO_UDP) {
        header.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP;
        std::memcpy(&header.udp.l4_port, wanted.bytes.data(), 4);
    }
    tunnel.describe(actions.encap_cfg.encap.tun, inner);
    return actions;
}

Actions decap(bool carries_frames, uint16_t inner_type) {
    auto actions = zeroed<Actions>();
    actions.decap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.decap_cfg.is_l2 = carries_frames;
    if (!carries_frames) {
        set_default_macs(actions.decap_cfg.eth);
        actions.decap_cfg.eth.type = htons(inner_type);
    }
    return actions;
}

}  // namespace softdpu::test::flow
