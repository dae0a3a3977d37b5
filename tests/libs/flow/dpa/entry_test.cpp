// SPDX-License-Identifier: Apache-2.0
// What DPA threads do to the entries of a hash pipe, as packets see it.
#include <random>
#include <set>
#include <thread>

#include "libs/flow/dpa/dpa_rig.hpp"
#include "support/allocations.hpp"

namespace softdpu::test::flow {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;

constexpr uint32_t kByValue = DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY;

TEST(DpaEntries, AReplacementShowsOnceFlushedAndKeepsTheChecksumRight) {
    DpaRig rig;
    const auto pipe = rig.export_table(kByValue, 4);
    rig.on_dpa([&] {
        ok(doca_flow_pipe_hash_replace_index(pipe, 0, 2, 65432, false));
        EXPECT_EQ(poll(pipe), Done(0, 0));
        EXPECT_EQ(rig.path(2), 102);
        ok(doca_flow_queue_flush(pipe, kGeneral, 0));
        EXPECT_EQ(poll(pipe), Done(1, 0));
    });
    EXPECT_EQ(rig.through(packet_to(2)).frame, eth({}, ip4({.destination = 2}, udp({.source = 65432}))));
    EXPECT_EQ(rig.path(1), 101);
}

class DpaAlgorithms : public testing::TestWithParam<uint32_t> {};
INSTANTIATE_TEST_SUITE_P(ThatAvoid, DpaAlgorithms,
                         testing::Values(kAtRandom, kInTurn, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED));

TEST_P(DpaAlgorithms, PacketsFollowAModelThroughRandomOperations) {
    constexpr uint32_t kSize = 4;
    DpaRig rig;
    const auto pipe = rig.export_table(GetParam(), kSize);
    std::mt19937 random(7);
    std::vector<int> values = {100, 101, 102, 103};
    std::vector<bool> enabled(kSize, true);
    rig.on_dpa([&] {
        for (int step = 0; step < 150; ++step) {
            const auto index = static_cast<uint32_t>(random() % kSize);
            if (random() % 3 == 0) {
                values[index] = static_cast<int>(1 + random() % UINT16_MAX);
                ok(doca_flow_pipe_hash_replace_index(pipe, 0, index, values[index], true));
            } else {
                enabled[index] = random() % 2 == 0;
                ok((enabled[index] ? doca_flow_pipe_hash_enable_index : doca_flow_pipe_hash_disable_index)(
                    pipe, 0, index, true));
            }
            ASSERT_EQ(poll(pipe), Done(1, 0));
            std::set<int> expected;
            for (uint32_t i = 0; i < kSize; ++i) {
                if (enabled[i]) expected.insert(values[i]);
            }
            if (expected.empty()) expected.insert(0);
            const auto taken = rig.paths(80);
            ASSERT_EQ(std::set<int>(taken.begin(), taken.end()), expected) << "step " << step;
        }
    });
}

TEST_P(DpaAlgorithms, TheFewThatAreLeftShareThePacketsEvenly) {
    DpaRig rig;
    const auto pipe = rig.export_table(GetParam(), 512);
    rig.on_dpa([&] {
        for (uint32_t index = 2; index < 512; ++index) {
            ok(doca_flow_pipe_hash_disable_index(pipe, 0, index, true));
            poll(pipe);
        }
    });
    const auto taken = rig.paths(1000);
    EXPECT_THAT(taken, Each(AnyOf(100, 101)));
    EXPECT_THAT(std::ranges::count(taken, 100), AllOf(Gt(420), Lt(580)));
}

TEST(DpaEntries, ARequestHoldsItsPlaceUntilItIsPolled) {
    DpaRig rig;
    const auto pipe = rig.export_table(kByValue, 4);
    rig.on_dpa([&] {
        for (uint32_t i = 1; i <= DpaRig::kQueueSize; ++i) ok(doca_flow_pipe_hash_replace_index(pipe, 0, 0, i, true));
        refused(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 99, true), DOCA_ERROR_AGAIN, {"8 completions to poll"});
        EXPECT_EQ(rig.path(0), 8);
        ok(doca_flow_pipe_hash_replace_index(pipe, 1, 1, 77, true));
        EXPECT_EQ(poll(pipe, kGeneral, 3), Done(3, 0));
        ok(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 99, true));
        EXPECT_EQ(poll(pipe), Done(6, 0));
    });
    EXPECT_EQ(rig.path(0), 99);
    EXPECT_EQ(rig.path(1), 77);
}

