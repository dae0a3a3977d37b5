// SPDX-License-Identifier: Apache-2.0
// Each rewritten packet must equal, to the byte, the one that the builder makes from the new values.
#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

Actions actions_on(doca_flow_l3_type l3, doca_flow_l4_type_ext l4 = DOCA_FLOW_L4_TYPE_EXT_NONE) {
    auto actions = zeroed<Actions>();
    actions.outer.l3_type = l3;
    actions.outer.l4_type_ext = l4;
    return actions;
}

doca_flow_action_desc copying(doca_flow_desc_field from, doca_flow_desc_field to, uint32_t width) {
    return {DOCA_FLOW_ACTION_COPY, {from, to, width}};
}

TEST(FlowAction, SetsEthernetIpv4AndPorts) {
    Rig rig;
    Actions actions = actions_on(DOCA_FLOW_L3_TYPE_IP4, DOCA_FLOW_L4_TYPE_EXT_TRANSPORT);
    const Eth macs = {{2, 9, 9, 9, 9, 1}, {2, 9, 9, 9, 9, 2}};
    assign(actions.outer.eth.src_mac, macs.source);
    assign(actions.outer.eth.dst_mac, macs.destination);
    actions.outer.ip4.src_ip = htonl(0xC0A80001);
    actions.outer.ip4.dst_ip = htonl(0xC0A8FFFE);
    actions.outer.ip4.dscp_ecn = 0xB8;
    actions.outer.ip4.ttl = 9;
    actions.outer.transport = {htons(1), htons(65000)};
    rig.rule({.actions = {actions}});
    const Ip4 after{.source = 0xC0A80001, .destination = 0xC0A8FFFE, .service = 0xB8, .ttl = 9};
    EXPECT_EQ(rig.through(eth()).frame, eth(macs, ip4(after, udp({1, 65000}))));
    EXPECT_EQ(rig.through(eth({}, ip4({}, tcp({}, payload(7))))).frame,
              eth(macs, ip4(after, tcp({1, 65000}, payload(7)))));
    EXPECT_EQ(rig.through(eth({}, ip4({}, udp({.checksum = false})))).frame,
              eth(macs, ip4(after, udp({1, 65000, false}))));
    // A header that a packet lacks is left alone.
    EXPECT_EQ(rig.through(eth({}, ip4({}, icmp()))).frame, eth(macs, ip4(after, icmp())));
    EXPECT_EQ(rig.through(eth({}, {0x0806, payload()})).frame, eth(macs, {0x0806, payload()}));
    Ip4 later = after;
    later.fragment = 3;
    EXPECT_EQ(rig.through(eth({}, ip4({.fragment = 3}, {17, payload()}))).frame,
              eth(macs, ip4(later, {17, payload()})));
}

TEST(FlowAction, SetsIpv6UnderEachTransport) {
    Rig rig;
    const Ip6 after{address6("fd00::ffff:1"), address6("fd00:1:2:3:4:5:6:7"), 0xA5, 0x92345, 9};
    Actions actions = actions_on(DOCA_FLOW_L3_TYPE_IP6);
    assign(actions.outer.ip6.src_ip, after.source);
    assign(actions.outer.ip6.dst_ip, after.destination);
    actions.outer.ip6.traffic_class = after.traffic_class;
    actions.outer.ip6.flow_label = htonl(after.label);
    actions.outer.ip6.hop_limit = after.hops;
    rig.rule({.actions = {actions}});
    for (const Segment& segment : {udp(), tcp(), icmp6({128}), extended(60, tcp())}) {
        EXPECT_EQ(rig.through(eth({}, ip6({}, segment))).frame, eth({}, ip6(after, segment)));
    }
}

// Going through every port makes every sum, among them the zero that UDP must send as all ones.
TEST(FlowAction, ChecksumsAreRightForEverySum) {
    Rig rig;
    Actions actions = actions_on(DOCA_FLOW_L3_TYPE_IP4);
    actions.outer.ip4.dst_ip = htonl(0xC0A80001);
    rig.rule({.actions = {actions}});
    const auto frame = [](uint32_t destination, uint16_t word) {
        return eth({}, ip4({.destination = destination, .identification = word}, udp({}, big(word, 2))));
    };
    // The sums are zero where the free word equals the sum that results without it.
    for (const uint32_t destination : {1U, 0xC0A80001}) {
        for (const size_t at : {24, 40}) {
            const Bytes plain = frame(destination, 0);
            for (int near = -2; near <= 2; ++near) {
                const auto word = static_cast<uint16_t>((plain[at] << 8 | plain[at + 1]) + near);
                EXPECT_EQ(rig.through(frame(1, word)).frame, frame(0xC0A80001, word));
            }
        }
    }
}

