// SPDX-License-Identifier: Apache-2.0
// What NVIDIA's documentation forbids is refused, and the settings that limit a card limit softdpu.
#include <doca_flow_tune_server.h>
#include <unistd.h>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

TEST(FlowStrictness, AnAclPipeIsNoRoot) {
    Rig rig;
    refused(rig.try_pipe({.type = DOCA_FLOW_PIPE_ACL, .match = match_destination(kPerEntry)}), DOCA_ERROR_INVALID_VALUE,
            {"ACL", "root"});
}

TEST(FlowStrictness, AControlPipeHasEightPriorities) {
    Rig rig;
    Pipe* pipe = rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL});
    refused(rig.try_add(pipe, {.priority = 8, .fwd = to_port(1)}), DOCA_ERROR_INVALID_VALUE,
            {"priority is 8", "0 to 7"});
    rig.add(pipe, {.priority = 7, .fwd = to_program()});
    EXPECT_EQ(rig.fate(eth()), "queues 0");
}

TEST(FlowStrictness, ATypeIsNotChangeable) {
    Rig rig;
    auto match = zeroed<Match>();
    all_ones(match.inner.l4_type_ext);
    refused(rig.try_pipe({.match = match}), DOCA_ERROR_INVALID_VALUE, {"inner.l4_type_ext", "changeable"});
    ok(rig.try_pipe({.mask = match}));
}

TEST(FlowStrictness, LpmAndAclPipesHaveNoMeterOrSharedCounter) {
    Rig rig;
    auto shared = zeroed<doca_flow_monitor>();
    auto metered = shared;
    shared.counter_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    metered.meter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    metered.non_shared_meter.cir = 1000;
    for (const auto type : {DOCA_FLOW_PIPE_LPM, DOCA_FLOW_PIPE_ACL}) {
        PipeSpec spec{.type = type, .root = false, .match = match_destination(kPerEntry), .monitor = shared};
        refused(rig.try_pipe(spec), DOCA_ERROR_INVALID_VALUE, {"shared counter"});
        spec.monitor = metered;
        refused(rig.try_pipe(spec), DOCA_ERROR_INVALID_VALUE, {"meter"});
    }
}

TEST(FlowStrictness, EntriesChooseTheirSharedEncapOrTheirForward) {
    Rig rig;
    auto actions = zeroed<Actions>();
    actions.encap_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    actions.shared_encap_id = kPerEntry;
    refused(rig.try_pipe({.actions = {actions}, .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE)}), DOCA_ERROR_INVALID_VALUE,
            {"two pipes"});
    ok(rig.try_pipe({.actions = {actions}}));
}

TEST(FlowStrictness, GeneveOptionsHaveSevenWords) {
    Rig rig;
    auto option = zeroed<doca_flow_parser_geneve_opt_cfg>();
    option.option_len = 8;
    all_ones(option.data_mask);
    doca_flow_parser* parser = nullptr;
    refused(doca_flow_parser_geneve_opt_create(rig.ports[0], &option, 1, &parser), DOCA_ERROR_INVALID_VALUE,
            {"8 words", "7"});
    option.data_mask[3] = 0;
    ok(doca_flow_parser_geneve_opt_create(rig.ports[0], &option, 1, &parser));
    ok(doca_flow_parser_geneve_opt_destroy(parser));
}

Actions new_destination_mac() {
    auto actions = zeroed<Actions>();
    all_ones(actions.outer.eth.dst_mac);
    return actions;
}

TEST(FlowStrictness, ActionMemoryLimitsTheEntriesThatNeedIt) {
    Rig rig({.action_memory = 128});
    Pipe* pipe = rig.pipe({.match = match_destination(kPerEntry), .actions = {new_destination_mac(), mark(kPerEntry)}});
    const auto entry = [](uint32_t address, uint8_t set) {
        return EntrySpec{.match = match_destination(address), .action_index = set, .actions = mark(1)};
    };
    Entry* first = rig.add(pipe, entry(1, 0));
    rig.add(pipe, entry(2, 0));
    refused(rig.try_add(pipe, entry(3, 0)), DOCA_ERROR_NO_MEMORY,
            {"2 entries", "doca_flow_port_cfg_set_actions_mem_size"});
    Entry* plain = rig.add(pipe, entry(4, 1));
    const Actions actions = mark(1);
    const auto update = [&] {
        return doca_flow_pipe_basic_update_entry(0, pipe, 0, &actions, nullptr, nullptr, kNow, plain);
    };
    refused(update(), DOCA_ERROR_NO_MEMORY, {"2 entries"});
    rig.remove(first);
    ok(update());
    ok(update());
    rig.process();
    refused(rig.try_add(pipe, entry(3, 0)), DOCA_ERROR_NO_MEMORY, {"2 entries"});
    rig.remove(plain);
    rig.add(pipe, entry(3, 0));
}

