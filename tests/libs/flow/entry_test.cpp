// SPDX-License-Identifier: Apache-2.0
// The life of an entry: queues, batches, callbacks, update, removal and aging.
#include <chrono>
#include <thread>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Pipe* marking_pipe(Rig& rig, std::optional<doca_flow_monitor> monitor = {}, uint32_t size = 64) {
    return rig.pipe(
        {.size = size, .match = match_destination(kPerEntry), .actions = {mark(kPerEntry)}, .monitor = monitor});
}

EntrySpec marking(uint32_t address, uint32_t flags = kNow, uint16_t queue = 0) {
    return {.match = match_destination(address), .actions = mark(address), .queue = queue, .flags = flags};
}

TEST(FlowEntry, CallbacksComeInOrderFromProcessWithTheContextOfTheAdd) {
    Rig rig;
    Pipe* pipe = marking_pipe(rig);
    EntrySpec spec = marking(1, kNow, 3);
    spec.context = &spec;
    Entry* entry = nullptr;
    ok(rig.try_add(pipe, spec, &entry));
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);
    EXPECT_EQ(doca_flow_pipe_entry_get_status(entry), DOCA_FLOW_ENTRY_STATUS_IN_PROCESS);
    EXPECT_THAT(rig.process(0), IsEmpty());
    EXPECT_THAT(rig.process(3), ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_ADD, &spec, 3}));
    EXPECT_EQ(doca_flow_pipe_entry_get_status(entry), DOCA_FLOW_ENTRY_STATUS_SUCCESS);

    const Actions changed = mark(9);
    ok(doca_flow_pipe_basic_update_entry(3, pipe, 0, &changed, nullptr, nullptr, kNow, entry));
    EXPECT_EQ(rig.mark_of(packet_to(1)), 9);
    ok(doca_flow_pipe_remove_entry(3, kNow, entry));
    EXPECT_EQ(rig.mark_of(packet_to(1)), Rig::kMissed);
    EXPECT_THAT(rig.process(3, 1), ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_UPD, &spec, 3}));
    EXPECT_THAT(rig.process(3), ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_DEL, &spec, 3}));
}

TEST(FlowEntry, ABatchTakesEffectAtItsEndOrAtProcess) {
    Rig rig;
    Pipe* pipe = marking_pipe(rig);
    Entry* first = nullptr;
    ok(rig.try_add(pipe, marking(1, kBatched), &first));
    ok(rig.try_add(pipe, marking(2, kNow, 1)));
    EXPECT_EQ(rig.mark_of(packet_to(1)), Rig::kMissed);
    ok(rig.try_add(pipe, marking(3, 0)));
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);
    EXPECT_EQ(rig.process().size(), 2U);

    const Actions changed = mark(9);
    ok(doca_flow_pipe_basic_update_entry(0, pipe, 0, &changed, nullptr, nullptr, kBatched, first));
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);
    rig.process();
    EXPECT_EQ(rig.mark_of(packet_to(1)), 9);
    ok(doca_flow_pipe_remove_entry(0, kBatched, first));
    EXPECT_EQ(rig.mark_of(packet_to(1)), 9);
    rig.process();
    EXPECT_EQ(rig.mark_of(packet_to(1)), Rig::kMissed);
}

TEST(FlowEntry, OneBatchMayAddUpdateAndRemoveTheSameEntry) {
    Rig rig;
    Pipe* pipe = marking_pipe(rig);
    Entry* entry = nullptr;
    const Actions changed = mark(9);
    ok(rig.try_add(pipe, marking(1, kBatched), &entry));
    ok(doca_flow_pipe_basic_update_entry(0, pipe, 0, &changed, nullptr, nullptr, kBatched, entry));
    ok(doca_flow_pipe_remove_entry(0, kBatched, entry));
    ok(rig.try_add(pipe, marking(1, kBatched)));
    EXPECT_THAT(rig.process(),
                testing::AllOf(testing::SizeIs(4),
                               testing::Each(testing::Field(&Event::status, DOCA_FLOW_ENTRY_STATUS_SUCCESS))));
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);
}

