// SPDX-License-Identifier: Apache-2.0
// Producers and consumers. The server's end consumes, unless a test says otherwise.
#include <array>
#include <atomic>
#include <map>
#include <thread>

#include "libs/comch/ends.hpp"
#include "runtime/link/transport/wake_flag.hpp"
#include "support/allocations.hpp"
#include "support/crowd.hpp"

namespace softdpu::test {
namespace {

using testing::Each;
using testing::ElementsAre;

/// More than any transport holds for a consumer that does not read.
constexpr size_t kHuge = 32 << 20;

/// A peer with a producer, which knows the id of the server's consumer.
Peer producer_peer(const std::function<void(Peer&, ClientEnd&, ProducerEnd&, uint32_t)>& body) {
    return client_peer([&](Peer& line, ClientEnd& client) {
        ProducerEnd producer(client.bench, client.connection);
        body(line, client, producer, client.await_consumer());
    });
}

void begin_huge_send(ProducerEnd& producer, uint32_t consumer) {
    doca_buf* buf = producer.bench.source(Bytes(kHuge, 1));
    bool begun = false;
    producer.bench.progress_until([&] { return begun = begun || producer.try_send(consumer, buf) == DOCA_SUCCESS; });
}

TEST_P(Comch, BuffersListsAndImmediateDataArriveInOrder) {
    const ScopedVariable profile("SOFTDPU_PROFILE", "unlimited");
    constexpr size_t kLarge = (1 << 20) + 3;
    Peer peer = producer_peer([](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t consumer) {
        line.say(numbered(get(doca_comch_producer_get_id, producer.producer)));
        producer.send(consumer, client.bench.source(random_bytes(kLarge, 1), {5, 70000}), random_bytes(128, 2));
        producer.send(consumer, nullptr, {7});
        producer.send(consumer, client.bench.source({8, 9}));
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection, 2 * kLarge);
    consumer.start();
    ok(consumer.post(consumer.buffer(kLarge, {100, 500000})));
    ok(consumer.post(nullptr));
    doca_buf* half_full = consumer.buffer(3);
    ok(doca_buf_set_data_len(half_full, 1));
    ok(consumer.post(half_full));
    consumer.await(3);
    EXPECT_THAT(consumer.outcomes, Each(DOCA_SUCCESS));
    EXPECT_TRUE(consumer.arrivals[0].data == random_bytes(kLarge, 1));
    EXPECT_EQ(consumer.arrivals[0].immediate, random_bytes(128, 2));
    EXPECT_EQ(numbered(consumer.arrivals[0].producer), peer.hear());
    EXPECT_THAT(consumer.arrivals[1].immediate, ElementsAre(7));
    EXPECT_THAT(consumer.arrivals[2].data, ElementsAre(0, 8, 9));
    EXPECT_THAT(consumer.arrivals[2].immediate, ElementsAre());
    peer.join();
}

TEST_P(Comch, AProducerGetsAgainUntilAReceiveIsPosted) {
    Peer peer = producer_peer([](Peer& line, ClientEnd&, ProducerEnd& producer, uint32_t consumer) {
        EXPECT_EQ(producer.try_send(consumer, nullptr, {1}), DOCA_ERROR_AGAIN);
        line.say();
        producer.send(consumer, nullptr, {2});
        EXPECT_EQ(producer.try_send(consumer, nullptr, {3}), DOCA_ERROR_AGAIN);
        line.say();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection);
    consumer.start();
    hear(peer, bench);
    ok(consumer.post(nullptr));
    peer.hear();  // The send needs no progress of the consumer's.
    consumer.await(1);
    EXPECT_THAT(consumer.arrivals[0].immediate, ElementsAre(2));
    peer.join();
}

// The last receive of the flush is invalid by then, and the credit for the others must still go out.
TEST_P(Comch, ReceivesAndSendsThatAreFlushedTogetherNeedNoProgress) {
    constexpr uint32_t kEach = 12;
    Peer peer = producer_peer([](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t) {
        client.bench.progress_until([&] { return client.new_consumers.size() == 2; });
        for (const uint32_t consumer : client.new_consumers) producer.send(consumer, nullptr);
        producer.submit_flags = DOCA_TASK_SUBMIT_FLAG_NONE;
        for (uint32_t i = 0; i < 2 * kEach; ++i) {
            const uint32_t consumer = client.new_consumers[i / 3 % 2];
            client.bench.progress_until([&, sent = false]() mutable {
                return sent = sent || producer.try_send(consumer, nullptr, numbered(i, 8)) == DOCA_SUCCESS;
            });
        }
        doca_ctx_flush_tasks(producer.context);
        line.say();
        line.hear();
        client.bench.drain();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd first(bench, server.connection);
    ConsumerEnd second(bench, server.connection);
    for (ConsumerEnd* consumer : {&first, &second}) consumer->start();
    for (ConsumerEnd* consumer : {&first, &second}) {
        ok(consumer->post(nullptr));
        consumer->await(1);
    }
    for (ConsumerEnd* consumer : {&first, &second}) {
        consumer->submit_flags = DOCA_TASK_SUBMIT_FLAG_NONE;
        for (uint32_t i = 0; i < kEach; ++i) ok(consumer->post(nullptr));
        doca_buf* changed = consumer->buffer(8);
        ok(consumer->post(changed));
        doca_buf* foreign = bench.destination(8);
        ok(doca_buf_chain_list(changed, foreign));
        doca_ctx_flush_tasks(consumer->context);
        ok(doca_buf_unchain_list(changed, foreign));
    }
    peer.hear();
    for (ConsumerEnd* consumer : {&first, &second}) {
        consumer->await(kEach + 2);
        EXPECT_EQ(consumer->outcomes[1], DOCA_ERROR_INVALID_VALUE);
        for (uint32_t i = 0; i < kEach; ++i)
            EXPECT_EQ(consumer->arrivals[2 + i].immediate,
                      numbered(i / 3 * 6 + i % 3 + (consumer == &second ? 3 : 0), 8));
    }
    peer.say();
    peer.join();
}

TEST_P(Comch, AReceiveWakesAProducerThatSleepsAfterALongStream) {
    constexpr uint32_t kRounds = 2;
    constexpr uint32_t kStream = link::WakeFlag::kStreak + 10;
    Peer peer = producer_peer([](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t consumer) {
        doca_pe* engine = client.bench.engine;
        const int handle = get(doca_pe_get_notification_handle, engine);
        for (uint32_t round = 0; round < kRounds; ++round) {
            for (uint32_t i = 0; i < kStream; ++i) producer.send(consumer, nullptr);
            ASSERT_EQ(producer.try_send(consumer, nullptr), DOCA_ERROR_AGAIN);
            line.say();
            for (int wakes = 0; producer.try_send(consumer, nullptr) == DOCA_ERROR_AGAIN; ++wakes) {
                ok(doca_pe_request_notification(engine));
                ASSERT_TRUE(wakes < 100000 && readable(handle, 15000));
                ok(doca_pe_clear_notification(engine, handle));
                settle(client.bench);
            }
            client.bench.drain();
        }
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection);
    consumer.start();
    for (uint32_t round = 0, posted = 0; round < kRounds; ++round) {
        for (uint32_t i = 0; i < kStream; ++i, ++posted) {
            if (posted > 500) consumer.await(posted - 500);
            ok(consumer.post(nullptr));
        }
        hear(peer, bench);
        ::usleep(round * 20000);  // Once while the producer goes to sleep, and once after that.
        ok(consumer.post(nullptr));
        consumer.await(++posted);
    }
    peer.join();
}

TEST_P(Comch, ARefusedSendHoldsUpNoOtherOfAQuietProducer) {
    Peer peer = producer_peer([](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t) {
        Bench& bench = client.bench;
        crowd(bench);
        bench.progress_until([&] { return client.new_consumers.size() == 2; });
        const uint32_t starving = client.new_consumers[0];
        producer.send(starving, nullptr);
        producer.send(client.new_consumers[1], nullptr);
        line.say();
        hear(line, bench);
        // This is longer than one of the receives, and so waits for the consumer's reply.
        doca_buf* buf = bench.source(Bytes(9));
        bool begun = false;
        bench.progress_until(
            [&] { return begun = begun || producer.try_send(client.new_consumers[1], buf) == DOCA_SUCCESS; });
        ASSERT_EQ(producer.try_send(starving, nullptr), DOCA_ERROR_AGAIN);
        progress_quietly(bench);
        line.say();
        line.hear();
        ASSERT_EQ(producer.try_send(starving, nullptr), DOCA_ERROR_AGAIN);
        bench.drain();
        EXPECT_THAT(producer.outcomes, ElementsAre(DOCA_SUCCESS, DOCA_SUCCESS, DOCA_SUCCESS));
        line.say();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd starving(bench, server.connection);
    ConsumerEnd slow(bench, server.connection);
    for (ConsumerEnd* consumer : {&starving, &slow}) {
        consumer->start();
        ok(consumer->post(nullptr));
    }
    for (const ConsumerEnd* consumer : {&starving, &slow}) consumer->await(1);
    hear(peer, bench);
    slow.submit_flags = DOCA_TASK_SUBMIT_FLAG_NONE;
    for (const size_t room : {9, 8}) ok(slow.post(slow.buffer(room)));
    doca_ctx_flush_tasks(slow.context);
    peer.say();
    peer.hear();
    slow.await(2);
    peer.say();
    hear(peer, bench);
    peer.join();
}

TEST_P(Comch, BadSendsAndReceivesAreRefusedAndTheRestGoOn) {
    Peer peer = producer_peer([](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t consumer) {
        refused(producer.try_send(99, nullptr), DOCA_ERROR_NOT_FOUND, {"99"});
        refused(producer.try_send(consumer, nullptr, Bytes(5)), DOCA_ERROR_INVALID_VALUE, {"5 bytes", "most 4"});
        refused(producer.try_send(consumer, client.bench.source(Bytes((2 << 20) + 1))), DOCA_ERROR_INVALID_VALUE,
                {"2097153", "2097152"});
        const doca_buf* too_long = client.bench.source(Bytes(100000, 1));
        testing::internal::CaptureStderr();
        client.bench.progress_until([&] { return producer.try_send(consumer, too_long) != DOCA_ERROR_AGAIN; });
        client.bench.progress_until([&] { return !producer.outcomes.empty(); });
        EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("[message-too-long]"));
        refused(producer.outcomes[0], DOCA_ERROR_IO_FAILED, {"100000", "50000"});
        producer.send(consumer, client.bench.source({2}));
        hear(line, client.bench);
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection);
    refused(doca_comch_consumer_set_imm_data_len(consumer.consumer, 33), DOCA_ERROR_INVALID_VALUE, {"33", "32"});
    ok(doca_comch_consumer_set_imm_data_len(consumer.consumer, 4));
    consumer.start();
    refused(consumer.post(bench.destination(8)), DOCA_ERROR_INVALID_VALUE, {"mmap"});
    ok(consumer.post(consumer.buffer(50000)));
    ok(consumer.post(consumer.buffer(1)));
    consumer.await(2);
    refused(consumer.outcomes[0], DOCA_ERROR_INVALID_VALUE, {"100000", "50000"});
    EXPECT_THAT(consumer.arrivals[0].data, ElementsAre());
    EXPECT_THAT(consumer.arrivals[1].data, ElementsAre(2));

    ConsumerEnd private_one(bench, server.connection, 8, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    private_one.start();
    refused(private_one.post(private_one.buffer(8)), DOCA_ERROR_NOT_PERMITTED, {"PCI_READ_WRITE"});
    peer.say();
    peer.join();
}

TEST_P(Comch, ReceivesOfMixedSizesEachTakeWhatFitsThem) {
    const std::vector<size_t> sizes{40000, 1, 0, 900, 1, 40000, 7};
    Peer peer = producer_peer([&](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t consumer) {
        hear(line, client.bench);
        for (const size_t size : sizes)
            producer.send(consumer, size > 0 ? client.bench.source(Bytes(size, 3)) : nullptr);
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection, 1 << 17);
    consumer.start();
    for (const size_t size : sizes) ok(consumer.post(size > 0 ? consumer.buffer(size) : nullptr));
    peer.say();
    consumer.await(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) EXPECT_EQ(consumer.arrivals[i].data, Bytes(sizes[i], 3));
    peer.join();
}

TEST_P(Comch, AReceiveFreedWhilePostedDoesNotHoldUpAStop) {
    Peer peer = client_peer([](Peer& line, ClientEnd& client) { hear(line, client.bench); });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection);
    consumer.start();
    doca_comch_consumer_task_post_recv* task = nullptr;
    ok(doca_comch_consumer_task_post_recv_alloc_init(consumer.consumer, consumer.buffer(8), &task));
    ok(doca_task_submit(doca_comch_consumer_task_post_recv_as_task(task)));
    doca_task_free(doca_comch_consumer_task_post_recv_as_task(task));
    consumer.stop();
    EXPECT_THAT(consumer.outcomes, ElementsAre());
    EXPECT_THAT(take_log(), ElementsAre());
    peer.say();
    peer.join();
}

TEST_P(Comch, DisconnectNamesTheProducersAndConsumersInItsWay) {
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        {
            const ProducerEnd producer(client.bench, client.connection);
            refused(doca_ctx_stop(client.context), DOCA_ERROR_IN_USE, {"producer 1"});
        }
        line.say();
        client.bench.progress_until([&] { return client.is(DOCA_CTX_STATE_IDLE); });
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    peer.hear();
    {
        const ProducerEnd producer(bench, server.connection);
        const ConsumerEnd consumer(bench, server.connection);
        refused(doca_comch_server_disconnect(server.server, server.connection), DOCA_ERROR_IN_USE,
                {"producer 1, consumer 2"});
    }
    ok(doca_comch_server_disconnect(server.server, server.connection));
    doca_comch_producer* late = nullptr;
    refused(doca_comch_producer_create(server.connection, &late), DOCA_ERROR_BAD_STATE);
    peer.join();
}

TEST_P(Comch, AConsumerThatStartsWakesBothSleepingEngines) {
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        line.say();
        hear(line, client.bench);
    });
    Bench bench;
    Bench own;
    ServerEnd server(bench);
    server.meet(peer);
    hear(peer, bench);
    ConsumerEnd consumer(own, server.connection);
    settle(bench);
    ok(doca_pe_request_notification(bench.engine));
    ok(doca_pe_request_notification(own.engine));
    EXPECT_EQ(doca_ctx_start(consumer.context), DOCA_ERROR_IN_PROGRESS);
    ASSERT_TRUE(readable(get(doca_pe_get_notification_handle, bench.engine), 0));
    settle(bench);
    const int handle = get(doca_pe_get_notification_handle, own.engine);
    for (int wakes = 0; !consumer.is(DOCA_CTX_STATE_RUNNING); ++wakes) {
        ASSERT_TRUE(wakes < 1000 && readable(handle, 20000));
        ok(doca_pe_clear_notification(own.engine, handle));
        settle(own);
        ok(doca_pe_request_notification(own.engine));
    }
    ok(consumer.post(nullptr));
    consumer.stop();
    EXPECT_THAT(consumer.states, ElementsAre(DOCA_CTX_STATE_STARTING, DOCA_CTX_STATE_RUNNING, DOCA_CTX_STATE_STOPPING,
                                             DOCA_CTX_STATE_IDLE));
    peer.say();
    peer.join();
}

TEST_P(Comch, AConsumerExpiresBeforeLaterMessagesAndMayStartAgain) {
    Peer peer = producer_peer([](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t consumer) {
        producer.send(consumer, nullptr, {1});
        client.receive();
        EXPECT_THAT(client.expired_consumers, ElementsAre(consumer));
        refused(producer.try_send(consumer, nullptr), DOCA_ERROR_NOT_FOUND);
        line.say();
        producer.send(client.await_consumer(), nullptr, {2});
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection);
    consumer.start();
    ok(consumer.post(nullptr));
    consumer.await(1);
    consumer.stop();
    server.send({});
    peer.hear();
    consumer.start();
    ok(consumer.post(nullptr));
    consumer.await(2);
    EXPECT_THAT(consumer.arrivals[1].immediate, ElementsAre(2));
    peer.join();
}

TEST_P(Comch, ProducersOnTheirOwnThreadsShareAConsumer) {
    constexpr uint32_t kThreads = 3;
    constexpr uint32_t kEach = 100;
    Peer peer = client_peer([](Peer&, ClientEnd& client) {
        const uint32_t consumer = client.await_consumer();
        std::atomic<uint32_t> finished = 0;
        std::vector<std::jthread> threads;
        threads.reserve(kThreads);
        std::array<Bench, kThreads> benches{Bench(kHost), Bench(kHost), Bench(kHost)};
        for (Bench& own : benches) {
            threads.emplace_back([&] {
                ProducerEnd producer(own, client.connection);
                for (uint32_t i = 0; i < kEach; ++i) producer.send(consumer, nullptr, numbered(i, 8));
                ++finished;
            });
        }
        client.bench.progress_until([&] { return finished == kThreads; });
        threads.clear();
    });
    Bench bench;
    Bench own;
    ServerEnd server(bench);
    server.meet(peer);
    std::map<uint32_t, uint32_t> counts;
    const std::jthread consuming([&] {
        ConsumerEnd consumer(own, server.connection);
        consumer.start();
        constexpr uint32_t kWindow = 20;
        for (uint32_t posted = 0; posted < kThreads * kEach; ++posted) {
            if (posted >= kWindow) consumer.await(posted - kWindow);
            ok(consumer.post(nullptr));
        }
        consumer.await(kThreads * kEach);
        for (const auto& arrival : consumer.arrivals)
            EXPECT_EQ(arrival.immediate, numbered(counts[arrival.producer]++, 8));
        EXPECT_THAT(counts, testing::AllOf(testing::SizeIs(kThreads), Each(testing::Pair(testing::_, kEach))));
    });
    bench.progress_until([&] { return server.disconnects == 1; });
    peer.join();
}

TEST_P(Comch, AProducerThatStopsHalfWayLeavesTheReceiveToTheNext) {
    const ScopedVariable profile("SOFTDPU_PROFILE", "unlimited");
    Peer peer = producer_peer([](Peer& line, ClientEnd& client, ProducerEnd& producer, uint32_t consumer) {
        producer.send(consumer, nullptr);
        begin_huge_send(producer, consumer);
        producer.stop();
        EXPECT_THAT(producer.outcomes, ElementsAre(DOCA_SUCCESS, DOCA_ERROR_IO_FAILED));
        line.say();
        ProducerEnd next(client.bench, client.connection);
        next.send(consumer, client.bench.source({5}));
        hear(line, client.bench);
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection, kHuge);
    consumer.start();
    ok(consumer.post(nullptr));
    consumer.await(1);
    ok(consumer.post(consumer.buffer(kHuge)));
    peer.hear();
    consumer.await(2);
    EXPECT_THAT(consumer.arrivals[1].data, ElementsAre(5));
    peer.say();
    peer.join();
}

TEST_P(Comch, AProducerKilledHalfWayFailsTheReceivesWithoutHelpFromTheConnection) {
    const ScopedVariable profile("SOFTDPU_PROFILE", "unlimited");
    Peer peer = producer_peer([](Peer& line, ClientEnd&, ProducerEnd& producer, uint32_t consumer) {
        // The consumer makes progress until the first, empty message has opened the producer's lane.
        producer.send(consumer, nullptr);
        begin_huge_send(producer, consumer);
        line.say();
        line.hear();
    });
    Bench bench;
    Bench own;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(own, server.connection, kHuge);
    EXPECT_EQ(doca_ctx_start(consumer.context), DOCA_ERROR_IN_PROGRESS);
    settle(bench);
    own.progress_until([&] { return consumer.is(DOCA_CTX_STATE_RUNNING); });
    ok(consumer.post(nullptr));
    own.progress_until([&] { return !consumer.outcomes.empty(); });
    ok(consumer.post(consumer.buffer(kHuge)));
    ok(consumer.post(nullptr));
    peer.hear();
    peer.kill();
    own.progress_until([&] { return consumer.is(DOCA_CTX_STATE_IDLE); });
    EXPECT_THAT(consumer.outcomes, ElementsAre(DOCA_SUCCESS, testing::Ne(DOCA_SUCCESS), DOCA_ERROR_IO_FAILED));
}

TEST_P(Comch, AConsumerKilledHalfWayFailsTheSendAndExpires) {
    const ScopedVariable profile("SOFTDPU_PROFILE", "unlimited");
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        ConsumerEnd consumer(client.bench, client.connection, kHuge);
        consumer.start();
        ok(consumer.post(nullptr));
        client.bench.progress_until([&] { return !consumer.outcomes.empty(); });
        ok(consumer.post(consumer.buffer(kHuge)));
        line.hear();
    });
    Bench bench;
    Bench own;
    ServerEnd server(bench);
    server.meet(peer);
    ProducerEnd producer(own, server.connection);
    const uint32_t consumer = server.await_consumer();
    bench.progress_until(
        [&] { return doca_pe_progress(own.engine), producer.try_send(consumer, nullptr) == DOCA_SUCCESS; });
    own.drain();
    producer.outcomes.clear();
    begin_huge_send(producer, consumer);
    peer.kill();
    own.progress_until([&] { return !producer.outcomes.empty(); });
    EXPECT_THAT(producer.outcomes, ElementsAre(DOCA_ERROR_CONNECTION_RESET));
    bench.progress_until([&] { return server.disconnects == 1; });
    EXPECT_THAT(server.expired_consumers, ElementsAre(consumer));
    own.progress_until([&] { return producer.is(DOCA_CTX_STATE_IDLE); });
}

/// A channel may still be opening in the background, which allocates once. So it can disturb only one of two batches.
size_t allocations_of_a_batch(const std::function<void()>& run_batch) {
    size_t fewest = SIZE_MAX;
    for (int batch = 0; batch < 2; ++batch) {
        const size_t before = allocation_count();
        run_batch();
        fewest = std::min(fewest, allocation_count() - before);
    }
    return fewest;
}

TEST_P(Comch, TheDataPathCostsNoAllocation) {
    constexpr size_t kRounds = 100;
    Peer peer = producer_peer([](Peer&, ClientEnd& client, ProducerEnd& producer, uint32_t consumer) {
        doca_buf* buf = client.bench.source(Bytes(64));
        producer.send(consumer, buf);
        producer.outcomes.reserve(3 * kRounds);
        size_t sent = 0;
        size_t wanted = 0;
        const std::function<bool()> done = [&] {
            if (sent < wanted && producer.try_send(consumer, buf) == DOCA_SUCCESS) ++sent;
            return producer.outcomes.size() == wanted + 1;
        };
        const auto send_batch = [&] {
            wanted += kRounds;
            client.bench.progress_until(done);
        };
        EXPECT_LE(allocations_of_a_batch(send_batch), allowed_allocations());
        client.receive();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    ConsumerEnd consumer(bench, server.connection);
    consumer.start();
    consumer.keep_arrivals = false;
    consumer.outcomes.reserve(3 * kRounds);
    doca_buf* buf = consumer.buffer(64 * (2 * kRounds + 1));
    ok(consumer.post(buf));
    consumer.await(1);
    settle(bench);
    size_t posted = 0;
    const std::function<bool()> done = [&] { return consumer.outcomes.size() == posted + 1; };
    const auto receive_batch = [&] {
        for (size_t i = 0; i < kRounds; ++i, ++posted) ok(consumer.post(buf));
        bench.progress_until(done);
    };
    EXPECT_LE(allocations_of_a_batch(receive_batch), allowed_allocations());
    EXPECT_THAT(consumer.outcomes, Each(DOCA_SUCCESS));
    server.send({});
    peer.join();
}

}  // namespace
}  // namespace softdpu::test
