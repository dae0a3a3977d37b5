// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/tunnels.hpp"

namespace softdpu::test::flow {
namespace {

TEST(FlowTunnel, EncapGivesTheWireFormat) {
    Rig rig;
    for (const Tunnel& tunnel : tunnels()) {
        for (const Datagram& inner : {ip4({.ttl = 5}, tcp()), ip6({}, udp({}, payload(1401)))}) {
            SCOPED_TRACE(tunnel.name);
            Pipe* pipe = rig.rule({.actions = {encap(tunnel, DOCA_FLOW_L3_TYPE_IP4, inner)}});
            EXPECT_EQ(rig.through(eth({}, inner)).frame, eth({}, ip4({}, tunnel.wrap(inner))));
            doca_flow_pipe_destroy(pipe);
            pipe = rig.rule({.actions = {encap(tunnel, DOCA_FLOW_L3_TYPE_IP6, inner)}});
            EXPECT_EQ(rig.through(eth({}, inner)).frame, eth({}, ip6({}, tunnel.wrap(inner))));
            doca_flow_pipe_destroy(pipe);
        }
    }
}

TEST(FlowTunnel, DecapGivesTheInnerPacket) {
    Rig rig;
    for (const Tunnel& tunnel : tunnels()) {
        for (const Datagram& inner : {ip4({.ttl = 5}, tcp()), ip6()}) {
            SCOPED_TRACE(tunnel.name);
            Pipe* pipe = rig.rule({.actions = {decap(tunnel.carries_frames, inner.type)}});
            const Eth outer{.source = {2, 7, 7, 7, 7, 7}, .tags = {{3}}};
            EXPECT_EQ(rig.through(eth(outer, ip4({.options = {1, 1, 1, 1}}, tunnel.wrap(inner)))).frame,
                      eth({}, inner));
            EXPECT_EQ(rig.through(eth(outer, ip6({}, tunnel.wrap(inner)))).frame, eth({}, inner));
            doca_flow_pipe_destroy(pipe);
        }
    }
}

TEST(FlowTunnel, EntriesGiveTheEncapsOpenFields) {
    Rig rig;
    Actions actions = encap(tunnels()[0], DOCA_FLOW_L3_TYPE_IP4);
    doca_flow_encap_action& header = actions.encap_cfg.encap;
    header.outer.l2_valid_headers = DOCA_FLOW_L2_VALID_HEADER_VLAN_0;
    header.outer.eth_vlan[0].tci = htons(12);
    header.outer.ip4.dst_ip = header.tun.vxlan_tun_id = kPerEntry;
    Pipe* pipe = rig.pipe({.domain = DOCA_FLOW_PIPE_DOMAIN_EGRESS,
                           .port = 1,
                           .match = match_destination(kPerEntry),
                           .actions = {actions},
                           .fwd = to_port(1)});
    rig.rule({.fwd = to_port(1)});
    for (const uint32_t i : {1, 2}) {
        header.outer.ip4.dst_ip = htonl(100 + i);
        header.tun.vxlan_tun_id = htonl(200 + i);
        rig.add(pipe, {.match = match_destination(i), .actions = actions});
    }
    for (const uint32_t i : {1, 2}) {
        EXPECT_EQ(rig.through(packet_to(i)).frame,
                  eth({.tags = {{12}}}, ip4({.destination = 100 + i}, vxlan(200 + i, packet_to(i)))));
    }
}

TEST(FlowTunnel, OneEntryDecapsThenSetsThenPushesThenEncaps) {
    Rig rig;
    Actions actions = encap(tunnels()[0], DOCA_FLOW_L3_TYPE_IP6);
    actions.decap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.decap_cfg = decap(false).decap_cfg;
    actions.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    actions.outer.ip4.dst_ip = htonl(5);
    actions.has_push = true;
    actions.push.vlan = {htons(0x8100), {htons(6)}};
    rig.rule({.actions = {actions}});
    EXPECT_EQ(rig.through(eth({}, ip4({.ttl = 1}, gtp(1, {}, ip4())))).frame,
              eth({}, ip6({}, vxlan(0xABCDEF, eth({.tags = {{6}}}, ip4({.destination = 5}))))));
}

TEST(FlowTunnel, TunnelsNestAndLaterPipesSeeTheNewHeaders) {
    Rig rig;
    const Actions wrap = encap(tunnels()[0], DOCA_FLOW_L3_TYPE_IP6);
    Match wrapped = match_on();
    wrapped.tun.type = DOCA_FLOW_TUN_VXLAN;
    wrapped.tun.vxlan_tun_id = htonl(0xABCDEF);
    doca_flow_fwd next = to_program();
    Bytes expected = eth();
    for (int depth = 12; depth > 0; --depth) {
        next = to_pipe(
            rig.rule({.root = depth == 1, .match = depth == 1 ? match_on() : wrapped, .actions = {wrap}, .fwd = next}));
        expected = eth({}, ip6({}, vxlan(0xABCDEF, expected)));
    }
    EXPECT_EQ(rig.through(eth()).frame, expected);
}

TEST(FlowTunnel, MplsLabelsFollowRfc3032) {
    doca_flow_header_mpls entry{};
    ok(doca_flow_mpls_label_encode(0xABCDE, 5, 0x42, true, &entry));
    EXPECT_EQ(ntohl(entry.label), 0xABCDEB42);
    uint32_t label = 0;
    uint8_t traffic_class = 0;
    uint8_t ttl = 0;
    bool bottom = false;
    ok(doca_flow_mpls_label_decode(&entry, &label, &traffic_class, &ttl, &bottom));
    EXPECT_EQ(std::tuple(label, traffic_class, ttl, bottom), std::tuple(0xABCDE, 5, 0x42, true));
    ok(doca_flow_mpls_label_decode(&entry, nullptr, nullptr, nullptr, nullptr));
    refused(doca_flow_mpls_label_encode(1 << 20, 0, 0, false, &entry), DOCA_ERROR_INVALID_VALUE, {"label"});
}

}  // namespace
}  // namespace softdpu::test::flow
