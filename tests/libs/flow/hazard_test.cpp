// SPDX-License-Identifier: Apache-2.0
// Rules and packets that would otherwise pass for right ones.
#include <arpa/inet.h>

#include "libs/flow/rig.hpp"
#include "libs/flow/tunnels.hpp"

namespace softdpu::test::flow {
namespace {

TEST(FlowHazard, AnAclEntryIsHeldToItsPipe) {
    Rig rig;
    Match shape = match_on(DOCA_FLOW_L3_TYPE_NONE, DOCA_FLOW_L4_TYPE_EXT_TCP);
    shape.parser_meta.outer_l3_type = DOCA_FLOW_L3_META_IPV4;
    all_ones(shape.outer.tcp.l4_port);
    Pipe* pipe = rig.second_pipe({.type = DOCA_FLOW_PIPE_ACL, .match = shape, .actions = {mark(1)}});
    EntrySpec entry{.match = match_on(DOCA_FLOW_L3_TYPE_NONE, DOCA_FLOW_L4_TYPE_EXT_TCP), .mask = zeroed<Match>()};
    entry.mask->outer.tcp.l4_port.dst_port = htons(1023);
    rig.add(pipe, entry);
    EXPECT_EQ(rig.mark_of(eth({}, ip4({}, tcp()))), 1);
    EXPECT_EQ(rig.mark_of(eth({}, ip4({}, udp()))), Rig::kMissed);
    EXPECT_EQ(rig.mark_of(eth({}, ip6({}, tcp()))), Rig::kMissed);
    all_ones(entry.mask->outer.eth.type);
    take_log();
    refused(rig.try_add(pipe, entry), DOCA_ERROR_INVALID_VALUE, {"'subject'", "outer.eth.type"});
}

TEST(FlowHazard, AnAclEntryForAnyPortKeepsItsProtocol) {
    Rig rig;
    Pipe* pipe = rig.second_pipe({.type = DOCA_FLOW_PIPE_ACL, .actions = {mark(kPerEntry)}});
    const Match any_tcp = match_on(DOCA_FLOW_L3_TYPE_IP4, DOCA_FLOW_L4_TYPE_EXT_TCP);
    rig.add(pipe, {.match = any_tcp, .mask = any_tcp, .priority = 1, .actions = mark(1)});
    rig.add(pipe, {.match = any_tcp, .mask = zeroed<Match>(), .priority = 2, .actions = mark(2)});
    EXPECT_EQ(rig.mark_of(eth({}, ip4({}, tcp()))), 1);
    EXPECT_EQ(rig.mark_of(eth({}, ip4({}, udp()))), 2);
    EXPECT_EQ(rig.mark_of(eth({}, ip6({}, tcp()))), 2);
}

TEST(FlowHazard, DecapDropsWhatTheTunnelDoesNotCarry) {
    Rig rig;
    rig.rule({.actions = {decap(true)}});
    EXPECT_EQ(rig.fate(eth({}, ip4({}, ip_in_ip(ip4())))), "none");
    EXPECT_EQ(rig.through(eth({}, ip4({}, vxlan(1, eth())))).frame, eth());
}

TEST(FlowHazard, VxlanCarriesBareIpOnlyWithGpeWhichNamesIt) {
    Rig rig;
    auto actions = zeroed<Actions>();
    actions.encap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.encap_cfg.encap.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    actions.encap_cfg.encap.tun.type = DOCA_FLOW_TUN_VXLAN;
    take_log();
    refused(rig.try_pipe({.actions = {actions}}), DOCA_ERROR_INVALID_VALUE, {"is_l2"});
    actions.encap_cfg.encap.tun.vxlan_type = DOCA_FLOW_TUN_EXT_VXLAN_GPE;
    rig.rule({.actions = {actions}});
    EXPECT_EQ(rig.through(eth({}, ip6())).frame[14 + 20 + 8 + 3], DOCA_FLOW_VXLAN_GPE_TYPE_IPV6);
}

TEST(FlowHazard, TheFinalSegmentStaysInThePseudoHeader) {
    const Ip6 final_hop;
    Segment segment = udp();
    segment.first_extension = 43;
    segment.extensions =
        join({{17, 2, 4, 1, 0, 0, 0, 0}, Bytes(final_hop.destination.begin(), final_hop.destination.end())});
    Bytes frame = eth({}, ip6(final_hop, segment));
    frame[14 + 39] = 7;  // The next hop.

    Rig rig;
    Match sound = zeroed<Match>();
    sound.parser_meta.outer_l4_checksum_ok = 1;
    auto actions = zeroed<Actions>();
    actions.outer.l3_type = DOCA_FLOW_L3_TYPE_IP6;
    assign(actions.outer.ip6.dst_ip, final_hop.destination);
    rig.rule({.match = sound, .actions = {actions}, .miss = forward(DOCA_FLOW_FWD_DROP)});
    EXPECT_EQ(rig.through(frame).frame, eth({}, ip6(final_hop, segment)));
}

TEST(FlowHazard, ABatchedUpdateKeepsItsPipe) {
    Rig rig;
    Pipe* next = rig.rule({.name = "next", .root = false});
    Pipe* root = rig.pipe({.fwd = forward(DOCA_FLOW_FWD_CHANGEABLE)});
    Entry* entry = rig.add(root, {.fwd = forward(DOCA_FLOW_FWD_DROP)});
    const doca_flow_fwd fwd = to_pipe(next);
    ok(doca_flow_pipe_basic_update_entry(0, root, 0, nullptr, nullptr, &fwd, kBatched, entry));
    doca_flow_pipe_destroy(next);
    EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr("'next' was not destroyed")));
    rig.process();
    EXPECT_EQ(rig.fate(eth()), "queues 0");
}

TEST(FlowHazard, AFloodingLoopMakesFewCopies) {
    Rig rig;
    Pipe* pipe = rig.second_pipe(
        {.type = DOCA_FLOW_PIPE_HASH, .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE), .more = [](doca_flow_pipe_cfg* cfg) {
             return doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING);
         }});
    for (uint32_t index = 0; index < 64; ++index) rig.add(pipe, {.index = index, .fwd = to_pipe(pipe)});
    EXPECT_EQ(rig.fate(eth()), "none");
    EXPECT_THAT(rig.counters().looped, testing::AllOf(testing::Gt(64), testing::Le(4096)));
}

// `exit` destroys its thread's thread-local objects before it calls the handlers.
TEST(FlowHazard, AnExitHandlerMaySendPackets) {
    const auto program = [] {
        static Rig& rig = *new Rig;
        static const Bytes& frame = *new Bytes(eth());
        rig.rule({.actions = {mark(1)}, .fwd = forward(DOCA_FLOW_FWD_DROP)});
        rig.receive({frame});
        std::atexit([] {
            const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
            ok(softdpu_flow_port_receive(rig.ports[0], &packet, 1));
            std::_Exit(static_cast<int>(rig.counters().dropped));
        });
        std::exit(0);
    };
    EXPECT_EXIT(program(), testing::ExitedWithCode(2), "");
}

}  // namespace
}  // namespace softdpu::test::flow
