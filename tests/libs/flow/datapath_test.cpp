// SPDX-License-Identifier: Apache-2.0
// The packet path under bad packets, loops and load. Reads out of bounds show in the sanitizer build.
#include <random>

#include "libs/flow/tunnels.hpp"
#include "support/allocations.hpp"

namespace softdpu::test::flow {
namespace {

std::vector<Actions> every_action() {
    std::vector<Actions> sets = {decap(true), decap(false)};
    for (const Tunnel& tunnel : tunnels()) {
        sets.push_back(encap(tunnel, sets.size() % 2 == 0 ? DOCA_FLOW_L3_TYPE_IP4 : DOCA_FLOW_L3_TYPE_IP6));
    }
    const auto next = [&]() -> Actions& { return sets.emplace_back(zeroed<Actions>()); };
    next().pop_vlan = true;
    next().has_push = true;
    sets.back().push.vlan = {htons(0x8100), {htons(5)}};
    next().nat64.original_l3_type = DOCA_FLOW_L3_TYPE_IP4;
    next().nat64.original_l3_type = DOCA_FLOW_L3_TYPE_IP6;
    doca_flow_header_format& four = next().outer;
    four.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    four.ip4.dst_ip = htonl(5);
    four.ip4.next_proto = IPPROTO_TCP;
    four.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TCP;
    four.tcp.ack_num = htonl(5);
    doca_flow_header_format& six = next().outer;
    six.l3_type = DOCA_FLOW_L3_TYPE_IP6;
    six.ip6.dst_ip[3] = htonl(5);
    six.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP;
    six.udp.l4_port.dst_port = htons(DOCA_FLOW_GTPU_DEFAULT_PORT);
    next().tun.type = DOCA_FLOW_TUN_GTPU;
    sets.back().tun.gtp_teid = htonl(5);
    return sets;
}

// A control pipe that reads deep fields, and then two flooding pipes, so that each packet meets each pair of actions.
// Gives the number of copies.
size_t build_gauntlet(Rig& rig) {
    static uint16_t queues[] = {0, 1};
    doca_flow_fwd fwd = to_queues(queues, DOCA_FLOW_RSS_AUTO);
    const std::vector<Actions> sets = every_action();
    for (int stage = 0; stage < 2; ++stage) {
        Pipe* pipe = rig.pipe(
            {.type = DOCA_FLOW_PIPE_HASH,
             .root = false,
             .size = 32,
             .actions = sets,
             .descs = {{DOCA_FLOW_ACTION_COPY, {{"inner.tcp.ack_num", 0}, {"outer.ipv4.src_ip", 0}, 32}}},
             .monitor = counting(),
             .fwd = fwd,
             .more = [](doca_flow_pipe_cfg* cfg) {
                 return doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING);
             }});
        for (uint32_t i = 0; i < sets.size(); ++i) {
            rig.add(pipe, {.index = i, .action_index = static_cast<uint8_t>(i), .actions = sets[i]});
        }
        fwd = to_pipe(pipe);
    }
    std::vector<Match> matches(5, match_on());
    matches[0].parser_meta.outer_l4_checksum_ok = matches[0].parser_meta.outer_ip4_checksum_ok = 1;
    matches[0].parser_meta.inner_l4_checksum_ok = matches[0].parser_meta.inner_ip4_checksum_ok = 1;
    matches[1].tun.type = DOCA_FLOW_TUN_MPLS_O_UDP;
    matches[1].tun.mpls[4].label = 1;
    matches[2].tun.type = DOCA_FLOW_TUN_GTPU;
    matches[2].tun.gtp_ext_psc_qfi = 1;
    matches[3].inner.l3_type = DOCA_FLOW_L3_TYPE_IP6;
    matches[3].inner.ip6.dst_ip[3] = 1;
    Pipe* root = rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL});
    for (uint32_t i = 0; i < matches.size(); ++i) rig.add(root, {.match = matches[i], .priority = i, .fwd = fwd});
    return sets.size() * sets.size();
}