TEST(FlowAction, EntriesGiveValuesAndChooseTheirSet) {
    Rig rig;
    Actions source = actions_on(DOCA_FLOW_L3_TYPE_IP4);
    source.outer.ip4.src_ip = kPerEntry;
    source.outer.ip4.ttl = 9;
    Pipe* pipe = rig.pipe({.match = match_destination(kPerEntry), .actions = {source, mark(kPerEntry)}});
    source.outer.ip4.src_ip = 0;
    source.outer.ip4.ttl = 1;
    rig.add(pipe, {.match = match_destination(1), .actions = source});
    rig.add(pipe, {.match = match_destination(2), .action_index = 1, .actions = mark(5)});
    EXPECT_EQ(rig.through(packet_to(1)).frame, eth({}, ip4({.source = 0, .destination = 1, .ttl = 9})));
    EXPECT_EQ(rig.through(packet_to(2)).frame, packet_to(2));
    EXPECT_EQ(rig.mark_of(packet_to(2)), 5);
}

TEST(FlowAction, AMaskWritesSomeBitsOrZero) {
    Rig rig;
    Actions actions = actions_on(DOCA_FLOW_L3_TYPE_IP4);
    Actions mask = actions;
    actions.outer.ip4.dst_ip = htonl(0x0A0B0C0D);
    mask.outer.ip4.dst_ip = htonl(0x00FF000F);
    mask.outer.ip4.dscp_ecn = 0xFC;
    actions.outer.ip4.ttl = 1;  // It has no mask.
    rig.rule({.actions = {actions}, .action_masks = {mask}});
    EXPECT_EQ(rig.through(eth({}, ip4({.destination = 0x11223344, .service = 0xFF}))).frame,
              eth({}, ip4({.destination = 0x110B334D, .service = 3})));
}

TEST(FlowAction, ChangingATunnelKeepsTheOuterUdpChecksum) {
    Rig rig;
    auto actions = zeroed<Actions>();
    actions.tun.type = DOCA_FLOW_TUN_VXLAN;
    actions.tun.vxlan_tun_id = htonl(0xABCDEF);
    rig.rule({.actions = {actions}, .descs = {copying({"inner.ipv4.ttl", 0}, {"outer.ipv4.ttl", 0}, 8)}});
    const auto frame = [](uint32_t network, uint8_t ttl) {
        Segment tunnel = vxlan(network, eth({}, ip4({.ttl = 3})));
        tunnel.checksum_at = 6;
        return eth({}, ip4({.ttl = ttl}, tunnel));
    };
    EXPECT_EQ(rig.through(frame(1, 64)).frame, frame(0xABCDEF, 3));
}

TEST(FlowAction, AddsWrapWithinTheField) {
    Rig rig;
    Actions actions = actions_on(DOCA_FLOW_L3_TYPE_IP4, DOCA_FLOW_L4_TYPE_EXT_TCP);
    actions.outer.ip4.ttl = 0xFF;
    actions.outer.tcp.seq_num = htonl(0x101);
    Pipe* pipe =
        rig.pipe({.actions = {actions},
                  .descs = {{DOCA_FLOW_ACTION_ADD, {{}, {"outer.ipv4.ttl", 0}, 8}},
                            {DOCA_FLOW_ACTION_ADD, {{}, {"outer.tcp.seq_num", 0}, 32}},
                            {DOCA_FLOW_ACTION_ADD, {{"outer.tcp.src_port", 0}, {"outer.tcp.dst_port", 0}, 16}}}});
    rig.add(pipe, {.actions = actions});
    EXPECT_EQ(rig.through(eth({}, ip4({.ttl = 64}, tcp({1, 2, 0xFF})))).frame,
              eth({}, ip4({.ttl = 63}, tcp({1, 3, 0x200}))));
    EXPECT_EQ(rig.through(eth({}, ip4({.ttl = 0}, tcp({65535, 2, UINT32_MAX})))).frame,
              eth({}, ip4({.ttl = 255}, tcp({65535, 1, 0x100}))));
}

TEST(FlowAction, AnAddWithoutAWidthTakesTheWholeField) {
    Rig rig;
    auto actions = zeroed<Actions>();
    actions.outer.ip4.ttl = 0xFF;
    rig.rule({.actions = {actions}, .descs = {{DOCA_FLOW_ACTION_ADD, {{}, {"outer.ipv4.ttl", 0}, 0}}}});
    EXPECT_EQ(rig.through(eth({}, ip4({.ttl = 64}, tcp({1, 2})))).frame, eth({}, ip4({.ttl = 63}, tcp({1, 2}))));
}

