// SPDX-License-Identifier: Apache-2.0
// Sync events within one process.
#include <atomic>
#include <thread>

#include "runtime/core/event_bench.hpp"
#include "support/allocations.hpp"

namespace softdpu::test {

using namespace std::chrono_literals;

class SyncEvent : public testing::Test {
protected:
    Deadline deadline;
    EventBench bench;
    doca_sync_event* event = bench.event;
};

TEST_F(SyncEvent, NeedsBothLocationsBeforeItStarts) {
    doca_sync_event* bare = nullptr;
    ok(doca_sync_event_create(&bare));
    refused(doca_sync_event_update_set(bare, 1), DOCA_ERROR_BAD_STATE, {"not started"});
    refused(doca_sync_event_start(bare), DOCA_ERROR_BAD_STATE, {"publisher"});
    ok(doca_sync_event_add_publisher_location_remote_pci(bare));
    refused(doca_sync_event_start(bare), DOCA_ERROR_BAD_STATE, {"subscriber"});
    ok(doca_sync_event_add_subscriber_location_remote_pci(bare));
    refused(doca_sync_event_start(bare), DOCA_ERROR_BAD_STATE, {"CPU"});
    refused(doca_sync_event_add_publisher_location_dpa(bare, nullptr), DOCA_ERROR_NOT_SUPPORTED, {"DPA"});
    ok(doca_sync_event_add_publisher_location_cpu(bare, bench.device));
    ok(doca_sync_event_start(bare));
    refused(doca_sync_event_add_publisher_location_remote_pci(bare), DOCA_ERROR_BAD_STATE, {"started"});
    EXPECT_EQ(doca_sync_event_as_ctx(bare), nullptr);
    EXPECT_EQ(take_log().size(), 1U);
    ok(doca_sync_event_destroy(bare));
}

TEST_F(SyncEvent, BlockingCallsApplyTheirMasks) {
    ok(doca_sync_event_start(event));
    EXPECT_EQ(get(doca_sync_event_get, event), 0U);
    ok(doca_sync_event_update_set(event, 0x1200));
    uint64_t old = 0;
    ok(doca_sync_event_update_add(event, 0x34, &old));
    EXPECT_EQ(old, 0x1200U);
    ok(doca_sync_event_wait_eq(event, 0x34, 0xFF));
    ok(doca_sync_event_wait_neq_yield(event, 0x1234, 0xFF));
    ok(doca_sync_event_wait_gt(event, 0x33, 0xFF));
}

TEST_F(SyncEvent, ThreadsTakeTurnsWithoutALostWakeUp) {
    ok(doca_sync_event_start(event));
    constexpr uint64_t kPlayers = 3;
    constexpr uint64_t kTurns = 3000;
    const auto play = [&](uint64_t turn) {
        for (uint64_t old = 0; turn < kTurns; turn += kPlayers) {
            ok(doca_sync_event_wait_eq(event, turn, kAllBits));
            ok(doca_sync_event_update_add(event, 1, &old));
            ASSERT_EQ(old, turn);
        }
    };
    const std::jthread second(play, 1);
    const std::jthread third(play, 2);
    play(0);
    ok(doca_sync_event_wait_gt_yield(event, kTurns - 1, kAllBits));
}

TEST_F(SyncEvent, AWaiterSleeps) {
    ok(doca_sync_event_start(event));
    const std::jthread publisher([&] {
        std::this_thread::sleep_for(400ms);
        ok(doca_sync_event_update_set(event, 1));
    });
    EXPECT_LT(cpu_time_of([&] { ok(doca_sync_event_wait_gt(event, 0, kAllBits)); }), 40ms);
}

TEST_F(SyncEvent, TasksTakeEffectInOrderAndWaitsEndWhenTheyHold) {
    bench.start_context();
    uint64_t old = 0;
    uint64_t last = 0;
    bench.await_equal(0x0700, 0xFF00);
    bench.await_other(0);
    bench.set(5);
    bench.add(0x0700, &old);
    bench.set(9);
    bench.read(&last);
    bench.drain();
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('s'), done('!'), done('a'), done('='), done('s'), done('g')));
    EXPECT_EQ(old, 5U);
    EXPECT_EQ(last, 9U);
}

