// SPDX-License-Identifier: Apache-2.0
// How control, hash, LPM, ACL and ordered-list pipes choose an entry.
#include <map>
#include <set>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

TEST(FlowControl, TheLowestPriorityWinsAmongRulesOfDifferentShapes) {
    Rig rig;
    Pipe* pipe = rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL});
    Match tcp_only = match_on();
    tcp_only.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_TCP;
    rig.add(pipe, {.priority = 7, .actions = mark(7), .fwd = to_program()});
    Entry* first = rig.add(pipe, {.match = tcp_only, .priority = 1, .actions = mark(1), .fwd = to_program()});
    rig.add(pipe, {.match = match_destination(0x0A000000),
                   .mask = match_destination(0xFF000000),
                   .priority = 3,
                   .actions = mark(3),
                   .fwd = to_program()});
    const Bytes both = eth({}, ip4({.destination = 0x0A010101}, tcp()));
    EXPECT_EQ(rig.mark_of(both), 1);
    EXPECT_EQ(rig.mark_of(eth()), 7);
    rig.remove(first);
    EXPECT_EQ(rig.mark_of(both), 3);
}

TEST(FlowControl, AllOnesIsAValueAndTheCallbackComesAtOnce) {
    Rig rig;
    Pipe* pipe = rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL});
    Entry* entry = nullptr;
    ok(rig.try_add(pipe,
                   {.match = match_destination(UINT32_MAX),
                    .actions = mark(UINT32_MAX),
                    .monitor = counting(),
                    .fwd = to_program(),
                    .context = &rig},
                   &entry));
    EXPECT_THAT(Rig::take_events(), testing::ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_ADD, &rig}));
    EXPECT_EQ(rig.mark_of(packet_to(UINT32_MAX)), UINT32_MAX);
    EXPECT_EQ(rig.mark_of(packet_to(0)), Rig::kMissed);
    EXPECT_EQ(count_of(entry), Count(1, eth().size()));
}

TEST(FlowControl, ConditionsCompareWithAValueOrAField) {
    const std::pair<doca_flow_compare_op, std::array<bool, 3>> truths[] = {
        {DOCA_FLOW_COMPARE_EQ, {false, true, false}}, {DOCA_FLOW_COMPARE_NE, {true, false, true}},
        {DOCA_FLOW_COMPARE_LT, {true, false, false}}, {DOCA_FLOW_COMPARE_LE, {true, true, false}},
        {DOCA_FLOW_COMPARE_GT, {false, false, true}}, {DOCA_FLOW_COMPARE_GE, {false, true, true}}};
    Rig rig;
    for (const auto& [operation, holds] : truths) {
        for (const char* other : {"outer.tcp.ack_num", static_cast<const char*>(nullptr)}) {
            Match match = match_on(DOCA_FLOW_L3_TYPE_IP4, DOCA_FLOW_L4_TYPE_EXT_TCP);
            if (other == nullptr) match.outer.tcp.seq_num = htonl(0x100);
            const doca_flow_match_condition condition{operation, {{"outer.tcp.seq_num", 0}, {other, 0}, 32}};
            Pipe* pipe = rig.pipe({.type = DOCA_FLOW_PIPE_CONTROL});
            rig.add(pipe, {.match = match, .condition = condition, .fwd = to_program()});
            const uint32_t values[] = {0xFF, 0x100, 0x80000000};
            for (size_t i = 0; i < 3; ++i) {
                const Bytes frame = eth({}, ip4({}, tcp({.sequence = values[i], .acknowledged = 0x100})));
                EXPECT_EQ(rig.fate(frame), holds[i] ? "queues 0" : "kernel 0") << operation << " " << values[i];
            }

            doca_flow_pipe_destroy(pipe);
        }
    }
}

Pipe* hash_pipe(Rig& rig, uint32_t algorithms, uint32_t size, const std::vector<uint32_t>& indexes, bool root = true) {
    const Match field = match_destination(kPerEntry);
    Pipe* pipe = rig.pipe(
        {.type = DOCA_FLOW_PIPE_HASH,
         .root = root,
         .size = size,
         .match = field,
         .mask = field,
         .actions = {mark(kPerEntry)},
         .more = [&](doca_flow_pipe_cfg* cfg) { return doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, algorithms); }});
    for (const uint32_t index : indexes) rig.add(pipe, {.index = index, .actions = mark(index)});
    return pipe;
}

