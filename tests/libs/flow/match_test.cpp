// SPDX-License-Identifier: Apache-2.0
// Which packets a basic pipe's fields, masks and parser metadata select.
#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

struct FieldCase {
    const char* name;
    void (*set)(Match&);
    Bytes hit;
    std::vector<Bytes> misses;
};

Bytes over4(const Segment& segment) { return eth({}, ip4({}, segment)); }
Bytes over6(const Segment& segment) { return eth({}, ip6({}, segment)); }

Bytes with_bit_flipped(Bytes frame, size_t at) {
    frame.at(at) ^= 1;
    return frame;
}

doca_flow_header_ip4& as_ip4(doca_flow_header_format& layer) {
    layer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    return layer.ip4;
}

doca_flow_header_ip6& as_ip6(doca_flow_header_format& layer) {
    layer.l3_type = DOCA_FLOW_L3_TYPE_IP6;
    return layer.ip6;
}

doca_flow_header_format& as_l4(doca_flow_header_format& layer, doca_flow_l4_type_ext type) {
    layer.l4_type_ext = type;
    return layer;
}

doca_flow_tun& as_tunnel(Match& match, doca_flow_tun_type type) {
    match.tun.type = type;
    return match.tun;
}

// As a constant of a basic pipe, and as an entry of a control pipe.
void check_fields(const std::vector<FieldCase>& cases) {
    Rig rig;
    for (const FieldCase& each : cases) {
        for (const bool control : {false, true}) {
            SCOPED_TRACE(std::string(each.name) + (control ? ", control" : ", basic"));
            Match match = match_on();
            each.set(match);
            if (control) {
                rig.add(rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL}), {.match = match, .fwd = to_program()});
            } else {
                rig.rule({.match = match});
            }
            EXPECT_EQ(rig.fate(each.hit), "queues 0");
            for (const Bytes& miss : each.misses) EXPECT_EQ(rig.fate(miss), "kernel 0") << &miss - each.misses.data();
            doca_flow_port_pipes_flush(rig.ports[0]);
        }
    }
}

TEST(FlowMatch, EthernetAndVlanFields) {
    static constexpr Mac kMac = {2, 1, 2, 3, 4, 5};
    check_fields({
        {"source",
         [](Match& m) { assign(m.outer.eth.src_mac, kMac); },
         eth({.source = kMac}),
         {eth({.destination = kMac})}},
        {"destination",
         [](Match& m) { assign(m.outer.eth.dst_mac, kMac); },
         eth({.destination = kMac}),
         {eth({.source = kMac})}},
        {"type behind tags",
         [](Match& m) { m.outer.eth.type = htons(0x86DD); },
         eth({.tags = {{1, 0x88A8}, {2}}}, ip6()),
         {eth()}},
        {"first tag",
         [](Match& m) {
             m.outer.l2_valid_headers = DOCA_FLOW_L2_VALID_HEADER_VLAN_0;
             m.outer.eth_vlan[0].tci = htons(0x0123);
         },
         eth({.tags = {{0x0123}}}),
         {eth(), eth({.tags = {{0x0124}, {0x0123}}}), eth({}, {0x0800, {1, 0x23}})}},
        {"second tag",
         [](Match& m) {
             m.outer.l2_valid_headers = DOCA_FLOW_L2_VALID_HEADER_VLAN_0 | DOCA_FLOW_L2_VALID_HEADER_VLAN_1;
             m.outer.eth_vlan[1].tci = htons(7);
         },
         eth({.tags = {{1, 0x88A8}, {7}}}),
         {eth({.tags = {{7}}}), eth({.tags = {{7, 0x88A8}, {1}}})}},
    });
}

