// SPDX-License-Identifier: Apache-2.0
// Each misuse gives its error and one line that names the pipe and the field, and changes nothing.
#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

TEST(FlowRefusal, AFullPipe) {
    Rig rig;
    for (const auto type : {DOCA_FLOW_PIPE_BASIC, DOCA_FLOW_PIPE_CONTROL, DOCA_FLOW_PIPE_LPM, DOCA_FLOW_PIPE_ACL}) {
        Pipe* pipe = rig.second_pipe({.name = "tiny", .type = type, .size = 2, .match = match_destination(kPerEntry)});
        const auto entry = [](uint32_t address) {
            return EntrySpec{
                .match = match_destination(address), .mask = match_destination(UINT32_MAX), .fwd = to_program()};
        };
        Entry* first = rig.add(pipe, entry(1));
        rig.add(pipe, entry(2));
        refused(rig.try_add(pipe, entry(3)), DOCA_ERROR_FULL, {"tiny", "2"});
        EXPECT_EQ(rig.fate(packet_to(3)), "kernel 0");
        rig.remove(first);
        rig.add(pipe, entry(3));
        EXPECT_EQ(rig.fate(packet_to(3)), "queues 0");
        doca_flow_port_pipes_flush(rig.ports[0]);
    }
}

TEST(FlowRefusal, AFullQueue) {
    Rig rig({.queue_depth = 4});
    Pipe* pipe = rig.pipe({.match = match_destination(kPerEntry)});
    Entry* entry = rig.add(pipe, {.match = match_destination(9)});
    for (uint32_t i = 0; i < 4; ++i) ok(rig.try_add(pipe, {.match = match_destination(i)}));
    refused(rig.try_add(pipe, {.match = match_destination(4)}), DOCA_ERROR_AGAIN, {"subject", "queue"});
    EXPECT_EQ(doca_flow_pipe_remove_entry(0, kNow, entry), DOCA_ERROR_AGAIN);  // It is logged only once.
    EXPECT_EQ(rig.fate(packet_to(4)), "kernel 0");
    EXPECT_EQ(rig.fate(packet_to(9)), "queues 0");
    ok(rig.try_add(pipe, {.match = match_destination(5), .queue = 1}));
    EXPECT_EQ(rig.process(0, 1).size(), 1U);
    ok(rig.try_add(pipe, {.match = match_destination(4)}));
}

TEST(FlowRefusal, AnEntryThatDoesNotFitItsPipe) {
    Rig rig;
    const auto invalid = DOCA_ERROR_INVALID_VALUE;
    Pipe* pipe =
        rig.pipe({.match = match_destination(kPerEntry),
                  .actions = {mark(kPerEntry)},
                  .fwd = to_port(UINT16_MAX),
                  .more = [](doca_flow_pipe_cfg* cfg) { return doca_flow_pipe_cfg_set_excluded_queue(cfg, 2); }});
    const EntrySpec good{.match = match_destination(1), .actions = mark(1), .fwd = to_port(1)};
    const auto add_with = [&](const std::function<void(EntrySpec&)>& change) {
        EntrySpec spec = good;
        change(spec);
        return rig.try_add(pipe, spec);
    };
    refused(add_with([](EntrySpec& e) { e.action_index = 1; }), invalid, {"subject", "action_idx"});
    refused(add_with([](EntrySpec& e) { e.actions.reset(); }), invalid, {"subject", "pkt_meta"});
    refused(add_with([](EntrySpec& e) { e.fwd.reset(); }), invalid, {"subject", "fwd"});
    refused(add_with([](EntrySpec& e) { e.fwd = to_program(); }), invalid, {"subject", "fwd"});
    refused(add_with([](EntrySpec& e) { e.fwd = to_port(7); }), invalid, {"subject", "7"});
    refused(add_with([](EntrySpec& e) { e.queue = Rig::kQueues; }), invalid, {"queue", "8"});
    refused(add_with([](EntrySpec& e) { e.queue = 2; }), invalid, {"subject", "queue"});
    refused(add_with([](EntrySpec& e) { e.match = match_on(DOCA_FLOW_L3_TYPE_IP6); }), invalid, {"subject", "l3_type"});
    refused(doca_flow_pipe_basic_add_entry(0, pipe, nullptr, 0, &*good.actions, nullptr, &*good.fwd, kNow, nullptr,
                                           nullptr),
            invalid, {"subject", "dst_ip"});
    refused(doca_flow_pipe_hash_add_entry(0, pipe, 0, 0, &*good.actions, nullptr, &*good.fwd, kNow, nullptr, nullptr),
            invalid, {"subject", "type"});
    EXPECT_THAT(rig.process(), testing::IsEmpty());
    EXPECT_EQ(rig.fate(packet_to(1)), "kernel 0");
    doca_flow_resource_query result{};
    refused(doca_flow_resource_query_entry(rig.add(pipe, good), &result), invalid, {"subject", "counter"});
}