std::map<int64_t, int> tally(Rig& rig, int packets) {
    std::map<int64_t, int> hits;
    for (const Departure& departure : rig.receive(std::vector(packets, eth()))) {
        ++hits[departure.exit == SOFTDPU_FLOW_EXIT_QUEUES ? departure.meta : Rig::kMissed];
    }
    return hits;
}

auto about(int64_t mark, int hits) {
    return testing::Pair(mark, testing::AllOf(testing::Gt(hits * 0.7), testing::Lt(hits * 1.3)));
}

TEST(FlowHash, SpreadsAsCalcHashSaysAndIgnoresOtherFields) {
    Rig rig;
    Pipe* pipe = hash_pipe(rig, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_HASH, 4, {0, 1, 2, 3});
    std::map<int64_t, int> hits;
    for (uint32_t address = 0; address < 2000; ++address) {
        const Match fields = match_destination(address << 8);
        uint32_t hash = 0;
        ok(doca_flow_pipe_calc_hash(pipe, &fields, &hash));
        ASSERT_EQ(rig.mark_of(eth({}, ip4({.source = address, .destination = address << 8}))), hash % 4);
        ++hits[hash % 4];
    }
    EXPECT_THAT(hits, testing::ElementsAre(about(0, 500), about(1, 500), about(2, 500), about(3, 500)));
}

TEST(FlowHash, IdentityUsesTheFieldAsTheIndex) {
    Rig rig;
    hash_pipe(rig, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY, 512, {1, 300});
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);
    EXPECT_EQ(rig.mark_of(packet_to(300)), 300);
    EXPECT_EQ(rig.mark_of(packet_to(2)), Rig::kMissed);
}

TEST(FlowHash, RandomMissesAtAnEmptyIndex) {
    Rig rig;
    hash_pipe(rig, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM, 4, {0, 1, 3});
    EXPECT_THAT(tally(rig, 4000),
                testing::ElementsAre(about(Rig::kMissed, 1000), about(0, 1000), about(1, 1000), about(3, 1000)));
}

TEST(FlowHash, SelectEnabledPicksEvenlyAmongTheEntries) {
    Rig rig;
    Pipe* pipe = hash_pipe(rig, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED, 256, {});
    EXPECT_EQ(rig.mark_of(eth()), Rig::kMissed);
    Entry* first = rig.add(pipe, {.index = 3, .actions = mark(3)});
    for (const uint32_t index : {4, 200}) rig.add(pipe, {.index = index, .actions = mark(index)});
    EXPECT_THAT(tally(rig, 3000), testing::ElementsAre(about(3, 1000), about(4, 1000), about(200, 1000)));
    rig.remove(first);
    EXPECT_THAT(tally(rig, 2000), testing::ElementsAre(about(4, 1000), about(200, 1000)));
}

TEST(FlowHash, RoundRobinTakesTurns) {
    Rig rig;
    hash_pipe(rig, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_ROUND_ROBIN, 4, {0, 1, 2, 3});
    const int64_t first = rig.mark_of(eth());
    for (int turn = 1; turn < 10; ++turn) EXPECT_EQ(rig.mark_of(eth()), (first + turn) % 4);
}

TEST(FlowHash, AMirroredPacketKeepsItsPlaceAmongTheOthers) {
    Rig rig;
    Pipe* mirror =
        rig.pipe({.type = DOCA_FLOW_PIPE_HASH,
                  .root = false,
                  .size = 2,
                  .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE),
                  .more = [](doca_flow_pipe_cfg* cfg) {
                      return doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING);
                  }});
    for (const uint16_t port : {uint16_t{0}, uint16_t{1}}) rig.add(mirror, {.index = port, .fwd = to_port(port)});
    rig.rule({.match = match_destination(1), .mask = match_destination(1), .fwd = to_pipe(mirror), .miss = to_port(1)});
    std::vector<Bytes> frames(100);
    for (uint32_t i = 0; i < frames.size(); ++i) frames[i] = packet_to(2 * i + (i % 7 < 2 ? 1 : 0));
    std::vector<Bytes> left[2];
    for (const Departure& each : rig.receive(frames)) left[each.port].push_back(each.frame);
    EXPECT_EQ(left[1], frames);
    EXPECT_EQ(left[0].size(), 30);
}