TEST(FlowMatch, IpFields) {
    static const Address6 kAddress = address6("2001:db8:1:2:3:4:5:6");
    check_fields({
        {"source", [](Match& m) { as_ip4(m.outer).src_ip = htonl(9); }, eth({}, ip4({.source = 9})), {packet_to(9)}},
        {"destination behind a tag",
         [](Match& m) { as_ip4(m.outer).dst_ip = htonl(9); },
         eth({.tags = {{1}}}, ip4({.destination = 9})),
         {eth(), eth({}, {0x0806, ip4({.destination = 9}).bytes})}},
        {"ihl", [](Match& m) { as_ip4(m.outer).version_ihl = 0x46; }, eth({}, ip4({.options = {1, 1, 1, 1}})), {eth()}},
        {"service", [](Match& m) { as_ip4(m.outer).dscp_ecn = 0xB8; }, eth({}, ip4({.service = 0xB8})), {eth()}},
        {"length", [](Match& m) { as_ip4(m.outer).total_len = htons(54); }, eth(), {over4(tcp())}},
        {"id",
         [](Match& m) { as_ip4(m.outer).identification = htons(5); },
         eth({}, ip4({.identification = 5})),
         {eth()}},
        {"flags",
         [](Match& m) { as_ip4(m.outer).flags_fragment_offset = htons(0x4000); },
         eth({}, ip4({.fragment = 0x4000})),
         {eth()}},
        {"protocol", [](Match& m) { as_ip4(m.outer).next_proto = 6; }, over4(tcp()), {eth()}},
        {"ttl", [](Match& m) { as_ip4(m.outer).ttl = 3; }, eth({}, ip4({.ttl = 3})), {eth()}},
        {"source 6",
         [](Match& m) { assign(as_ip6(m.outer).src_ip, kAddress); },
         eth({}, ip6({.source = kAddress})),
         {eth({}, ip6({.destination = kAddress})), with_bit_flipped(eth({}, ip6({.source = kAddress})), 37)}},
        {"destination 6",
         [](Match& m) { assign(as_ip6(m.outer).dst_ip, kAddress); },
         eth({}, ip6({.destination = kAddress})),
         {eth({}, ip6({.source = kAddress})), eth()}},
        {"class",
         [](Match& m) { as_ip6(m.outer).traffic_class = 0xA5; },
         eth({}, ip6({.traffic_class = 0xA5, .label = 0xFFFFF})),
         {eth({}, ip6({.traffic_class = 0xA4}))}},
        {"label",
         [](Match& m) { as_ip6(m.outer).flow_label = htonl(0x92345); },
         eth({}, ip6({.traffic_class = 0xFF, .label = 0x92345})),
         {eth({}, ip6({.label = 0x12345}))}},
        {"length 6", [](Match& m) { as_ip6(m.outer).payload_len = htons(34); }, over6(udp()), {over6(tcp())}},
        {"next header", [](Match& m) { as_ip6(m.outer).next_proto = 60; }, over6(extended(60, udp())), {over6(udp())}},
        {"hops", [](Match& m) { as_ip6(m.outer).hop_limit = 3; }, eth({}, ip6({.hops = 3})), {over6(udp())}},
    });
}

TEST(FlowMatch, TransportFields) {
    check_fields({
        {"udp behind options",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_UDP).udp.l4_port.dst_port = htons(80); },
         eth({}, ip4({.options = {1, 1, 1, 1}})),
         {over4(udp({80, 81})), eth({}, ip4({.fragment = 100}))}},
        {"tcp behind extensions",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_TCP).tcp.l4_port.src_port = htons(1234); },
         over6(extended(0, extended(60, tcp()))),
         {over6(tcp({.source = 1}))}},
        {"either",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_TRANSPORT).transport.dst_port = htons(80); },
         over4(tcp()),
         {over4(udp({1, 2})), over4({253, udp().bytes})}},
        {"flags",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_TCP).tcp.flags = DOCA_FLOW_MATCH_TCP_FLAG_SYN; },
         over4(tcp({.flags = 2})),
         {over4(tcp({.flags = 0x12}))}},
        {"offset",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_TCP).tcp.data_offset = 6; },
         over4(tcp({.options = {1, 1, 1, 1}})),
         {over4(tcp())}},
        {"sequence",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_TCP).tcp.seq_num = htonl(1000); },
         over4(tcp()),
         {over4(tcp({.sequence = 1}))}},
        {"acknowledged",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_TCP).tcp.ack_num = htonl(2000); },
         over4(tcp()),
         {over4(tcp({.acknowledged = 1}))}},
        {"icmp",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_ICMP).icmp = {3, 4, htons(7)}; },
         over4(icmp({3, 4})),
         {over4(icmp({3, 1})), over4(icmp({4, 4})), over4(icmp({3, 4, 8}))}},
        {"icmp6",
         [](Match& m) { as_l4(m.outer, DOCA_FLOW_L4_TYPE_EXT_ICMP6).icmp.type = 128; },
         over6(icmp6({128})),
         {over6(icmp6({129}))}},
    });
}

