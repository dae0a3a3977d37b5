// SPDX-License-Identifier: Apache-2.0
// Where packets go: ports, domains, misses, sinks and RSS.
#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

TEST(FlowForward, EachForwardServesForAHitAndForAMiss) {
    Rig rig;
    Pipe* next = rig.rule({.name = "next", .root = false, .fwd = to_port(1)});
    const std::pair<doca_flow_fwd, const char*> forwards[] = {
        {to_port(1), "wire 1"},    {to_port(0), "wire 0"},    {to_program(), "queues 0"},
        {to_kernel(), "kernel 0"}, {to_pipe(next), "wire 1"}, {forward(DOCA_FLOW_FWD_DROP), "none"}};
    ok(doca_flow_port_update_default_miss(rig.ports[0], DOCA_FLOW_PORT_DEFAULT_MISS_DROP, false));
    Pipe* pipe = rig.pipe(
        {.match = match_destination(kPerEntry), .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE), .miss = to_pipe(next)});
    EXPECT_EQ(rig.fate(packet_to(2)), "wire 1");
    for (const auto& [fwd, fate] : forwards) {
        Entry* entry = rig.add(pipe, {.match = match_destination(1), .fwd = fwd});
        EXPECT_EQ(rig.fate(packet_to(1)), fate);
        rig.remove(entry);
        ok(doca_flow_pipe_update_miss(pipe, &fwd));
        EXPECT_EQ(rig.fate(packet_to(1)), fate);
    }
    EXPECT_EQ(rig.counters().received, 13U);
    EXPECT_EQ(rig.counters().dropped, 2U);
}

TEST(FlowForward, EntriesChooseThePortOrPipeThatThePipeLeavesOpen) {
    Rig rig;
    Pipe* ports = rig.pipe({.root = false, .match = match_destination(kPerEntry), .fwd = to_port(UINT16_MAX)});
    for (uint16_t id = 0; id < 2; ++id) rig.add(ports, {.match = match_destination(id), .fwd = to_port(id)});
    rig.add(rig.pipe({.fwd = to_pipe(nullptr)}), {.fwd = to_pipe(ports)});
    EXPECT_EQ(rig.fate(packet_to(0)), "wire 0");
    EXPECT_EQ(rig.fate(packet_to(1)), "wire 1");
}

TEST(FlowForward, ThePortsDefaultTakesWhatNoPipeDecides) {
    Rig rig;
    EXPECT_EQ(rig.fate(eth(), 1), "kernel 1");
    ok(doca_flow_port_update_default_miss(rig.ports[0], DOCA_FLOW_PORT_DEFAULT_MISS_RSS, true));
    EXPECT_EQ(rig.fate(eth()), "queues 0");
    EXPECT_EQ(count_of(get(doca_flow_port_query_default_miss, rig.ports[0])), Count(1, eth().size()));
    ok(doca_flow_port_update_default_miss(rig.ports[0], DOCA_FLOW_PORT_DEFAULT_MISS_DROP, true));
    Pipe* pipe = rig.rule({.match = match_destination(1), .more = [](doca_flow_pipe_cfg* cfg) {
                               return doca_flow_pipe_cfg_set_miss_counter(cfg, true);
                           }});
    EXPECT_EQ(describe(rig.receive({packet_to(2), packet_to(1), packet_to(3)})), "queues 0");
    EXPECT_EQ(count_of(get(doca_flow_resource_query_pipe_miss, pipe)), Count(2, 2 * eth().size()));
    EXPECT_EQ(rig.fate(eth(), 1), "kernel 1");
}

TEST(FlowForward, EgressSeesWhatTheProgramSendsAndWhatThePairForwards) {
    Rig rig;
    EXPECT_EQ(describe(rig.transmit(eth(), 1)), "wire 1");
    rig.rule({.domain = DOCA_FLOW_PIPE_DOMAIN_EGRESS,
              .port = 1,
              .match = match_destination(1),
              .fwd = forward(DOCA_FLOW_FWD_DROP)});
    rig.rule({.fwd = to_port(1)});
    EXPECT_EQ(describe(rig.transmit(packet_to(1), 1)), "none");
    EXPECT_EQ(describe(rig.transmit(packet_to(2), 1)), "wire 1");
    EXPECT_EQ(describe(rig.transmit(packet_to(1), 0)), "wire 0");
    EXPECT_EQ(rig.fate(packet_to(1)), "none");
    EXPECT_EQ(rig.fate(packet_to(2)), "wire 1");
    EXPECT_EQ(rig.fate(packet_to(1), 1), "kernel 1");
    EXPECT_EQ(rig.counters(1).transmitted, 3U);
}

