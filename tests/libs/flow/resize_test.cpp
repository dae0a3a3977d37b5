// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

using testing::ElementsAre;

class FlowResize : public testing::TestWithParam<doca_flow_pipe_type> {
protected:
    static void on_pipe(Pipe* /*pipe*/, doca_flow_pipe_status /*status*/, doca_flow_pipe_op op, void* test) {
        static_cast<FlowResize*>(test)->heard.emplace_back(std::array{"congested", "resized", "destroyed"}[op]);
    }
    static doca_error_t on_size(void* test, uint32_t entries) {
        static_cast<FlowResize*>(test)->heard.push_back(std::to_string(entries));
        return static_cast<FlowResize*>(test)->answer;
    }
    static doca_error_t on_entry(void* test, uint16_t /*queue*/, void* /*context*/, void** changed) {
        ++static_cast<FlowResize*>(test)->relocated;
        *changed = test;
        return DOCA_SUCCESS;
    }

    Pipe* make_pipe(bool is_resizable = true) {
        return rig.pipe({.type = GetParam(),
                         .size = 10,
                         .match = match_destination(kPerEntry),
                         .more = [&](doca_flow_pipe_cfg* cfg) {
                             ok(doca_flow_pipe_cfg_set_user_ctx(cfg, this));
                             ok(doca_flow_pipe_cfg_set_congestion_level_threshold(cfg, 80));
                             for (uint16_t queue = 2; queue < Rig::kQueues; ++queue)
                                 ok(doca_flow_pipe_cfg_set_excluded_queue(cfg, queue));
                             return doca_flow_pipe_cfg_set_is_resizable(cfg, is_resizable);
                         }});
    }
    static EntrySpec entry(uint32_t address) { return {.match = match_destination(address), .fwd = to_program()}; }

    std::vector<std::string> heard;
    doca_error_t answer = DOCA_SUCCESS;
    uint32_t relocated = 0;
    Rig rig{{.more = [](doca_flow_cfg* cfg) { return doca_flow_cfg_set_cb_pipe_process(cfg, on_pipe); }}};
};
INSTANTIATE_TEST_SUITE_P(Kinds, FlowResize, testing::Values(DOCA_FLOW_PIPE_BASIC, DOCA_FLOW_PIPE_CONTROL));

TEST_P(FlowResize, ACongestedPipeGrowsAndKeepsItsEntries) {
    Pipe* pipe = make_pipe();
    Entry* first = rig.add(pipe, entry(1));
    for (uint32_t address = 2; address <= 10; ++address) {
        EXPECT_EQ(heard.size(), address > 8 ? 1U : 0U);
        rig.add(pipe, entry(address));
    }
    refused(rig.try_add(pipe, entry(11)), DOCA_ERROR_FULL, {"10 entries"});
    ok(doca_flow_pipe_resize(pipe, 50, on_size, on_entry));
    refused(doca_flow_pipe_resize(pipe, 25, on_size, on_entry), DOCA_ERROR_AGAIN, {"being resized"});
    rig.process(0);
    EXPECT_EQ(relocated, 10U);
    EXPECT_THAT(heard, ElementsAre("congested", "32"));
    rig.process(1);
    for (uint32_t address = 11; address <= 32; ++address) rig.add(pipe, entry(address));
    refused(rig.try_add(pipe, entry(33)), DOCA_ERROR_FULL, {"32 entries"});
    EXPECT_THAT(heard, ElementsAre("congested", "32", "resized", "congested"));
    for (uint32_t address = 1; address <= 32; ++address) EXPECT_EQ(rig.fate(packet_to(address)), "queues 0");
    ok(doca_flow_pipe_remove_entry(0, kNow, first));
    EXPECT_THAT(rig.process(), ElementsAre(Event{first, DOCA_FLOW_ENTRY_OP_DEL, this}));
}

TEST_P(FlowResize, ARefusalOrAnEarlyEndLeavesNothingBehind) {
    Pipe* fixed = make_pipe(false);
    refused(doca_flow_pipe_resize(fixed, 50, nullptr, nullptr), DOCA_ERROR_INVALID_VALUE, {"not resizable"});
    doca_flow_pipe_destroy(fixed);
    Pipe* pipe = make_pipe();
    rig.add(pipe, entry(1));
    refused(doca_flow_pipe_resize(pipe, 0, nullptr, nullptr), DOCA_ERROR_INVALID_VALUE, {"0%"});
    answer = DOCA_ERROR_NO_MEMORY;
    refused(doca_flow_pipe_resize(pipe, 1, on_size, on_entry), DOCA_ERROR_NO_MEMORY, {"callback"});
    ok(doca_flow_pipe_resize(pipe, 1, nullptr, on_entry));
    doca_flow_pipe_destroy(pipe);
    rig.process(0);
    rig.process(1);
    EXPECT_EQ(relocated, 0U);
    EXPECT_THAT(heard, ElementsAre("destroyed", "128", "destroyed"));
}

}  // namespace
}  // namespace softdpu::test::flow