TEST(FlowEntry, AnUpdateKeepsTheCountAndWithoutAForwardTheOldOne) {
    Rig rig;
    Pipe* pipe =
        rig.pipe({.actions = {mark(kPerEntry)}, .monitor = counting(), .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE)});
    Entry* entry = rig.add(pipe, {.actions = mark(1), .fwd = to_program()});
    EXPECT_EQ(rig.mark_of(eth()), 1);
    const Actions changed = mark(2);
    ok(doca_flow_pipe_basic_update_entry(0, pipe, 0, &changed, nullptr, nullptr, kNow, entry));
    EXPECT_EQ(rig.mark_of(eth()), 2);
    const doca_flow_fwd wire = to_port(1);
    ok(doca_flow_pipe_basic_update_entry(0, pipe, 0, &changed, nullptr, &wire, kNow, entry));
    EXPECT_EQ(rig.fate(eth()), "wire 1");
    EXPECT_EQ(count_of(entry), Count(3, 3 * eth().size()));
}

void expect_stale(Pipe* pipe, Entry* entry) {
    const Actions changed = mark(9);
    doca_flow_resource_query result{};
    refused(doca_flow_pipe_remove_entry(0, kNow, entry), DOCA_ERROR_INVALID_VALUE, {"was removed"});
    refused(doca_flow_pipe_basic_update_entry(0, pipe, 0, &changed, nullptr, nullptr, kNow, entry),
            DOCA_ERROR_INVALID_VALUE, {"was removed"});
    refused(doca_flow_resource_query_entry(entry, &result), DOCA_ERROR_INVALID_VALUE, {"was removed"});
    EXPECT_EQ(doca_flow_pipe_entry_get_status(entry), DOCA_FLOW_ENTRY_STATUS_ERROR);
    EXPECT_EQ(take_log().size(), 1U);
}

TEST(FlowEntry, ARemovedEntryStaysStaleWhileOthersTakeItsMemory) {
    Rig rig;
    Pipe* pipe = marking_pipe(rig, counting());
    Entry* removed = rig.add(pipe, marking(1));
    rig.remove(removed);
    for (uint32_t address = 2; address < 2200; ++address) {  // Memory is freed in batches of 1024.
        Entry* entry = rig.add(pipe, marking(address));
        ASSERT_NE(entry, removed);
        if (address % 100 == 0) expect_stale(pipe, removed);
        ASSERT_EQ(rig.mark_of(packet_to(address)), address);
        rig.remove(entry);
    }
}