TEST(FlowForward, EgressMatchesTheProgramsMetadataAndLeavesByItsOwnPort) {
    Rig rig;
    Match match = match_on();
    Match mask = match_on();
    match.meta.pkt_meta = htonl(0x1234);
    all_ones(mask.meta.pkt_meta);
    rig.rule({.domain = DOCA_FLOW_PIPE_DOMAIN_EGRESS,
              .match = match,
              .mask = mask,
              .fwd = to_port(0),
              .miss = forward(DOCA_FLOW_FWD_DROP)});
    EXPECT_EQ(describe(rig.transmit(eth(), 0, 0x1234)), "wire 0");
    EXPECT_EQ(describe(rig.transmit(eth(), 0, 0x1235)), "none");
}

TEST(FlowForward, ALongBurstKeepsItsOrderAndItsInput) {
    Rig rig;
    auto actions = zeroed<Actions>();
    actions.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    actions.outer.ip4.ttl = 9;
    rig.rule({.actions = {actions}, .fwd = to_port(1)});
    const auto frame = [](uint32_t i, uint8_t ttl) {
        return eth({}, ip4({.source = i, .ttl = ttl}, udp({}, payload(i * 9))));
    };
    std::vector<Bytes> frames;
    frames.reserve(1000);
    for (uint32_t i = 0; i < 1000; ++i) frames.push_back(frame(i, 64));
    const std::vector<Departure> departures = rig.receive(frames);
    ASSERT_EQ(departures.size(), frames.size());
    for (uint32_t i = 0; i < 1000; ++i) {
        ASSERT_EQ(departures[i].frame, frame(i, 9));
        ASSERT_EQ(frames[i], frame(i, 64));
    }
}

TEST(FlowForward, WhatASinkDoesNotTakeIsLost) {
    Rig rig;
    rig.rule({});
    const auto takes_one = [](void*, const softdpu_flow_packet*, size_t) { return size_t{1}; };
    ok(softdpu_flow_port_set_sink(rig.ports[0], SOFTDPU_FLOW_EXIT_QUEUES, takes_one, nullptr));
    rig.receive({eth(), eth(), eth()});
    ok(softdpu_flow_port_set_sink(rig.ports[0], SOFTDPU_FLOW_EXIT_QUEUES, nullptr, nullptr));
    rig.receive({eth()});
    EXPECT_THAT(rig.counters().sent, testing::ElementsAre(0, 1, 0));
    EXPECT_THAT(rig.counters().lost, testing::ElementsAre(0, 3, 0));
}

TEST(FlowForward, WhatWentToAFlushedPipeOrAStoppedPortIsDropped) {
    Rig rig;
    Pipe* far = rig.rule({.domain = DOCA_FLOW_PIPE_DOMAIN_EGRESS, .port = 1, .fwd = to_port(1)});
    rig.rule({.match = match_destination(1), .fwd = to_pipe(far), .miss = to_port(1)});
    EXPECT_EQ(rig.fate(packet_to(1)), "wire 1");
    doca_flow_port_pipes_flush(rig.ports[1]);
    EXPECT_EQ(rig.fate(packet_to(1)), "none");
    EXPECT_EQ(rig.fate(packet_to(2)), "wire 1");
    ok(doca_flow_port_stop(std::exchange(rig.ports[1], nullptr)));
    EXPECT_EQ(rig.fate(packet_to(2)), "none");
}

// The key and the results are those of Microsoft's "Verifying the RSS Hash Calculation".
constexpr uint8_t kMicrosoftKey[40] = {0x6D, 0x5A, 0x56, 0xDA, 0x25, 0x5B, 0x0E, 0xC2, 0x41, 0x67,
                                       0x25, 0x3D, 0x43, 0xA3, 0x8F, 0xB0, 0xD0, 0xCA, 0x2B, 0xCB,
                                       0xAE, 0x7B, 0x30, 0xB4, 0x77, 0xCB, 0x2D, 0xA3, 0x80, 0x30,
                                       0xF2, 0x0C, 0x6A, 0x42, 0xB7, 0x3B, 0xBE, 0xAC, 0x01, 0xFA};