TEST(FlowRefusal, AnIndexMaskOrRangeThatMakesNoSense) {
    Rig rig;
    const auto invalid = DOCA_ERROR_INVALID_VALUE;
    Match match = match_destination(kPerEntry);
    Pipe* hash = rig.pipe({.type = DOCA_FLOW_PIPE_HASH, .root = false, .size = 4, .match = match, .mask = match});
    refused(rig.try_add(hash, {.index = 4}), invalid, {"subject", "index", "4"});
    rig.add(hash, {.index = 3});
    refused(rig.try_add(hash, {.index = 3}), DOCA_ERROR_ALREADY_EXIST, {"subject", "3"});
    Pipe* lpm = rig.pipe({.type = DOCA_FLOW_PIPE_LPM, .root = false, .match = match});
    refused(rig.try_add(lpm, {.match = match, .mask = match_destination(0xFF00FF00)}), invalid, {"subject", "dst_ip"});
    match.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TCP;
    match.outer.tcp.l4_port.dst_port = UINT16_MAX;
    Pipe* acl = rig.pipe({.type = DOCA_FLOW_PIPE_ACL, .root = false, .match = match});
    Match mask = match;
    mask.outer.tcp.l4_port.dst_port = htons(80);
    refused(rig.try_add(acl, {.match = match, .mask = mask}), invalid, {"subject", "dst_port"});
}

TEST(FlowRefusal, APipeThatIsStillInUse) {
    Rig rig;
    Pipe* target = rig.rule({.name = "target", .root = false});
    const auto expect_kept = [&] {
        doca_flow_pipe_destroy(target);
        EXPECT_THAT(take_log(),
                    testing::ElementsAre(testing::AllOf(testing::HasSubstr("IN_USE"), testing::HasSubstr("target"),
                                                        testing::HasSubstr("subject"))));
        EXPECT_EQ(rig.fate(eth()), "queues 0");
    };
    for (const PipeSpec& spec :
         {PipeSpec{.fwd = to_pipe(target)}, PipeSpec{.match = match_destination(1), .miss = to_pipe(target)}}) {
        Pipe* user = rig.rule(spec);
        expect_kept();
        doca_flow_pipe_destroy(user);
    }
    Entry* entry = rig.add(rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL}), {.fwd = to_pipe(target)});
    expect_kept();
    rig.remove(entry);
    doca_flow_pipe_destroy(target);
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST(FlowRefusal, APipeThatCannotBeBuilt) {
    Rig rig;
    const auto invalid = DOCA_ERROR_INVALID_VALUE;
    const auto copying = [&](const char* to, uint32_t offset) {
        return rig.try_pipe({.actions = {zeroed<Actions>()},
                             .descs = {{DOCA_FLOW_ACTION_COPY, {{"outer.ipv4.ttl", 0}, {to, offset}, 8}}}});
    };
    refused(copying("outer.ipv4.nonsense", 0), invalid, {"outer.ipv4.nonsense"});
    refused(copying("outer.udp.src_port", 9), invalid, {"src_port"});
    refused(copying("meta.data", UINT32_MAX - 3), invalid, {"meta"});
    refused(copying("inner.ipv4.ttl", 0), DOCA_ERROR_NOT_SUPPORTED, {"inner.ipv4.ttl"});
    refused(rig.try_pipe({.type = DOCA_FLOW_PIPE_LPM, .match = match_destination(kPerEntry)}), invalid,
            {"subject", "root"});
    refused(rig.try_pipe({.type = DOCA_FLOW_PIPE_LPM, .root = false}), invalid, {"subject"});
    refused(rig.try_pipe({.fwd = to_port(7)}), invalid, {"subject", "7"});
    refused(rig.try_pipe({.fwd = to_queues({})}), invalid, {"subject", "queues"});
    auto monitor = zeroed<doca_flow_monitor>();
    monitor.counter_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    monitor.shared_counter.shared_counter_id = 99;
    refused(rig.try_pipe({.monitor = monitor}), invalid, {"subject", "99"});
    rig.pipe({.name = "first"});
    refused(rig.try_pipe({}), DOCA_ERROR_ALREADY_EXIST, {"subject", "first", "root"});
}

TEST(FlowRefusal, RunningOutOfCounters) {
    Rig rig({.counters = 2});
    Pipe* pipe = rig.pipe({.match = match_destination(kPerEntry), .monitor = counting()});
    Entry* first = rig.add(pipe, {.match = match_destination(1)});
    rig.add(pipe, {.match = match_destination(2)});
    refused(rig.try_add(pipe, {.match = match_destination(3)}), DOCA_ERROR_NO_MEMORY, {"subject", "counter"});
    rig.remove(first);
    rig.add(pipe, {.match = match_destination(3)});
}

TEST(FlowRefusal, AMistypedWordOfTheModeIsNamed) {
    const Rig rig({.mode_words = "switch,hairpinq_num=4,exprt"});
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("the word 'exprt'")));
}

TEST(FlowRefusal, TheRemoteVnfMode) {
    doca_flow_cfg* cfg = nullptr;
    ok(doca_flow_cfg_create(&cfg));
    ok(doca_flow_cfg_set_pipe_queues(cfg, 1));
    const doca_error_t status = doca_flow_cfg_set_mode_args(cfg, "remote_vnf,hws");
    refused(status == DOCA_SUCCESS ? doca_flow_init(cfg) : status, DOCA_ERROR_NOT_SUPPORTED, {"remote_vnf"});
    ok(doca_flow_cfg_destroy(cfg));
}

}  // namespace
}  // namespace softdpu::test::flow
