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
    rig.add(pipe, entry(4, 1));
    rig.remove(first);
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
