// SPDX-License-Identifier: Apache-2.0
// Queues that other threads deliver to: sleeping, stopping and forking.
#include <sys/mman.h>

#include <atomic>
#include <thread>

#include "libs/eth/queues.hpp"
#include "support/peer.hpp"

namespace softdpu::test::ethernet {
namespace {

constexpr int kDeadlineMs = 20000;

/// Threads that feed a port until this is destroyed, each at most kMost frames. A frame's number has its thread's.
class Traffic {
public:
    static constexpr uint32_t kThreads = 3;
    static constexpr uint32_t kMost = 1 << 22;

    explicit Traffic(const FlowPort& port) {
        for (uint32_t thread = 0; thread < kThreads; ++thread) {
            threads_.emplace_back([&port, thread](const std::stop_token& stop) {
                for (uint32_t next = thread * kMost; next < (thread + 1) * kMost && !stop.stop_requested(); next += 2) {
                    port.receive({numbered(next), numbered(next + 1)});
                    std::this_thread::yield();
                }
            });
        }
    }

    /// Each frame is whole, and follows the earlier ones of its thread.
    static void expect_order(const Frames& frames) {
        std::array<int64_t, kThreads> last{-1, -1, -1};
        for (const Bytes& frame : frames) {
            const uint32_t number = frame.at(42) << 24 | frame.at(43) << 16 | frame.at(44) << 8 | frame.at(45);
            ASSERT_EQ(frame, numbered(number));
            ASSERT_LT(std::exchange(last.at(number / kMost), number), number);
        }
    }

private:
    std::vector<std::jthread> threads_;
};

/// Progresses only after the handle has become readable, as a program that sleeps does.
void sleep_until(const Bench& bench, const std::function<bool()>& done) {
    const int handle = get(doca_pe_get_notification_handle, bench.engine);
    while (!done()) {
        ok(doca_pe_request_notification(bench.engine));
        ASSERT_TRUE(readable(handle, kDeadlineMs));
        ok(doca_pe_clear_notification(bench.engine, handle));
        settle(bench);
    }
}

/// Requests a notification from an engine that has nothing to do, and returns its handle.
int fall_asleep(const Bench& bench) {
    const int handle = get(doca_pe_get_notification_handle, bench.engine);
    settle(bench);
    ok(doca_pe_clear_notification(bench.engine, handle));
    ok(doca_pe_request_notification(bench.engine));
    EXPECT_FALSE(readable(handle, 0));
    return handle;
}

using EthLife = InEachMode;
SOFTDPU_IN_EACH_MODE(EthLife);

TEST_P(EthLife, NoWakeUpIsLost) {
    Receiver receiver(bench, GetParam(), 2);
    receiver.start();
    port.forward_to();
    const int handle = fall_asleep(bench);
    port.receive({numbered(0)});
    EXPECT_TRUE(readable(handle, 0));

    // Each frame races with the request for the next notification.
    std::atomic<size_t> seen = 0;
    const std::jthread wire([&](const std::stop_token& stop) {
        for (uint32_t next = 1; next < 300; ++next) {
            while (seen < next && !stop.stop_requested()) std::this_thread::yield();
            port.receive({numbered(next)});
        }
    });
    sleep_until(bench, [&] { return (seen = receiver.arrivals.size()) == 300; });
}

TEST_P(EthLife, OneOfManyQuietQueuesIsWoken) {
    std::deque<Receiver> receivers;
    for (uint16_t id = 0; id < 12; ++id) receivers.emplace_back(bench, GetParam(), 1).start(id);
    port.forward_to({11});
    // The engine stops polling them after 10 ms.
    const auto quiet = std::chrono::steady_clock::now() + std::chrono::milliseconds(40);
    bench.progress_until([&] { return std::chrono::steady_clock::now() > quiet; });
    port.receive({numbered(0)});
    bench.progress_until([&] { return !receivers.back().arrivals.empty(); });
    EXPECT_EQ(receivers.back().frames(), Frames{numbered(0)});
}

TEST_P(EthLife, ModerationWakesAtACountOrAfterATime) {
    Receiver receiver(bench, GetParam());
    refused(doca_eth_rxq_set_notification_moderation(receiver.queue, 1, 1), DOCA_ERROR_BAD_STATE);
    receiver.start();
    port.forward_to();
    constexpr std::chrono::microseconds kPeriod{30000};
    ok(doca_eth_rxq_set_notification_moderation(receiver.queue, kPeriod.count(), 3));
    const int handle = fall_asleep(bench);
    port.receive(numbered_frames(2));
    port.receive(numbered_frames(1));
    EXPECT_TRUE(readable(handle, 0));

    fall_asleep(bench);
    const auto sent = std::chrono::steady_clock::now();
    port.receive(numbered_frames(2));
    EXPECT_TRUE(readable(handle, kDeadlineMs));
    EXPECT_GE(std::chrono::steady_clock::now() - sent, kPeriod);  // No load can make a timer early.

    ok(doca_eth_rxq_set_notification_moderation(receiver.queue, 0, 3));
    fall_asleep(bench);
    port.receive(numbered_frames(1));
    EXPECT_TRUE(readable(handle, 0));
}

TEST_P(EthLife, StopsAndStartsWhileThreadsDeliver) {
    Receiver receiver(bench, GetParam(), 16);
    port.forward_to();
    const Traffic traffic(port);
    for (size_t round = 0; round < 8; ++round) {
        receiver.start();
        bench.progress_until([&, goal = receiver.arrivals.size() + 60] {
            std::this_thread::yield();
            return receiver.arrivals.size() >= goal;
        });
        receiver.stop();
        std::ranges::fill(receiver.memory, 0);  // ThreadSanitizer would see a late write.
    }
    Traffic::expect_order(receiver.frames());
}

TEST_P(EthLife, AForkedChildOnlyDestroysItsCopy) {
    Receiver receiver(bench, GetParam());
    receiver.start();
    Sender sender(bench);
    sender.start();
    port.forward_to();
    port.record_wire();
    port.receive({numbered(0)});
    doca_buf* packet = bench.source(numbered(1));
    ok(doca_task_submit(doca_eth_txq_task_send_as_doca_task(sender.task(packet))));
    Peer child([&](Peer&) {
        settle(bench);
        EXPECT_TRUE(receiver.arrivals.empty() && sender.results.empty());
        doca_eth_txq_task_send* task = nullptr;
        refused(doca_eth_txq_task_send_allocate_init(sender.queue, packet, {}, &task), DOCA_ERROR_BAD_STATE,
                {"parent"});
        ok(doca_eth_txq_destroy(sender.queue));
        ok(doca_eth_rxq_destroy(receiver.queue));
        ok(doca_mmap_destroy(receiver.mmap));
    });
    child.join();
    settle(bench);
    EXPECT_EQ(receiver.frames(), Frames{numbered(0)});
    EXPECT_EQ(port.wire, Frames{numbered(1)});
}

TEST_P(EthLife, FailsIfItsMemoryIsUnmapped) {
    constexpr size_t kSize = 1 << 16;
    auto* pages =
        static_cast<uint8_t*>(::mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    doca_mmap* mmap = bench.map({pages, kSize});
    const Frames frames = {numbered(0)};
    port.forward_to();
    port.receive(frames);  // A thread's first frame allocates, which must not happen in the hole.
    Receiver receiver(bench, GetParam());
    ok(doca_eth_rxq_set_pkt_buf(receiver.queue, mmap, 0, kSize));
    ok(doca_ctx_start(receiver.context));
    ok(doca_eth_rxq_apply_queue_id(receiver.queue, 0));
    if (GetParam() == Mode::kRegular) receiver.post(bench.list(mmap, {pages, kSize}, false));
    ::munmap(pages, kSize);
    port.receive(frames);
    settle(bench);
    EXPECT_THAT(receiver.errors, testing::ElementsAre(DOCA_ERROR_IO_FAILED));
    EXPECT_THAT(joined_log(), testing::HasSubstr("the pages that a card would use are gone"));
    EXPECT_EQ(state_of(receiver.context), DOCA_CTX_STATE_IDLE);
}

TEST_F(EthTest, AHandlerMayDestroyItsQueue) {
    const auto destroy = [](doca_eth_rxq_event_managed_recv* event, doca_buf* packet, doca_data queue) {
        ok(doca_buf_dec_refcount(packet, nullptr));
        ok(doca_ctx_stop(doca_eth_rxq_event_managed_recv_get_ctx(event)));
        ok(doca_eth_rxq_destroy(std::exchange(*static_cast<doca_eth_rxq**>(queue.ptr), nullptr)));
    };
    doca_eth_rxq* queue = nullptr;
    ok(doca_eth_rxq_create(bench.device, 8, 128, &queue));
    ok(doca_eth_rxq_set_type(queue, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL));
    ok(doca_eth_rxq_set_pkt_buf(queue, bench.map(bench.keep(Bytes(1024))), 0, 1024));
    ok(doca_eth_rxq_event_managed_recv_register(queue, {.ptr = &queue}, destroy, destroy));
    ok(doca_pe_connect_ctx(bench.engine, doca_eth_rxq_as_doca_ctx(queue)));
    ok(doca_ctx_start(doca_eth_rxq_as_doca_ctx(queue)));
    ok(doca_eth_rxq_apply_queue_id(queue, 0));
    port.forward_to();
    port.receive(numbered_frames(2));
    settle(bench);
    EXPECT_EQ(queue, nullptr);
}

}  // namespace
}  // namespace softdpu::test::ethernet