// Reads every byte, and allocates nothing.
void sum_at_the_queues(Rig& rig, uint64_t& sum) {
    const auto sink = [](void* total, const softdpu_flow_packet* packets, size_t count) {
        for (const softdpu_flow_packet& packet : std::span(packets, count)) {
            uint8_t copy[SOFTDPU_FLOW_MAX_FRAME];
            if (packet.length < 14 || packet.length > sizeof copy) std::abort();
            std::memcpy(copy, packet.data, packet.length);
            *static_cast<uint64_t*>(total) += copy[packet.length - 1];
        }
        return count;
    };
    ok(softdpu_flow_port_set_sink(rig.ports[0], SOFTDPU_FLOW_EXIT_QUEUES, sink, &sum));
}

TEST(FlowBadPacket, EveryTruncationIsCountedAndGoesOn) {
    Rig rig;
    rig.rule({});
    for (const Bytes& frame : menagerie()) {
        if (frame[13] == 0x06) continue;  // ARP has no length to contradict.
        for (size_t size = 14; size < frame.size(); ++size) {
            const Bytes cut(frame.data(), frame.data() + size);
            const uint64_t before = rig.counters().malformed;
            ASSERT_EQ(rig.through(cut).frame, cut);
            ASSERT_EQ(rig.counters().malformed, before + 1) << testing::PrintToString(cut);
        }
    }
}

TEST(FlowBadPacket, HeadersThatContradictTheFrameAreCounted) {
    Rig rig;
    const auto patched = [](Bytes frame, size_t at, uint8_t value) {
        frame.at(at) = value;
        return frame;
    };
    const auto carrying = [](const Segment& segment) { return eth({}, ip4({}, segment)); };
    const std::pair<const char*, Bytes> cases[] = {
        {"version", patched(eth(), 14, 0x55)},
        {"short header", patched(eth(), 14, 0x44)},
        {"long header", patched(eth(), 14, 0x4F)},
        {"total under the header", patched(eth(), 17, 19)},
        {"version 6", patched(eth({}, ip6()), 14, 0x40)},
        {"extension", patched(eth({}, ip6({}, extended(60, udp()))), 55, 200)},
        {"short tcp", patched(carrying(tcp()), 46, 0x40)},
        {"long tcp", patched(carrying(tcp()), 46, 0xF0)},
        {"geneve options", patched(carrying(geneve(1, {}, ip4())), 42, 63)},
        {"gtp extension", patched(carrying(gtp(1, 9, ip4())), 54, 0)},
        {"inner", carrying(vxlan(1, patched(eth(), 16, 1)))}};
    for (const auto& [name, frame] : cases) {
        const uint64_t before = rig.counters().malformed;
        EXPECT_EQ(rig.fate(frame), "kernel 0") << name;
        EXPECT_EQ(rig.counters().malformed, before + 1) << name;
    }
    rig.receive({join({eth(), Bytes(20)})});  // Padding is no fault.
    EXPECT_EQ(rig.counters().malformed, std::size(cases));
}

TEST(FlowBadPacket, RuntsAndGiantsAreDropped) {
    Rig rig;
    const auto sized = [](size_t size) { return eth({}, ip4({}, udp({}, payload(size - 42)))); };
    EXPECT_EQ(describe(rig.receive({{}, Bytes(13), sized(SOFTDPU_FLOW_MAX_FRAME + 1), Bytes(70000)})), "none");
    EXPECT_EQ(describe(rig.transmit(Bytes(13))), "none");
    EXPECT_EQ(rig.counters().bad_size, 5U);
    EXPECT_EQ(rig.through(sized(SOFTDPU_FLOW_MAX_FRAME)).frame, sized(SOFTDPU_FLOW_MAX_FRAME));
    rig.rule({.actions = {encap(tunnels()[0], DOCA_FLOW_L3_TYPE_IP4)}});
    EXPECT_EQ(rig.through(sized(SOFTDPU_FLOW_MAX_FRAME - 50)).frame.size(), SOFTDPU_FLOW_MAX_FRAME);
    EXPECT_EQ(rig.fate(sized(SOFTDPU_FLOW_MAX_FRAME - 49)), "none");
    EXPECT_EQ(rig.counters().bad_size, 6U);
}