TEST(FlowMatch, TunnelAndInnerFields) {
    check_fields({
        {"vxlan",
         [](Match& m) { as_tunnel(m, DOCA_FLOW_TUN_VXLAN).vxlan_tun_id = htonl(0xABCDEF); },
         over4(vxlan(0xABCDEF, eth())),
         {over4(vxlan(0xABCDEE, eth())), over4(geneve(0xABCDEF, {}, ip4()))}},
        {"gpe",
         [](Match& m) {
             as_tunnel(m, DOCA_FLOW_TUN_VXLAN).vxlan_type = DOCA_FLOW_TUN_EXT_VXLAN_GPE;
             m.tun.vxlan_gpe_next_protocol = DOCA_FLOW_VXLAN_GPE_TYPE_IPV4;
         },
         over4(vxlan_gpe(1, 1, ip4().bytes)),
         {over4(vxlan_gpe(1, 3, eth()))}},
        {"geneve",
         [](Match& m) { as_tunnel(m, DOCA_FLOW_TUN_GENEVE).geneve.vni = htonl(0xABCDEF00); },
         over6(geneve(0xABCDEF, {}, ip4())),
         {over6(geneve(1, {}, ip4())), over6(vxlan(0xABCDEF, eth()))}},
        {"gre key",
         [](Match& m) {
             as_tunnel(m, DOCA_FLOW_TUN_GRE).key_present = true;
             m.tun.gre_key = htonl(0x45000036);  // What follows a header without a key.
         },
         over4(gre(0x45000036, ip4())),
         {over4(gre(1, ip4())), over4(gre({}, ip4()))}},
        {"gre protocol",
         [](Match& m) { as_tunnel(m, DOCA_FLOW_TUN_GRE).protocol = htons(0x86DD); },
         over4(gre({}, ip6())),
         {over4(gre({}, ip4()))}},
        {"gtp",
         [](Match& m) { as_tunnel(m, DOCA_FLOW_TUN_GTPU).gtp_teid = htonl(77); },
         over4(gtp(77, {}, ip4())),
         {over4(gtp(78, {}, ip4()))}},
        {"qfi",
         [](Match& m) {
             as_tunnel(m, DOCA_FLOW_TUN_GTPU).gtp_next_ext_hdr_type = DOCA_FLOW_GTP_EXT_PSC;
             m.tun.gtp_ext_psc_qfi = 9;
         },
         over4(gtp(1, 9, ip4())),
         {over4(gtp(1, 8, ip4())), over4(gtp(1, {}, ip4()))}},
        {"second label",
         [](Match& m) {
             ok(doca_flow_mpls_label_encode(200, 0, 64, true, &as_tunnel(m, DOCA_FLOW_TUN_MPLS_O_UDP).mpls[1]));
         },
         over4(mpls({100, 200}, ip4().bytes)),
         {over4(mpls({200}, ip4().bytes)), over4(mpls({1, 2}, ip4().bytes))}},
        {"esp",
         [](Match& m) { as_tunnel(m, DOCA_FLOW_TUN_ESP).esp_spi = htonl(0x01020304); },
         over4({50, payload()}),
         {over4({50, Bytes(26)}), over4({253, payload()})}},
        {"inner port",
         [](Match& m) {
             m.tun.type = DOCA_FLOW_TUN_VXLAN;
             as_l4(m.inner, DOCA_FLOW_L4_TYPE_EXT_UDP).udp.l4_port.dst_port = htons(80);
         },
         over4(vxlan(1, eth({.tags = {{1}}}, ip6()))),
         {eth(), over4(vxlan(1, over4(udp({1, 2}))))}},
    });
}