TEST(FlowAction, CopiesFieldsPartsOfThemAndMetadata) {
    Rig rig;
    rig.rule({.actions = {zeroed<Actions>()},
              .descs = {copying({"outer.eth.src_mac", 0}, {"outer.eth.dst_mac", 0}, 48),
                        copying({"outer.ipv4.src_ip", 0}, {"meta.data", 64}, 32),
                        copying({"outer.ipv4.dst_ip", 0}, {"outer.ipv4.src_ip", 0}, 32),
                        copying({"meta.data", 64}, {"outer.ipv4.dst_ip", 0}, 32),
                        copying({"outer.ipv4.dst_ip", 20}, {"outer.udp.src_port", 4}, 8),
                        copying({"outer.udp.dst_port", 0}, {"meta.data", 0}, 16)}});
    const Departure departure = rig.through(eth({}, ip4({0x12345678, 9}, udp({0xFFFF, 80}))));
    EXPECT_EQ(departure.frame, eth({.destination = Eth{}.source}, ip4({9, 0x12345678}, udp({0xF23F, 80}))));
    EXPECT_EQ(departure.meta, 80U);
}

TEST(FlowAction, PushesAndPopsVlanTags) {
    Rig rig;
    auto pop = zeroed<Actions>();
    pop.pop_vlan = true;
    auto push = zeroed<Actions>();
    push.has_push = true;
    push.push.vlan = {htons(0x88A8), {UINT16_MAX}};
    Actions swap = push;
    swap.pop_vlan = true;
    Pipe* pipe = rig.pipe({.match = match_destination(kPerEntry), .actions = {pop, push, swap}});
    push.push.vlan.vlan_hdr.tci = htons(0x2005);
    for (uint8_t i = 0; i < 3; ++i) rig.add(pipe, {.match = match_destination(i), .action_index = i, .actions = push});
    const auto check = [&](uint32_t address, const std::vector<Tag>& before, const std::vector<Tag>& after) {
        const Datagram inner = ip4({.destination = address});
        EXPECT_EQ(rig.through(eth({.tags = before}, inner)).frame, eth({.tags = after}, inner)) << address;
    };
    check(0, {{1, 0x88A8}, {2}}, {{2}});
    check(0, {{1}}, {});
    check(0, {}, {});
    check(1, {}, {{0x2005, 0x88A8}});
    check(1, {{1}}, {{0x2005, 0x88A8}, {1}});
    check(2, {{1}}, {{0x2005, 0x88A8}});
}

// RFC 7915, with the prefix of RFC 6052.
TEST(FlowAction, Nat64TranslatesBothWays) {
    Rig rig;
    Pipe* pipe = rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL});
    for (const bool from4 : {true, false}) {
        EntrySpec entry{.actions = zeroed<Actions>(), .fwd = to_program()};
        entry.match.parser_meta.outer_l3_type = from4 ? DOCA_FLOW_L3_META_IPV4 : DOCA_FLOW_L3_META_IPV6;
        entry.actions->nat64.original_l3_type = from4 ? DOCA_FLOW_L3_TYPE_IP4 : DOCA_FLOW_L3_TYPE_IP6;
        rig.add(pipe, entry);
    }
    const Ip4 four{.service = 0xB8, .ttl = 9};
    const Ip6 six{address6("64:ff9b::1.2.3.4"), address6("64:ff9b::8.8.8.8"), 0xB8, 0, 9};
    for (const Eth& link : {Eth{}, Eth{.tags = {{5}}}}) {
        for (const Segment& segment : {udp(), tcp()}) {
            EXPECT_EQ(rig.through(eth(link, ip4(four, segment))).frame, eth(link, ip6(six, segment)));
            EXPECT_EQ(rig.through(eth(link, ip6(six, segment))).frame, eth(link, ip4(four, segment)));
        }
    }
    Ip4 with_options = four;
    with_options.options = {1, 1, 1, 1};
    EXPECT_EQ(rig.through(eth({}, ip4(with_options))).frame, eth({}, ip6(six)));
    EXPECT_EQ(rig.through(eth({}, ip4(four, udp({.checksum = false})))).frame, eth({}, ip6(six)));
}

TEST(FlowAction, TheNextPipeSeesTheChangedPacket) {
    Rig rig;
    Pipe* second = rig.rule({.root = false, .match = match_destination(5)});
    Actions actions = actions_on(DOCA_FLOW_L3_TYPE_IP4);
    actions.outer.ip4.dst_ip = htonl(5);
    actions.pop_vlan = true;
    rig.rule({.actions = {actions}, .fwd = to_pipe(second)});
    EXPECT_EQ(rig.fate(eth({.tags = {{1}}})), "queues 0");
}

}  // namespace
}  // namespace softdpu::test::flow