TEST(FlowBadPacket, CutAndGarbledPacketsSurviveEachPairOfActions) {
    Rig rig;
    const size_t copies = build_gauntlet(rig);
    uint64_t sum = 0;
    sum_at_the_queues(rig, sum);
    std::mt19937 random(1);
    for (const Bytes& frame : menagerie()) {
        for (int round = 0; round < 60; ++round) {
            Bytes bad = round == 0 ? join({frame, Bytes(SOFTDPU_FLOW_MAX_FRAME - frame.size())}) : frame;
            for (int i = 0; i < round % 4; ++i) bad[12 + random() % (bad.size() - 12)] = static_cast<uint8_t>(random());
            const size_t size = round % 3 == 1 ? 14 + random() % (bad.size() - 14) : bad.size();
            rig.receive({Bytes(bad.data(), bad.data() + size)});
        }
    }
    const softdpu_flow_port_counters counters = rig.counters();
    const uint64_t sent = counters.sent[SOFTDPU_FLOW_EXIT_QUEUES];
    EXPECT_GT(sent, counters.received * copies / 2);  // An action drops what lacks its headers.
    EXPECT_LE(sent + counters.bad_size + counters.dropped, counters.received * copies);
    EXPECT_GT(counters.malformed, counters.received / 4);
    EXPECT_GT(sum, 0U);
}

TEST(FlowLoop, EndsAfterSixtyFourPipes) {
    Rig rig;
    Pipe* pipe = rig.second_pipe({.monitor = counting(), .fwd = to_pipe(nullptr)});
    Entry* entry = rig.add(pipe, {.fwd = to_pipe(pipe)});
    EXPECT_EQ(describe(rig.receive({eth(), eth()})), "none");
    EXPECT_EQ(rig.counters().looped, 2U);
    EXPECT_EQ(count_of(entry).first, 2 * 63U);
}

TEST(FlowLoop, SixtyFourPipesAreNoLoop) {
    Rig rig;
    doca_flow_fwd next = to_program();
    for (int left = 64; left > 0; --left) next = to_pipe(rig.rule({.root = left == 1, .fwd = next}));
    EXPECT_EQ(rig.fate(eth()), "queues 0");
}

// Unchecked, it would make two to the power of 63 copies.
TEST(FlowLoop, AFloodIntoItselfEnds) {
    Rig rig;
    Pipe* pipe = rig.second_pipe(
        {.type = DOCA_FLOW_PIPE_HASH, .size = 2, .fwd = to_pipe(nullptr), .more = [](doca_flow_pipe_cfg* cfg) {
             return doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING);
         }});
    for (const uint32_t index : {0, 1}) rig.add(pipe, {.index = index, .fwd = to_pipe(pipe)});
    EXPECT_EQ(rig.fate(eth()), "none");
    EXPECT_GT(rig.counters().looped, 0U);
}

TEST(FlowDatapath, AllocatesOnlyInAThreadsFirstCall) {
    Rig rig;
    build_gauntlet(rig);
    uint64_t sum = 0;
    sum_at_the_queues(rig, sum);
    const std::vector<Bytes> frames = menagerie();
    std::vector<softdpu_flow_packet> packets(frames.size());
    for (size_t i = 0; i < frames.size(); ++i)
        packets[i] = {frames[i].data(), static_cast<uint32_t>(frames[i].size()), 0, 0, 0};
    ok(softdpu_flow_port_receive(rig.ports[0], packets.data(), 1));
    const size_t before = allocation_count();
    const uint64_t first = sum;
    ok(softdpu_flow_port_receive(rig.ports[0], packets.data(), packets.size()));
    EXPECT_EQ(allocation_count(), before);
    EXPECT_GT(sum, first);
}

}  // namespace
}  // namespace softdpu::test::flow
