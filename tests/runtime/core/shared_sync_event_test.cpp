// SPDX-License-Identifier: Apache-2.0
// Sync events between two processes.
#include <atomic>
#include <thread>

#include "libs/dma/dma_bench.hpp"
#include "runtime/core/event_bench.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

using namespace std::chrono_literals;

/// Exports an event, says the descriptor, and goes on with `sequel` when it is spoken to.
std::function<void(Peer&)> event_owner(const std::function<void(Peer&, doca_sync_event*)>& sequel) {
    return [=](Peer& line) {
        EventBench bench;
        ok(doca_sync_event_start(bench.event));
        line.say(bench.descriptor());
        line.hear();
        sequel(line, bench.event);
    };
}

}  // namespace

class SharedSyncEvent : public Linked {
    Deadline deadline_;
};
SOFTDPU_ON_EACH_TRANSPORT(SharedSyncEvent);

TEST_P(SharedSyncEvent, BothSidesTakeTurnsByCallsAndByTasks) {
    constexpr uint64_t kTurns = 600;
    Peer host(event_owner([](Peer& line, doca_sync_event* event) {
        for (uint64_t turn = 1; turn < kTurns; turn += 2) {
            ok(doca_sync_event_wait_eq(event, turn, kAllBits));
            ok(doca_sync_event_update_set(event, turn + 1));
        }
        line.hear();
    }));
    EventBench bench(host.hear());
    bench.start_context();
    host.say();
    for (uint64_t turn = 0, old = 0; turn < kTurns; turn += 2) {
        if (turn % 4 == 0) {
            ok(doca_sync_event_update_add(bench.event, 1, &old));
            ok(doca_sync_event_wait_gt(bench.event, turn + 1, kAllBits));
        } else {
            bench.add(1, &old);
            bench.await_equal(turn + 2);
            bench.sleep_through_tasks();
            ASSERT_EQ(bench.ends.back(), done('='));
        }
        ASSERT_EQ(old, turn);
    }
    host.say();
    host.join();
}

TEST_P(SharedSyncEvent, AdditionsFromBothSidesAreAtomic) {
    constexpr uint64_t kEach = 1000;
    const auto add_many = [](doca_sync_event* event) {
        for (uint64_t i = 0, old = 0; i < kEach; ++i, std::this_thread::yield())
            ok(doca_sync_event_update_add(event, 1, &old));
        ok(doca_sync_event_wait_gt(event, 2 * kEach - 1, kAllBits));
        EXPECT_EQ(get(doca_sync_event_get, event), 2 * kEach);
    };
    Peer host(event_owner([&](Peer& line, doca_sync_event* event) {
        add_many(event);
        line.hear();
    }));
    const EventBench bench(host.hear());
    ok(doca_sync_event_start(bench.event));
    host.say();
    add_many(bench.event);
    host.say();
    host.join();
}

TEST_P(SharedSyncEvent, AWaitIsNotFooledByAnEarlierValue) {
    Peer host(event_owner([](Peer&, doca_sync_event*) {}));
    EventBench bench(host.hear());
    bench.start_context();
    bench.set(3);
    bench.set(5);
    bench.await_equal(3);
    const auto until = std::chrono::steady_clock::now() + 100ms;
    bench.progress_until([&] { return bench.ends.size() >= 2 && std::chrono::steady_clock::now() > until; });
    EXPECT_EQ(bench.ends.size(), 2U);
    bench.set(3);
    bench.drain();
    EXPECT_EQ(bench.ends.back(), done('='));
}

TEST_P(SharedSyncEvent, WaitersSleep) {
    Peer host(event_owner([](Peer& line, doca_sync_event* event) {
        for (const uint64_t value : {1, 2}) {
            std::this_thread::sleep_for(400ms);
            ok(doca_sync_event_update_set(event, value));
        }
        line.hear();
    }));
    EventBench bench(host.hear());
    bench.start_context();
    host.say();
    EXPECT_LT(cpu_time_of([&] { ok(doca_sync_event_wait_neq(bench.event, 0, kAllBits)); }), 100ms);
    bench.await_equal(2);
    EXPECT_LT(cpu_time_of([&] { bench.sleep_through_tasks(); }), 100ms);
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('=')));
}

TEST_P(SharedSyncEvent, TheLastValueArrivesThoughTheOwnerLeavesAtOnce) {
    Peer host(event_owner([](Peer&, doca_sync_event* event) { ok(doca_sync_event_update_set(event, 1)); }));
    EventBench bench(host.hear());
    bench.start_context();
    bench.await_equal(1);
    bench.await_equal(2);
    host.say();
    host.join();
    bench.sleep_through_tasks();
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('='), EventBench::End('=', DOCA_ERROR_IO_FAILED)));
    take_log();
}

TEST_P(SharedSyncEvent, AKilledOwnerFailsEveryWait) {
    Peer host(event_owner([](Peer&, doca_sync_event*) {}));
    EventBench bench(host.hear());
    bench.start_context();
    bench.await_equal(1);
    const std::jthread killer([&] {
        std::this_thread::sleep_for(100ms);
        host.kill();
    });
    EXPECT_EQ(doca_sync_event_wait_eq(bench.event, 1, kAllBits), DOCA_ERROR_IO_FAILED);
    bench.sleep_through_tasks();
    EXPECT_THAT(bench.ends, testing::ElementsAre(EventBench::End('=', DOCA_ERROR_IO_FAILED)));
    take_log();
    refused(doca_sync_event_update_set(bench.event, 1), DOCA_ERROR_IO_FAILED);
}

TEST_P(SharedSyncEvent, PlainWritesOfTheOwnerAreSeen) {
    Peer host([](Peer& line) {
        uint64_t word = 0;
        const EventBench bench;
        ok(doca_sync_event_set_addr(bench.event, &word));
        ok(doca_sync_event_start(bench.event));
        line.say(bench.descriptor());
        line.hear();
        std::atomic_ref(word).store(4);
        line.hear();
    });
    EventBench bench(host.hear());
    bench.start_context();
    bench.await_equal(4);
    host.say();
    bench.sleep_through_tasks();
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('=')));
}

TEST_P(SharedSyncEvent, DescriptorsAreOfOneKindAndOneStart) {
    EventBench bench;
    ok(doca_sync_event_start(bench.event));
    const Bytes of_event = bench.descriptor();
    const Bytes of_memory = export_of(bench, bench.map(bench.keep(Bytes(8)), DOCA_ACCESS_FLAG_PCI_READ_WRITE));
    doca_mmap* mmap = nullptr;
    doca_sync_event* event = nullptr;
    refused(doca_mmap_create_from_export(nullptr, of_event.data(), of_event.size(), bench.device, &mmap),
            DOCA_ERROR_INVALID_VALUE, {"of a sync event"});
    refused(doca_sync_event_create_from_export(bench.device, of_memory.data(), of_memory.size(), &event),
            DOCA_ERROR_INVALID_VALUE, {"of an mmap"});
    const EventBench importer(of_event);
    refused(doca_sync_event_add_publisher_location_remote_pci(importer.event), DOCA_ERROR_NOT_PERMITTED, {"imported"});
    ok(doca_sync_event_stop(bench.event));
    refused(doca_sync_event_create_from_export(bench.device, of_event.data(), of_event.size(), &event),
            DOCA_ERROR_NOT_FOUND);
}

}  // namespace softdpu::test