TEST_F(SyncEvent, ATaskMaskIsWholeBytes) {
    bench.start_context();
    for (const uint64_t mask : {0x1, 0xFF0, 0xFFFFFF, 0xFF00FF}) {
        bench.await_equal(0, mask);
        bench.drain();
        refused(bench.ends.back().second, DOCA_ERROR_INVALID_VALUE, {"mask"});
    }
}

TEST_F(SyncEvent, AStopFailsTheWaits) {
    bench.start_context();
    bench.await_equal(1);
    EXPECT_EQ(doca_ctx_stop(bench.context), DOCA_ERROR_IN_PROGRESS);
    bench.progress_until([&] { return get(doca_ctx_get_state, bench.context) == DOCA_CTX_STATE_IDLE; });
    EXPECT_THAT(bench.ends, testing::ElementsAre(EventBench::End('=', DOCA_ERROR_IO_FAILED)));
    ok(doca_ctx_start(bench.context));
    bench.await_equal(0);
    bench.drain();
    EXPECT_EQ(bench.ends.back(), done('='));
}

TEST_F(SyncEvent, AnotherThreadWakesTheNotificationHandle) {
    bench.start_context();
    bench.await_equal(2);
    const std::jthread publisher([&] {
        for (const uint64_t value : {1, 2}) {
            std::this_thread::sleep_for(100ms);
            ok(doca_sync_event_update_set(event, value));
        }
    });
    EXPECT_LE(bench.sleep_through_tasks(), 4);
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('=')));
}

TEST_F(SyncEvent, SeesPlainWritesToTheProgramsMemory) {
    uint64_t word = 7;
    ok(doca_sync_event_set_addr(event, &word));
    bench.start_context();
    EXPECT_EQ(get(doca_sync_event_get, event), 7U);
    bench.await_equal(8);
    const std::jthread writer([&] {
        std::this_thread::sleep_for(50ms);
        std::atomic_ref(word).store(8);
    });
    bench.sleep_through_tasks();
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('=')));
}

TEST_F(SyncEvent, ABufferNeedsEightAlignedBytesAndPermissions) {
    constexpr uint32_t kAtomics = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ |
                                  DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;
    const auto memory = bench.keep(Bytes(16));
    doca_mmap* mmap = bench.map(memory, kAtomics);
    refused(doca_sync_event_set_doca_buf(event, bench.source(Bytes(8))), DOCA_ERROR_NOT_PERMITTED, {"RDMA_ATOMIC"});
    refused(doca_sync_event_set_doca_buf(event, bench.list(mmap, memory, true)), DOCA_ERROR_NOT_PERMITTED, {"16"});
    refused(doca_sync_event_set_doca_buf(event, bench.list(mmap, memory.subspan(1, 8), true)), DOCA_ERROR_INVALID_VALUE,
            {"multiple of 8"});
    ok(doca_sync_event_set_doca_buf(event, bench.list(mmap, memory.last(8), true)));
    ok(doca_sync_event_start(event));
    ok(doca_sync_event_update_set(event, kAllBits));
    EXPECT_EQ(memory[8], 0xFF);
    const uint8_t* descriptor = nullptr;
    size_t size = 0;
    refused(doca_sync_event_export_to_remote_pci(event, bench.device, &descriptor, &size), DOCA_ERROR_NOT_PERMITTED,
            {"PCI_READ_WRITE"});
}

TEST_F(SyncEvent, TasksAllocateNothing) {
    bench.start_context();
    const size_t before = allocation_count();
    for (uint64_t i = 1; i <= 100; ++i) {
        bench.await_equal(i);
        bench.add(1);
        bench.drain();
    }
    EXPECT_EQ(allocation_count(), before);
}

}  // namespace softdpu::test