TEST(FlowStrictness, APortWithoutActionMemoryWorksAndSaysSo) {
    Rig rig({.action_memory = {}});
    testing::internal::CaptureStderr();
    Pipe* pipe = rig.pipe({.actions = {new_destination_mac()}});
    EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("[flow-unportable]"));
    rig.add(pipe, {.actions = zeroed<Actions>()});
    EXPECT_EQ(rig.through(eth()).frame, eth({.destination = {}}));
}

Match to_port_number(doca_flow_l4_type_ext protocol, uint16_t number) {
    Match match = match_on({}, protocol);
    match.outer.transport.dst_port = htons(number);
    return match;
}

struct Ignored {
    const char* name;
    PipeSpec pipe;
    EntrySpec entry;
    const char* finding;
};

std::vector<Ignored> ignored_matches() {
    constexpr auto kTcp = DOCA_FLOW_L4_TYPE_EXT_TCP;
    auto untyped = zeroed<Match>();
    all_ones(untyped.outer.ip4.dst_ip);
    auto parsed = zeroed<Match>();
    parsed.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_UDP;
    auto marked = zeroed<Match>();
    marked.meta.pkt_meta = 1;
    Actions changes_ttl = zeroed<Actions>();
    changes_ttl.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    changes_ttl.outer.ip4.ttl = 0xFF;
    return {
        {"TypeAlone", {.match = match_on(DOCA_FLOW_L3_TYPE_IP4)}, {}, "takes every packet"},
        {"OtherAction",
         {.actions = {mark(1)}},
         {.actions = new_destination_mac()},
         "outer.eth.dst_mac, which is not among"},
        {"OtherMark", {.actions = {mark(1)}}, {.actions = mark(2)}, "has another constant"},
        {"NoDescriptor", {.actions = {changes_ttl}}, {.actions = zeroed<Actions>()}, "outer.ipv4.ttl to 0"},
        {"OtherHeader", {}, {.match = to_port_number(kTcp, 80)}, "outer.tcp.dst_port, which pipe 'subject' does not"},
        {"UntypedMask", {.mask = untyped}, {}, "their l3_type is not"},
        {"OtherConstant",
         {.match = to_port_number(kTcp, 80)},
         {.match = to_port_number(kTcp, 443)},
         "outer.tcp.dst_port, for which"},
        {"OtherProtocol",
         {.match = to_port_number(kTcp, 0xFFFF)},
         {.match = to_port_number(DOCA_FLOW_L4_TYPE_EXT_UDP, 53)},
         "l4_type_ext, for which"},
        {"ParserMeta", {}, {.match = parsed}, "parser_meta.outer_l4_type, which"},
        {"ControlPipe",
         {.type = DOCA_FLOW_PIPE_CONTROL,
          .more = [=](doca_flow_pipe_cfg* cfg) { return doca_flow_pipe_cfg_set_match(cfg, &parsed, nullptr); }},
         {.fwd = to_program()},
         "has no match"},
        {"ControlMeta",
         {.type = DOCA_FLOW_PIPE_CONTROL},
         {.match = marked, .fwd = to_program()},
         "without a match_mask"},
    };
}

/// Each has a process of its own, since a finding is made once for each line of a program.
class FlowIgnoredMatch : public testing::TestWithParam<size_t> {};
INSTANTIATE_TEST_SUITE_P(Cases, FlowIgnoredMatch, testing::Range<size_t>(0, ignored_matches().size()),
                         [](const auto& each) { return ignored_matches()[each.param].name; });

TEST_P(FlowIgnoredMatch, IsAFinding) {
    const Ignored ignored = ignored_matches()[GetParam()];
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(
        {
            Rig rig;
            rig.add(rig.pipe(ignored.pipe), ignored.entry);
            _exit(0);
        },
        testing::ExitedWithCode(0), testing::HasSubstr(ignored.finding));
}

TEST(FlowTune, LeadsToTheInspector) {
    doca_flow_tune_cfg* tune = nullptr;
    ok(doca_flow_tune_cfg_create(&tune));
    ok(doca_flow_tune_cfg_set_profile(tune, DOCA_FLOW_TUNE_PROFILE_FULL));
    const Rig rig({.more = [&](doca_flow_cfg* cfg) { return doca_flow_cfg_set_tune_cfg(cfg, tune); }});
    ok(doca_flow_tune_cfg_destroy(tune));
    doca_flow_tune_server_cfg* server = nullptr;
    ok(doca_flow_tune_server_cfg_create(&server));
    ok(doca_flow_tune_server_init(server));
    EXPECT_THAT(take_log(),
                testing::ElementsAre(testing::HasSubstr("softdpu flow graph --pid " + std::to_string(getpid()))));
    ok(doca_flow_tune_server_cfg_destroy(server));
    doca_flow_tune_server_destroy();
}

}  // namespace
}  // namespace softdpu::test::flow