TEST(FlowHash, FloodingGivesEachEntryItsOwnCopy) {
    Rig rig;
    auto ttl = zeroed<Actions>();
    ttl.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    ttl.outer.ip4.ttl = 9;
    Pipe* pipe = rig.second_pipe({.type = DOCA_FLOW_PIPE_HASH,
                                  .size = 4,
                                  .actions = {ttl, zeroed<Actions>()},
                                  .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE),
                                  .more = [](doca_flow_pipe_cfg* cfg) {
                                      return doca_flow_pipe_cfg_set_hash_map_algorithm(
                                          cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING);
                                  }});
    rig.add(pipe, {.index = 0, .fwd = to_port(1)});
    rig.add(pipe, {.index = 2, .action_index = 1, .fwd = to_program()});
    rig.add(pipe, {.index = 3, .action_index = 1, .fwd = forward(DOCA_FLOW_FWD_DROP)});
    std::vector<Bytes> frames;
    std::multiset<std::pair<int, Bytes>> expected;
    for (uint32_t address = 0; address < 200; ++address) {
        frames.push_back(packet_to(address));
        expected.emplace(0, frames.back());
        expected.emplace(1, eth({}, ip4({.destination = address, .ttl = 9})));
    }
    std::multiset<std::pair<int, Bytes>> seen;
    for (const Departure& departure : rig.receive(frames)) seen.emplace(departure.port, departure.frame);
    EXPECT_TRUE(seen == expected) << seen.size();
    EXPECT_EQ(rig.counters().dropped, 200U);
}

TEST(FlowHash, AForwardChoosesAmongThePipesAlgorithms) {
    Rig rig;
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_HASH_PIPE);
    fwd.hash_pipe.pipe = hash_pipe(
        rig, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY | DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING, 2, {0, 1}, false);
    fwd.hash_pipe.algorithm = DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING;
    rig.rule({.match = match_destination(7), .fwd = fwd, .miss = to_pipe(fwd.hash_pipe.pipe)});
    EXPECT_EQ(rig.fate(packet_to(7)), "queues 0, queues 0");
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);
}

TEST(FlowLpm, TheLongestPrefixWinsAndShorterOnesReturnAfterRemoval) {
    Rig rig;
    Pipe* pipe = rig.second_pipe(
        {.type = DOCA_FLOW_PIPE_LPM, .match = match_destination(kPerEntry), .actions = {mark(kPerEntry)}});
    const uint32_t address = address4(10, 129, 130, 131);
    std::map<uint32_t, Entry*> entries;
    for (uint32_t step = 0; step <= 32; ++step) {
        const uint32_t length = step * 7 % 33;
        const auto mask = static_cast<uint32_t>(0xFFFFFFFF00000000 >> length);
        entries[length] = rig.add(
            pipe, {.match = match_destination(address), .mask = match_destination(mask), .actions = mark(length)});
    }
    for (uint32_t same = 0; same < 32; ++same) EXPECT_EQ(rig.mark_of(packet_to(address ^ 1U << (31 - same))), same);
    EXPECT_EQ(rig.mark_of(eth({}, ip6())), 4);  // An absent address reads as 0.0.0.0.
    const Actions changed = mark(99);
    ok(doca_flow_pipe_lpm_update_entry(0, pipe, 0, &changed, nullptr, nullptr, kNow, entries[8]));
    for (int length = 32; length >= 0; --length) {
        EXPECT_EQ(rig.mark_of(packet_to(address)), length == 8 ? 99 : length);
        rig.remove(entries[length]);
    }
    EXPECT_EQ(rig.mark_of(packet_to(address)), Rig::kMissed);
}