TEST(FlowMatch, InnerHeadersAreFoundInEachTunnel) {
    Rig rig;
    Match match = match_on();
    as_ip4(match.inner).dst_ip = htonl(9);
    rig.rule({.match = match});
    for (const uint32_t address : {9, 10}) {
        const Datagram inner = ip4({.destination = address});
        const Datagram frame = {0x6558, eth({}, inner)};
        for (const Segment& tunnel :
             {vxlan(1, frame.bytes), vxlan_gpe(1, 1, inner.bytes), geneve(1, {}, inner),
              geneve(1, {1, 7, 1, 1, 0, 0, 0, 0}, frame), gre({}, inner), gre(1, frame), gtp(1, {}, inner),
              gtp(1, 9, inner), mpls({1, 2}, inner.bytes), ip_in_ip(inner)}) {
            EXPECT_EQ(rig.fate(over4(tunnel)), address == 9 ? "queues 0" : "kernel 0");
            EXPECT_EQ(rig.fate(over6(tunnel)), address == 9 ? "queues 0" : "kernel 0");
        }
    }
    EXPECT_EQ(rig.fate(packet_to(9)), "kernel 0");
}

TEST(FlowMatch, ParserMetadata) {
    const Bytes arp = eth({}, {0x0806, payload(28)});
    const auto inside = [](const Bytes& frame) { return over4(vxlan(1, frame)); };
    check_fields({
        {"one tag",
         [](Match& m) { m.parser_meta.outer_l2_type = DOCA_FLOW_L2_META_SINGLE_VLAN; },
         eth({.tags = {{1}}}),
         {eth(), eth({.tags = {{1, 0x88A8}, {2}}})}},
        {"two tags",
         [](Match& m) { m.parser_meta.outer_l2_type = DOCA_FLOW_L2_META_MULTI_VLAN; },
         eth({.tags = {{1, 0x88A8}, {2}}}),
         {eth(), eth({.tags = {{1}}})}},
        {"ipv4", [](Match& m) { m.parser_meta.outer_l3_type = DOCA_FLOW_L3_META_IPV4; }, eth(), {over6(udp()), arp}},
        {"ipv6", [](Match& m) { m.parser_meta.outer_l3_type = DOCA_FLOW_L3_META_IPV6; }, over6(udp()), {eth(), arp}},
        {"tcp", [](Match& m) { m.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_TCP; }, over6(tcp()), {eth(), arp}},
        {"udp", [](Match& m) { m.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_UDP; }, eth(), {over4(tcp())}},
        {"icmp", [](Match& m) { m.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_ICMP; }, over6(icmp6({128})), {eth()}},
        {"esp", [](Match& m) { m.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_ESP; }, over4({50, payload()}), {eth()}},
        {"inner tag",
         [](Match& m) { m.parser_meta.inner_l2_type = DOCA_FLOW_L2_META_SINGLE_VLAN; },
         inside(eth({.tags = {{1}}})),
         {inside(eth()), eth({.tags = {{1}}})}},
        {"inner ipv6",
         [](Match& m) { m.parser_meta.inner_l3_type = DOCA_FLOW_L3_META_IPV6; },
         inside(over6(udp())),
         {inside(eth()), over6(udp())}},
        {"inner tcp",
         [](Match& m) { m.parser_meta.inner_l4_type = DOCA_FLOW_L4_META_TCP; },
         inside(over4(tcp())),
         {inside(eth()), over4(tcp())}},
        {"first fragment",
         [](Match& m) { m.parser_meta.outer_ip_fragmented = 1; },
         eth({}, ip4({.fragment = 0x2000})),
         {eth({}, ip4({.fragment = 0x4000}))}},
        {"last fragment",
         [](Match& m) { m.parser_meta.outer_ip_fragmented = 1; },
         eth({}, ip4({.fragment = 5})),
         {arp}},
        {"fragment 6",
         [](Match& m) { m.parser_meta.outer_ip_fragmented = 1; },
         over6(extended(44, udp())),
         {over6(extended(60, udp()))}},
        {"inner fragment",
         [](Match& m) { m.parser_meta.inner_ip_fragmented = 1; },
         inside(eth({}, ip4({.fragment = 5}))),
         {inside(eth())}},
        {"l3 ok", [](Match& m) { m.parser_meta.outer_l3_ok = 1; }, eth(), {arp, with_bit_flipped(eth(), 16)}},
        {"l4 ok", [](Match& m) { m.parser_meta.outer_l4_ok = 1; }, over4(tcp()), {arp, over4({6, payload(10)})}},
        {"header sum",
         [](Match& m) { m.parser_meta.outer_ip4_checksum_ok = 1; },
         eth({}, ip4({.options = {1, 1, 1, 1}})),
         {with_bit_flipped(eth(), 24), arp}},
        {"tcp sum with padding",
         [](Match& m) { m.parser_meta.outer_l4_checksum_ok = 1; },
         join({over4(tcp({}, payload(3))), {7, 7, 7}}),
         {with_bit_flipped(over4(tcp()), 60), arp}},
        {"udp sum 6",
         [](Match& m) { m.parser_meta.outer_l4_checksum_ok = 1; },
         over6(extended(60, udp())),
         {with_bit_flipped(over6(udp()), 70)}},
        {"inner sums",
         [](Match& m) { m.parser_meta.inner_ip4_checksum_ok = m.parser_meta.inner_l4_checksum_ok = 1; },
         inside(eth()),
         {inside(with_bit_flipped(eth(), 24)), inside(with_bit_flipped(eth(), 60)), eth()}},
    });
}