TEST(DpaEntries, OnlyThoseAddedBetweenPrepareAndExportAreReached) {
    DpaRig rig;
    rig.table = rig.pipe(DpaRig::table_spec(kByValue, 4));
    rig.fill(0, 1);
    rig.prepare(4);
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("1 entries came before")));
    rig.fill(1, 3);
    const auto pipe = rig.finish_export();
    rig.fill(3, 4);
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("index 3 comes after")));
    rig.remove(rig.entries[2]);
    rig.on_dpa([&] {
        for (uint32_t index = 0; index < 4; ++index) ok(doca_flow_pipe_hash_replace_index(pipe, 0, index, 7, true));
        EXPECT_EQ(poll(pipe, kGeneral, 2), Done(2, 1));
        EXPECT_EQ(poll(pipe), Done(2, 2));
    });
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("index 0 of pipe 'subject' has no entry")));
    EXPECT_THAT((std::array{rig.path(0), rig.path(1), rig.path(2), rig.path(3)}), ElementsAre(100, 7, 0, 103));
}

TEST(DpaEntries, BadRequestsAreRefusedWhenPosted) {
    DpaRig rig({kGeneral});
    const auto pipe = rig.export_table(kByValue, 4);
    refused(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 1, true), DOCA_ERROR_NOT_PERMITTED, {"DPA threads"});
    rig.on_dpa([&] {
        refused(doca_flow_pipe_hash_replace_index(pipe, 0, 4, 1, true), DOCA_ERROR_INVALID_VALUE, {"exports 4"});
        refused(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 65536, true), DOCA_ERROR_INVALID_VALUE, {"16 bits"});
        refused(doca_flow_pipe_hash_replace_index(pipe, 2, 0, 1, true), DOCA_ERROR_INVALID_VALUE, {"has 2"});
        refused(doca_flow_pipe_hash_replace_index(pipe + 1, 0, 0, 1, true), DOCA_ERROR_INVALID_VALUE, {"address"});
        refused(doca_flow_pipe_hash_replace_index(0, 0, 0, 1, true), DOCA_ERROR_INVALID_VALUE, {"address"});
        refused(doca_flow_pipe_hash_disable_index(pipe, 0, 0, true), DOCA_ERROR_NOT_SUPPORTED, {"cannot avoid"});
        refused(doca_flow_queue_flush(pipe, kReads, 0), DOCA_ERROR_NOT_SUPPORTED, {"RESOURCES_READ"});
        refused(doca_flow_queue_flush(pipe, static_cast<doca_flow_dpa_queue_type>(3), 0), DOCA_ERROR_NOT_SUPPORTED);
        EXPECT_EQ(poll(pipe), Done(0, 0));
    });
}

TEST(DpaEntries, APipeWithoutAPathSelectorCanOnlyBeDisabled) {
    DpaRig rig;
    PipeSpec spec = DpaRig::table_spec(kAtRandom, 1);
    spec.actions = {DpaRig::write_path(5)};
    rig.table = rig.pipe(spec);
    rig.prepare(1);
    rig.fill(0, 1);
    const auto pipe = rig.finish_export();
    EXPECT_EQ(rig.path(), 5);
    rig.on_dpa([&] {
        refused(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 1, true), DOCA_ERROR_NOT_SUPPORTED, {"no path selector"});
        ok(doca_flow_pipe_hash_disable_index(pipe, 0, 0, true));
    });
    EXPECT_EQ(rig.path(), 0);
}