TEST(FlowLpm, ExactFieldsCountForEveryPrefixButTheEmptyOne) {
    Rig rig;
    Match exact = match_on();
    exact.tun.type = DOCA_FLOW_TUN_GRE;
    exact.tun.gre_type = DOCA_FLOW_TUN_EXT_GRE_NVGRE;
    exact.tun.protocol = htons(DOCA_FLOW_ETHER_TYPE_TEB);
    all_ones(exact.tun.nvgre_flow_id);
    Pipe* pipe = rig.second_pipe({.type = DOCA_FLOW_PIPE_LPM,
                                  .match = match_destination(kPerEntry),
                                  .mask = exact,
                                  .actions = {mark(kPerEntry)}});
    Match match = match_destination(0x0A000000);
    match.tun.nvgre_flow_id = 7;
    rig.add(pipe, {.match = match, .mask = match_destination(0xFF000000), .actions = mark(1)});
    rig.add(pipe, {.match = match_destination(0), .mask = match_destination(0), .actions = mark(2)});
    const auto mark_with = [&](uint32_t key) {
        return rig.mark_of(eth({}, ip4({.destination = 0x0A010203}, gre(key, {DOCA_FLOW_ETHER_TYPE_TEB, eth()}))));
    };
    EXPECT_EQ(mark_with(7), 1);
    EXPECT_EQ(mark_with(8), 2);
}

TEST(FlowLpm, Ipv6Prefixes) {
    Rig rig;
    Match match = match_on(DOCA_FLOW_L3_TYPE_IP6);
    all_ones(match.outer.ip6.src_ip);
    Pipe* pipe = rig.second_pipe({.type = DOCA_FLOW_PIPE_LPM, .match = match, .actions = {mark(kPerEntry)}});
    const Address6 address = address6("2001:db8:a:b:c:d:e:f");
    assign(match.outer.ip6.src_ip, address);
    const std::set<int> lengths = {3, 32, 47, 64, 65, 127, 128};
    for (const int length : lengths) {
        Address6 bits{};
        for (int bit = 0; bit < length; ++bit) bits[bit / 8] |= static_cast<uint8_t>(0x80 >> bit % 8);
        Match mask = match;
        assign(mask.outer.ip6.src_ip, bits);
        rig.add(pipe, {.match = match, .mask = mask, .actions = mark(length)});
    }
    for (int same = 0; same <= 128; ++same) {
        Address6 source = address;
        if (same < 128) source[same / 8] ^= static_cast<uint8_t>(0x80 >> same % 8);
        EXPECT_EQ(rig.mark_of(eth({}, ip6({.source = source}))),
                  same < 3 ? Rig::kMissed : *--lengths.upper_bound(same));
    }
}

TEST(FlowAcl, PrefixesRangesAndPriorities) {
    Rig rig;
    Match shape = match_destination(kPerEntry);
    shape.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TCP;
    all_ones(shape.outer.ip4.src_ip);
    all_ones(shape.outer.tcp.l4_port);
    Pipe* pipe = rig.second_pipe({.type = DOCA_FLOW_PIPE_ACL, .match = shape, .actions = {mark(kPerEntry)}});
    const auto add = [&](uint32_t priority, uint32_t mask, uint16_t low, uint16_t high) {
        EntrySpec entry{.match = match_destination(0x0A010101),
                        .mask = match_destination(mask),
                        .priority = priority,
                        .actions = mark(priority)};
        entry.match.outer.l4_type_ext = entry.mask->outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TCP;
        entry.match.outer.tcp.l4_port.dst_port = htons(low);
        entry.mask->outer.tcp.l4_port.dst_port = htons(high);
        return rig.add(pipe, entry);
    };
    const auto mark_at = [&](uint32_t address, int port) {
        return rig.mark_of(eth({}, ip4({.destination = address}, tcp({.destination = static_cast<uint16_t>(port)}))));
    };
    add(30, 0xFF000000, 0, 0);
    Entry* exact = add(10, 0xFFFFFFFF, 300, 300);
    Entry* range = add(20, 0xFFFF0000, 255, 1025);
    EXPECT_EQ(mark_at(0x0A010101, 300), 10);
    EXPECT_EQ(mark_at(0x0A010102, 300), 20);
    EXPECT_EQ(mark_at(0x0A020101, 300), 30);
    EXPECT_EQ(mark_at(0x0B010101, 300), Rig::kMissed);
    for (const int port : {255, 256, 1025}) EXPECT_EQ(mark_at(0x0A010101, port), 20);
    for (const int port : {0, 254, 1026, 65535}) EXPECT_EQ(mark_at(0x0A010101, port), 30);
    const Actions changed = mark(21);
    ok(doca_flow_pipe_acl_update_entry(0, pipe, 0, &changed, nullptr, kNow, range));
    rig.remove(exact);
    EXPECT_EQ(mark_at(0x0A010101, 300), 21);
}