TEST(FlowMatch, ZeroIsIgnoredAllOnesComesFromEntriesAndTheRestIsConstant) {
    Rig rig;
    Match match = match_destination(kPerEntry);
    match.outer.ip4.ttl = 64;
    Pipe* pipe = rig.pipe({.match = match, .actions = {mark(kPerEntry)}});
    Match given = match_destination(1);
    given.outer.ip4.ttl = 5;
    given.outer.ip4.src_ip = htonl(5);
    rig.add(pipe, {.match = given, .actions = mark(1)});
    rig.add(pipe, {.match = match_destination(0), .actions = mark(2)});
    rig.add(pipe, {.match = match_destination(UINT32_MAX), .actions = mark(3)});
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);
    EXPECT_EQ(rig.mark_of(packet_to(0)), 2);
    EXPECT_EQ(rig.mark_of(packet_to(UINT32_MAX)), 3);
    EXPECT_EQ(rig.mark_of(packet_to(2)), Rig::kMissed);
    EXPECT_EQ(rig.mark_of(eth({}, ip4({.destination = 1, .ttl = 5}))), Rig::kMissed);
    EXPECT_EQ(rig.mark_of(eth({}, {0x0806, Bytes(28)})), Rig::kMissed);
}

TEST(FlowMatch, AnExplicitMaskSelectsBits) {
    for (const uint32_t placeholder : {kPerEntry, 0U}) {
        Rig rig;
        Match match = match_destination(placeholder);
        Match mask = match_destination(0xFFFF0000);
        match.outer.ip4.ttl = 5;  // It has no mask.
        match.outer.ip4.dscp_ecn = 0xB8;
        mask.outer.ip4.dscp_ecn = 0xFC;
        Pipe* pipe = rig.pipe({.match = match, .mask = mask});
        rig.add(pipe, {.match = match_destination(0x0A01FFFF)});
        EXPECT_EQ(rig.fate(eth({}, ip4({.destination = 0x0A010203, .service = 0xBB}))), "queues 0");
        EXPECT_EQ(rig.fate(eth({}, ip4({.destination = 0x0A020203, .service = 0xB8}))), "kernel 0");
        EXPECT_EQ(rig.fate(eth({}, ip4({.destination = 0x0A010203, .service = 0xBC}))), "kernel 0");
    }
}