TEST(FlowEntry, EarlyHandlesPointToDifferentWordsAndLaterOnesWorkAlike) {
    Rig rig;
    Pipe* pipe = marking_pipe(rig, {}, 2);
    Entry* kept = rig.add(pipe, marking(0));
    Entry* early = rig.add(pipe, marking(1));
    EXPECT_NE(std::memcmp(kept, early, sizeof(uint64_t)), 0);
    Entry* last = early;
    for (int count = 0; count < 270'000; ++count) rig.remove(last), last = rig.add(pipe, marking(1));
    expect_stale(pipe, early);
    rig.remove(last);
    expect_stale(pipe, last);
    rig.remove(kept);
    EXPECT_EQ(rig.mark_of(packet_to(0)), Rig::kMissed);
}

TEST(FlowEntry, TheEntriesOfADestroyedPipeAreStale) {
    constexpr uint32_t kSize = 40000;  // Whole huge pages of entries are given back, and taken again.
    Rig rig;
    std::vector<Entry*> stale;
    for (int round = 0; round < 3; ++round) {
        Pipe* pipe = marking_pipe(rig, {}, kSize);
        std::vector<Entry*> entries(round == 1 ? 10 : kSize);
        for (uint32_t i = 0; i < entries.size(); ++i) entries[i] = rig.add(pipe, marking(i));
        for (Entry* entry : stale) expect_stale(pipe, entry);
        expect_stale(pipe, reinterpret_cast<Entry*>(&rig));
        for (uint32_t i = 0; i < entries.size(); ++i) ASSERT_EQ(rig.mark_of(packet_to(i)), i);
        stale.insert(stale.end(), {entries.front(), entries[entries.size() / 2], entries.back()});
        doca_flow_pipe_destroy(pipe);
    }
}

TEST(FlowEntry, APipeFillsToItsSizeAgainAndAgain) {
    constexpr uint32_t kSize = 20000;  // More than one huge page of entries.
    Rig rig({.counters = kSize});
    Pipe* pipe = marking_pipe(rig, counting(), kSize);
    for (uint32_t round = 0; round < 2; ++round) {
        std::vector<Entry*> entries(kSize);
        for (uint32_t i = 0; i < kSize; ++i) entries[i] = rig.add(pipe, marking(round * kSize + i));
        for (uint32_t i = 0; i < kSize; ++i) {
            ASSERT_EQ(rig.mark_of(packet_to(round * kSize + i)), round * kSize + i);
            ASSERT_EQ(count_of(entries[i]).first, 1U);
            rig.remove(entries[i]);
            ASSERT_EQ(rig.mark_of(packet_to(round * kSize + i)), Rig::kMissed);
        }
    }
}

TEST(FlowEntry, DestroyingAPipeCallsBackAndLeavesNothingInTheQueues) {
    Rig rig({.more = [](doca_flow_cfg* cfg) {
        return doca_flow_cfg_set_cb_pipe_process(cfg, [](Pipe*, doca_flow_pipe_status status, doca_flow_pipe_op op,
                                                         void* seen) {
            *static_cast<int*>(seen) += status == DOCA_FLOW_PIPE_STATUS_SUCCESS && op == DOCA_FLOW_PIPE_OP_DESTROYED;
        });
    }});
    int destroyed = 0;
    Pipe* pipe = rig.pipe({.match = match_destination(kPerEntry), .more = [&](doca_flow_pipe_cfg* cfg) {
                               return doca_flow_pipe_cfg_set_user_ctx(cfg, &destroyed);
                           }});
    ok(rig.try_add(pipe, marking(1)));
    ok(rig.try_add(pipe, marking(2, kBatched)));
    doca_flow_pipe_destroy(pipe);
    EXPECT_EQ(destroyed, 1);
    EXPECT_THAT(rig.process(), IsEmpty());
    EXPECT_EQ(rig.fate(packet_to(1)), "kernel 0");
}

TEST(FlowEntry, IdleEntriesAgeOnTheirOwnQueueAndTrafficPutsThatOff) {
    using Clock = std::chrono::steady_clock;
    Rig rig;
    auto monitor = zeroed<doca_flow_monitor>();
    monitor.aging_sec = kPerEntry;
    Pipe* pipe = marking_pipe(rig, monitor);
    const auto add = [&](uint32_t address, uint32_t seconds, uint16_t queue) {
        EntrySpec spec = marking(address, kNow, queue);
        monitor.aging_sec = seconds;
        spec.monitor = monitor;
        return rig.add(pipe, spec);
    };
    const auto start = Clock::now();
    Entry* idle = add(1, 1, 0);
    Entry* busy = add(2, 1, 0);
    add(3, 1, 1);
    add(4, 3600, 0);
    std::vector<Event> aged;
    bool stalled = false;
    while (aged.empty() && Clock::now() - start < std::chrono::seconds(30)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        const auto sent = Clock::now();
        EXPECT_EQ(rig.mark_of(packet_to(2)), 2);
        const int count = doca_flow_aging_handle(rig.ports[0], 0, 0, 0);
        stalled = Clock::now() - sent > std::chrono::milliseconds(900);
        aged = Rig::take_events();
        EXPECT_EQ(count, aged.empty() ? -1 : static_cast<int>(aged.size()));
    }
    EXPECT_GE(Clock::now() - start, std::chrono::milliseconds(950));
    if (stalled) std::erase(aged, Event{busy, DOCA_FLOW_ENTRY_OP_AGED});
    if (!stalled || !aged.empty()) {
        EXPECT_THAT(aged, ElementsAre(Event{idle, DOCA_FLOW_ENTRY_OP_AGED}));
    }
    EXPECT_EQ(rig.mark_of(packet_to(1)), 1);  // Removing it is the program's job.
}

}  // namespace
}  // namespace softdpu::test::flow