TEST(FlowOrderedList, TheLastWriteWinsWhateverNameTheFieldHas) {
    Rig rig;
    Actions sets[3];
    doca_flow_ordered_list_element elements[3];
    for (uint16_t i = 0; i < 3; ++i) {
        sets[i] = zeroed<Actions>();
        sets[i].outer.l4_type_ext = i == 1 ? DOCA_FLOW_L4_TYPE_EXT_TRANSPORT : DOCA_FLOW_L4_TYPE_EXT_UDP;
        (i == 0 ? sets[i].outer.transport.src_port : sets[i].outer.transport.dst_port) = htons(i + 1);
        elements[i] = zeroed<doca_flow_ordered_list_element>();
        elements[i].actions = &sets[i];
    }
    doca_flow_ordered_list list{0, 3, elements};
    Pipe* pipe = rig.pipe({.type = DOCA_FLOW_PIPE_ORDERED_LIST, .root = false, .more = [&](doca_flow_pipe_cfg* cfg) {
                               return doca_flow_pipe_cfg_set_ordered_lists(cfg, std::array{&list}.data(), 1);
                           }});
    ok(doca_flow_pipe_ordered_list_add_entry(0, pipe, 0, &list, nullptr, kNow, nullptr, nullptr));
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_ORDERED_LIST_PIPE);
    fwd.ordered_list_pipe = {pipe, 0};
    rig.rule({.fwd = fwd});
    EXPECT_EQ(rig.through(eth({}, ip4({}, udp({7, 8})))).frame, eth({}, ip4({}, udp({1, 3}))));
}

TEST(FlowOrderedList, RunsElementsInTheProgramsOrder) {
    Rig rig;
    auto push = zeroed<Actions>();
    push.has_push = true;
    push.push.vlan = {htons(0x8100), {htons(5)}};
    Actions marking = mark(kPerEntry);
    doca_flow_monitor counter = counting();
    auto pushes = zeroed<doca_flow_ordered_list_element>();
    pushes.actions = &push;
    auto marks = pushes;
    marks.actions = &marking;
    auto counts = zeroed<doca_flow_ordered_list_element>();
    counts.type = DOCA_FLOW_ORDERED_LIST_ELEMENT_MONITOR;
    counts.monitor = &counter;
    doca_flow_ordered_list_element orders[2][3] = {{counts, pushes, marks}, {marks, pushes, counts}};
    doca_flow_ordered_list lists[] = {{0, 3, orders[0]}, {1, 3, orders[1]}};
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_ORDERED_LIST_PIPE);
    Pipe* pipe =
        rig.pipe({.type = DOCA_FLOW_PIPE_ORDERED_LIST, .root = false, .more = [&](doca_flow_pipe_cfg* cfg) {
                      return doca_flow_pipe_cfg_set_ordered_lists(cfg, std::array{&lists[0], &lists[1]}.data(), 2);
                  }});
    fwd.ordered_list_pipe = {pipe, kPerEntry};
    Pipe* root = rig.pipe({.match = match_destination(kPerEntry), .fwd = fwd});
    for (uint32_t i = 0; i < 2; ++i) {
        Entry* entry = nullptr;
        marking = mark(40 + i);
        ok(doca_flow_pipe_ordered_list_add_entry(0, pipe, 10 + i, &lists[i], nullptr, kNow, nullptr, &entry));
        fwd.ordered_list_pipe.idx = 10 + i;
        rig.add(root, {.match = match_destination(i), .fwd = fwd});
        const Departure departure = rig.through(packet_to(i));
        EXPECT_EQ(departure.frame, eth({.tags = {{5}}}, ip4({.destination = i})));
        EXPECT_EQ(departure.meta, 40 + i);
        EXPECT_EQ(count_of(entry), Count(1, eth().size() + 4 * i));
    }
}

}  // namespace
}  // namespace softdpu::test::flow