TEST(FlowRss, GivesMicrosoftsToeplitzVectors) {
    struct Vector {
        Datagram packet;
        uint32_t of_addresses;
        uint32_t with_ports;
    };
    const Vector vectors[] = {
        {ip4({address4(66, 9, 149, 187), address4(161, 142, 100, 80)}, tcp({2794, 1766})), 0x323E8FC2, 0x51CCC178},
        {ip4({address4(199, 92, 111, 2), address4(65, 69, 140, 83)}, tcp({14230, 4739})), 0xD718262A, 0xC626B0EA},
        {ip4({address4(24, 19, 198, 95), address4(12, 22, 207, 184)}, udp({12898, 38024})), 0xD2D0A5DE, 0x5C2B394A},
        {ip6({address6("3ffe:2501:200:1fff::7"), address6("3ffe:2501:200:3::1")}, tcp({2794, 1766})), 0x2CC18CD5,
         0x40207D3D},
        {ip6({address6("3ffe:501:8::260:97ff:fe40:efab"), address6("ff02::1")}, udp({14230, 4739})), 0x0F0C461C,
         0xDDE51BBF}};
    Rig rig({.more = [](doca_flow_cfg* cfg) { return doca_flow_cfg_set_rss_key(cfg, kMicrosoftKey, 40); }});
    uint16_t queues[] = {7, 5, 3, 1};
    const uint32_t addresses = DOCA_FLOW_RSS_IPV4 | DOCA_FLOW_RSS_IPV6;
    for (const uint32_t flags :
         {addresses, addresses | DOCA_FLOW_RSS_TCP | DOCA_FLOW_RSS_UDP, +uint32_t{DOCA_FLOW_RSS_AUTO}}) {
        for (const bool inner : {false, true}) {
            doca_flow_fwd fwd = to_queues(queues, inner ? 0 : flags);
            fwd.rss.inner_flags = inner ? flags : 0;
            Pipe* pipe = rig.rule({.fwd = fwd});
            for (const Vector& vector : vectors) {
                const Departure departure =
                    rig.through(eth({}, inner ? ip4({}, gre({}, vector.packet)) : vector.packet));
                EXPECT_EQ(departure.hash, flags == addresses ? vector.of_addresses : vector.with_ports) << flags;
                EXPECT_EQ(departure.queue, queues[departure.hash % 4]);
            }
            doca_flow_pipe_destroy(pipe);
        }
    }
}

TEST(FlowRss, TheSymmetricHashIsTheSameBothWays) {
    Rig rig;
    uint16_t queues[] = {0, 1, 2};
    doca_flow_fwd fwd = to_queues(queues, DOCA_FLOW_RSS_IPV4 | DOCA_FLOW_RSS_UDP);
    fwd.rss.rss_hash_func = DOCA_FLOW_RSS_HASH_FUNCTION_SYMMETRIC_TOEPLITZ;
    rig.rule({.fwd = fwd});
    std::array<int, 3> hits{};
    for (uint16_t i = 1; i <= 300; ++i) {
        const Departure there = rig.through(eth({}, ip4({i * 77777U, 5}, udp({i, 80}))));
        EXPECT_EQ(rig.through(eth({}, ip4({5, i * 77777U}, udp({80, i})))).hash, there.hash);
        ++hits.at(there.queue);
    }
    EXPECT_THAT(hits, testing::Each(testing::Gt(50)));
}

TEST(FlowRss, OneSidedFlagsIgnoreTheOtherSide) {
    Rig rig;
    uint16_t queues[] = {0, 1};
    rig.rule({.fwd = to_queues(queues, DOCA_FLOW_RSS_IPV4_SRC | DOCA_FLOW_RSS_UDP_DST)});
    const auto hash = [&](const Ip4& ip, const Udp& ports) { return rig.through(eth({}, ip4(ip, udp(ports)))).hash; };
    EXPECT_EQ(hash({1, 2}, {3, 4}), hash({1, 9}, {9, 4}));
    EXPECT_NE(hash({1, 2}, {3, 4}), hash({9, 2}, {3, 4}));
    EXPECT_NE(hash({1, 2}, {3, 4}), hash({1, 2}, {3, 9}));
}

}  // namespace
}  // namespace softdpu::test::flow