TEST(DpaEntries, AQueueHasOneThreadAtATime) {
    DpaRig rig;
    const auto pipe = rig.export_table(kByValue, 4);
    rig.on_dpa([&] {
        ok(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 1, false));
        rig.on_dpa([&] { refused(doca_flow_queue_flush(pipe, kGeneral, 0), DOCA_ERROR_IN_USE, {"another thread"}); });
    });
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("left 1 requests")));
    rig.on_dpa([&] { ok(doca_flow_queue_flush(pipe, kGeneral, 0)); });
    EXPECT_EQ(rig.path(0), 1);
}

TEST(DpaEntries, TheHostAndTheDpaTakeTurnsOnAnEntry) {
    DpaRig rig;
    const auto pipe = rig.export_table(kByValue, 4);
    const Actions changed = DpaRig::write_path(7);
    ok(doca_flow_pipe_basic_update_entry(0, rig.table, 0, &changed, nullptr, nullptr, kNow, rig.entries[2]));
    EXPECT_EQ(rig.path(2), 7);
    rig.on_dpa([&] { ok(doca_flow_pipe_hash_replace_index(pipe, 0, 2, 8, true)); });
    EXPECT_EQ(rig.path(2), 8);
}

TEST(DpaEntries, TheHostMayDestroyThingsUnderARunningThread) {
    DpaRig rig;
    const auto pipe = rig.export_table(kByValue, 4);
    rig.on_dpa([&] {
        doca_flow_pipe_destroy(rig.table);
        ok(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 1, true));
        EXPECT_EQ(poll(pipe), Done(1, 1));
        ok(doca_flow_pipe_hash_replace_index(pipe, 0, 0, 1, false));
        ok(doca_flow_dpa_pipe_destroy(rig.context, rig.prepared.back()));
        rig.prepared.clear();
        take_log();

        const auto next = rig.export_table(kByValue, 4);
        refused(doca_flow_queue_flush(pipe, kGeneral, 0), DOCA_ERROR_INVALID_VALUE, {"address"});
        ok(doca_flow_queue_flush(next, kGeneral, 0));
        EXPECT_EQ(poll(next), Done(1, 1));
    });
    EXPECT_EQ(rig.path(0), 100);
}

TEST(DpaEntries, RequestsAllocateNothing) {
    DpaRig rig;
    const auto pipe = rig.export_table(kAtRandom, 4);
    rig.on_dpa([&] {
        const size_t before = allocation_count();
        for (uint32_t i = 0; i < 1000; ++i) {
            ok(doca_flow_pipe_hash_replace_index(pipe, 0, i % 4, i, false));
            ok(doca_flow_pipe_hash_disable_index(pipe, 0, i % 4, false));
            ok(doca_flow_pipe_hash_enable_index(pipe, 0, i % 4, true));
            poll(pipe);
        }
        EXPECT_EQ(allocation_count(), before);
    });
}

TEST(DpaEntries, TwoThreadsChangeAPipeUnderTraffic) {
    DpaRig rig;
    const auto pipe = rig.export_table(kAtRandom, 3);
    std::atomic<bool> stop = false;
    const auto worker = [&](uint16_t own) -> std::function<void()> {
        return [&, own] {
            for (uint32_t i = 0; !stop; ++i) {
                ok(doca_flow_pipe_hash_disable_index(pipe, own, own, false));
                ok(doca_flow_pipe_hash_replace_index(pipe, own, own, i % 2 == 0 ? 0x00FF : 0xFF00, true));
                ok(doca_flow_pipe_hash_enable_index(pipe, own, own, true));
                EXPECT_EQ(poll(pipe, kGeneral, 0, own), Done(3, 0));
            }
        };
    };
    std::array bodies{worker(0), worker(1)};
    const std::array threads{rig.start(bodies[0]), rig.start(bodies[1])};
    const auto taken = rig.paths(5000);
    stop = true;
    for (auto* thread : threads) ok(softdpu_dpa_thread_join(thread, nullptr));
    EXPECT_THAT(taken, Each(AnyOf(100, 101, 102, 0x00FF, 0xFF00)));
}

}  // namespace
}  // namespace softdpu::test::flow