TEST(FlowMatch, APipeWithoutEntriesMissesAndAnEmptyMatchTakesAll) {
    Rig rig;
    Pipe* pipe = rig.pipe({.match = match_on(DOCA_FLOW_L3_TYPE_IP4, DOCA_FLOW_L4_TYPE_EXT_TCP)});
    EXPECT_EQ(rig.fate(eth()), "kernel 0");
    rig.add(pipe);
    for (const Bytes& frame : menagerie()) EXPECT_EQ(rig.through(frame).frame, frame);
    EXPECT_EQ(rig.counters().sent[SOFTDPU_FLOW_EXIT_QUEUES], menagerie().size());
    EXPECT_EQ(rig.counters().malformed, 0U);
}

TEST(FlowMatch, MetadataTravelsBetweenPipesAndStartsAtZero) {
    Rig rig;
    Match meta = match_on();
    meta.meta.u32[3] = kPerEntry;
    Pipe* second = rig.pipe({.root = false, .match = meta, .mask = meta, .actions = {mark(kPerEntry)}});
    for (const uint32_t value : {0, 77}) {
        meta.meta.u32[3] = htonl(value);
        rig.add(second, {.match = meta, .actions = mark(value + 1)});
    }
    auto set = zeroed<Actions>();
    set.meta.u32[3] = htonl(77);
    rig.rule({.match = match_destination(1), .actions = {set}, .fwd = to_pipe(second), .miss = to_pipe(second)});
    EXPECT_EQ(rig.mark_of(packet_to(1)), 78);
    EXPECT_EQ(rig.mark_of(packet_to(2)), 1);
}

TEST(FlowMatch, RandomTakesItsShare) {
    Rig rig;
    Match match = match_on();
    Match mask = match_on();
    match.parser_meta.random = htons(1);
    mask.parser_meta.random = htons(3);
    rig.rule({.match = match, .mask = mask});
    rig.receive(std::vector(8000, eth()));
    EXPECT_NEAR(static_cast<double>(rig.counters().sent[SOFTDPU_FLOW_EXIT_QUEUES]), 2000, 400);  // Ten deviations.
}

TEST(FlowMatch, AGeneveOptionIsFoundAmongOthers) {
    Rig rig;
    doca_flow_parser_geneve_opt_cfg known{DOCA_FLOW_PARSER_GENEVE_OPT_MODE_FIXED, htons(0x0107), 1, 1, {UINT32_MAX}};
    doca_flow_parser* parser = nullptr;
    ok(doca_flow_parser_geneve_opt_create(rig.ports[0], &known, 1, &parser));
    Match match = match_on();
    as_tunnel(match, DOCA_FLOW_TUN_GENEVE).geneve_options[0].data = htonl(0x01070101);
    match.tun.geneve_options[1].data = kPerEntry;
    Pipe* pipe = rig.pipe({.match = match});
    match.tun.geneve_options[1].data = htonl(0x0A0B0C0D);
    rig.add(pipe, {.match = match});

    const Bytes wanted = {1, 7, 1, 1, 10, 11, 12, 13};
    const Bytes other = {1, 7, 2, 1, 10, 11, 12, 13};
    const auto fate = [&](const Bytes& options) { return rig.fate(over4(geneve(1, options, ip4()))); };
    EXPECT_EQ(fate(wanted), "queues 0");
    EXPECT_EQ(fate(join({other, {9, 9, 9, 0}, wanted})), "queues 0");
    EXPECT_EQ(fate(other), "kernel 0");
    EXPECT_EQ(fate({}), "kernel 0");
    EXPECT_EQ(fate({1, 7, 1, 1, 10, 11, 12, 14}), "kernel 0");
    EXPECT_EQ(fate(join({{9, 9, 9, 2}, wanted})), "kernel 0");
    doca_flow_pipe_destroy(pipe);
    ok(doca_flow_parser_geneve_opt_destroy(parser));
}

}  // namespace
}  // namespace softdpu::test::flow
