// SPDX-License-Identifier: Apache-2.0
#include <chrono>

#include "libs/eth/queues.hpp"
#include "support/allocations.hpp"

namespace softdpu::test::ethernet {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using EthReceive = InEachMode;
SOFTDPU_IN_EACH_MODE(EthReceive);

TEST_P(EthReceive, GivesEachFrameOnceAndInOrder) {
    Receiver receiver(bench, GetParam(), 24);
    receiver.start();
    port.forward_to();
    const Frames frames = numbered_frames(200);
    for (auto next = frames.begin(); next != frames.end(); next += 20) {
        port.receive({next, next + 20});
        settle(bench);
    }
    EXPECT_EQ(receiver.frames(), frames);
    EXPECT_THAT(take_log(), IsEmpty());
}

TEST_P(EthReceive, TellsTheMetadataTheHashAndTheTime) {
    const auto now = [] {
        return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    };
    Receiver receiver(bench, GetParam());
    receiver.ask_for_details();
    receiver.start();
    port.forward_to();
    const uint64_t before = now();
    port.receive({numbered(1), numbered(2), numbered(1, 100)});
    const uint64_t after = now();
    settle(bench);

    ASSERT_THAT(receiver.arrivals, SizeIs(3));
    for (const Arrival& arrival : receiver.arrivals) {
        EXPECT_EQ(arrival.metadata, FlowPort::kMeta);
        EXPECT_EQ(arrival.tag, 0U);
        EXPECT_THAT(arrival.timestamp, testing::AllOf(testing::Ge(before), testing::Le(after)));
    }
    EXPECT_EQ(receiver.arrivals[0].hash, receiver.arrivals[2].hash);
    EXPECT_NE(receiver.arrivals[0].hash, receiver.arrivals[1].hash);
}

TEST_P(EthReceive, VerifiesChecksums) {
    const auto flipped = [](Bytes frame, size_t at) { return frame[at] ^= 1, frame; };
    const std::tuple<Bytes, bool, bool> cases[] = {
        {eth(), true, true},
        {eth({.tags = {{5}}}, ip6({}, tcp())), true, true},
        {eth({}, ip4({}, udp({.checksum = false}))), true, true},
        {flipped(eth(), 22), false, true},
        {flipped(eth({}, ip4({}, tcp())), 60), true, false},
        {eth({}, ip4({}, flow::icmp())), true, false},
        {eth({}, ip4({.fragment = 0x2000})), true, false},
        {eth({}, {0x0806, payload(28)}), false, false},
    };
    Receiver receiver(bench, GetParam());
    receiver.start();
    port.forward_to();
    for (const auto& [frame, l3_ok, l4_ok] : cases) {
        port.receive({frame});
        settle(bench);
        ASSERT_EQ(receiver.arrivals.back().bytes, frame);
        EXPECT_EQ(receiver.arrivals.back().l3_ok, l3_ok) << receiver.arrivals.size();
        EXPECT_EQ(receiver.arrivals.back().l4_ok, l4_ok) << receiver.arrivals.size();
    }
}

TEST_P(EthReceive, NamesWhatItDrops) {
    Receiver receiver(bench, GetParam(), 2);
    receiver.start();
    port.forward_to();
    port.receive({numbered(0, 1601), numbered(1, 1600)});
    EXPECT_THAT(joined_log(), HasSubstr("too_long_for_queue"));
    port.receive({numbered(2), numbered(3)});
    EXPECT_THAT(joined_log(), HasSubstr("queue_full"));
    settle(bench);
    port.receive({numbered(4)});
    settle(bench);
    EXPECT_THAT(receiver.frames(), ElementsAre(numbered(1, 1600), numbered(2), numbered(4)));
}

TEST_P(EthReceive, SharesFlowsAmongQueuesByNumber) {
    Receiver even(bench, GetParam());
    Receiver odd(bench, GetParam());
    even.ask_for_details();
    odd.ask_for_details();
    even.start(7);
    odd.start(3);
    port.forward_to({7, 3});
    port.receive(numbered_frames(60));
    settle(bench);

    EXPECT_EQ(even.arrivals.size() + odd.arrivals.size(), 60U);
    for (const Arrival& arrival : even.arrivals) EXPECT_EQ(arrival.hash % 2, 0U);
    for (const Arrival& arrival : odd.arrivals) EXPECT_EQ(arrival.hash % 2, 1U);
    EXPECT_FALSE(even.arrivals.empty() || odd.arrivals.empty());
}

TEST_P(EthReceive, GetsNothingWhileStoppedAndStartsAgain) {
    Receiver receiver(bench, GetParam(), 4);
    port.forward_to();
    for (uint32_t round = 0; round < 3; ++round) {
        port.receive({numbered(99)});
        receiver.start();
        port.receive({numbered(round)});
        settle(bench);
        receiver.stop();
    }
    EXPECT_THAT(receiver.frames(), ElementsAre(numbered(0), numbered(1), numbered(2)));
    EXPECT_THAT(joined_log(), HasSubstr("no_queue"));
}

using EthRegular = EthTest;

TEST_F(EthRegular, AppendsToAListWithinItsLength) {
    Receiver receiver(bench, Mode::kRegular, 1);
    receiver.holds = true;
    ok(doca_eth_rxq_set_max_recv_buf_list_len(receiver.queue, 3));
    ok(doca_ctx_start(receiver.context));
    ok(doca_eth_rxq_apply_queue_id(receiver.queue, 0));
    port.forward_to();
    doca_buf* list = bench.destination(300, {10, 70});
    for (const uint32_t number : {1, 2}) {
        receiver.post(list);
        port.receive({numbered(number, 100)});
        settle(bench);
    }
    EXPECT_EQ(data_of(list), flow::join({numbered(1, 100), numbered(2, 100)}));

    receiver.post(bench.destination(300, {10, 20, 30}));
    settle(bench);
    ASSERT_THAT(receiver.errors, SizeIs(1));
    refused(receiver.errors[0], DOCA_ERROR_INVALID_VALUE, {"4 buffers", "3"});
    EXPECT_EQ(state_of(receiver.context), DOCA_CTX_STATE_IDLE);
}

TEST_F(EthRegular, RefusesAFullBufferAndTasksBeyondTheBurst) {
    Receiver receiver(bench, Mode::kRegular, 4);
    receiver.start();
    doca_eth_rxq_task_recv* task = nullptr;
    ok(doca_eth_rxq_task_recv_allocate_init(receiver.queue, bench.source(numbered(0)), {}, &task));
    doca_task* plain = doca_eth_rxq_task_recv_as_doca_task(task);
    refused(doca_task_try_submit(plain), DOCA_ERROR_INVALID_VALUE, {"0 bytes of room"});
    doca_eth_rxq_task_recv_set_pkt(task, bench.destination(100));
    refused(doca_task_submit(plain), DOCA_ERROR_AGAIN, {"burst size is 4"});
    uint32_t hash = 0;
    refused(doca_eth_rxq_task_recv_get_rx_hash(task, &hash), DOCA_ERROR_BAD_STATE, {"doca_eth_rxq_set_rx_hash"});
    doca_task_free(plain);
}

TEST_F(EthRegular, AStopReportsWhatHasArrivedAndFailsTheRest) {
    Receiver receiver(bench, Mode::kRegular, 5);
    receiver.start();
    port.forward_to();
    port.receive(numbered_frames(2));
    EXPECT_EQ(doca_ctx_stop(receiver.context), DOCA_ERROR_IN_PROGRESS);
    settle(bench);
    EXPECT_EQ(receiver.frames(), numbered_frames(2));
    EXPECT_THAT(receiver.errors, testing::AllOf(SizeIs(3), Each(DOCA_ERROR_IO_FAILED)));
    EXPECT_EQ(state_of(receiver.context), DOCA_CTX_STATE_IDLE);
}

using EthManaged = EthTest;

TEST_F(EthManaged, NeverOverwritesALentPacketOrItsRooms) {
    Receiver receiver(bench, Mode::kManaged, 8);
    receiver.holds = true;
    ok(doca_eth_rxq_set_max_packet_size(receiver.queue, 100));
    ok(doca_eth_rxq_set_packet_headroom(receiver.queue, 20));
    ok(doca_eth_rxq_set_packet_tailroom(receiver.queue, 8));
    ok(doca_eth_rxq_set_pkt_buf(receiver.queue, receiver.mmap, 1000, 3 * 128));
    receiver.start();
    port.forward_to();
    port.receive({numbered(0, 100), numbered(1, 100)});
    settle(bench);
    receiver.holds = false;
    for (uint32_t number = 2; number < 10; ++number) {
        port.receive({numbered(number, 100)});
        settle(bench);
    }

    EXPECT_THAT(receiver.arrivals, SizeIs(10));
    ASSERT_THAT(receiver.held, SizeIs(2));
    for (const uint32_t i : {0, 1}) {
        const auto* head = static_cast<uint8_t*>(get(doca_buf_get_head, receiver.held[i]));
        EXPECT_EQ(get(doca_buf_get_data, receiver.held[i]), head + 20);
        EXPECT_EQ(Bytes(head, head + get(doca_buf_get_len, receiver.held[i])),
                  flow::join({Bytes(20, Bench::kUntouched), numbered(i, 100), Bytes(8, Bench::kUntouched)}));
    }
    for (const auto outside : {receiver.memory.first(1000), receiver.memory.subspan(1000 + 3 * 128)})
        EXPECT_EQ(Bytes(outside.begin(), outside.end()), Bytes(outside.size(), Bench::kUntouched));
}

TEST_F(EthManaged, StaysStoppingAndKeepsItsMmapUntilThePacketsAreBack) {
    Receiver receiver(bench, Mode::kManaged);
    receiver.holds = true;
    receiver.start();
    refused(doca_mmap_stop(receiver.mmap), DOCA_ERROR_NOT_PERMITTED, {"stop the queue first"});
    port.forward_to();
    port.receive({numbered(0)});
    settle(bench);
    doca_buf* copy = nullptr;
    refused(doca_buf_inventory_buf_dup(bench.inventory, receiver.held[0], &copy), DOCA_ERROR_NOT_PERMITTED,
            {"on loan"});

    EXPECT_EQ(doca_ctx_stop(receiver.context), DOCA_ERROR_IN_PROGRESS);
    settle(bench);
    EXPECT_EQ(state_of(receiver.context), DOCA_CTX_STATE_STOPPING);
    refused(doca_mmap_stop(receiver.mmap), DOCA_ERROR_NOT_PERMITTED);
    ok(doca_pe_request_notification(bench.engine));
    receiver.release_held();
    EXPECT_TRUE(readable(get(doca_pe_get_notification_handle, bench.engine), 0));
    settle(bench);
    EXPECT_EQ(state_of(receiver.context), DOCA_CTX_STATE_IDLE);
    EXPECT_THAT(receiver.errors, IsEmpty());
    ok(doca_mmap_stop(receiver.mmap));
}

TEST_F(EthManaged, BatchesKeepToTheirBounds) {
    Receiver receiver(bench, Mode::kBatched);
    refused(receiver.register_batches(DOCA_EVENT_BATCH_EVENTS_NUMBER_4, DOCA_EVENT_BATCH_EVENTS_NUMBER_8),
            DOCA_ERROR_INVALID_VALUE, {"at least 8", "at most 4"});
    ok(receiver.register_batches(DOCA_EVENT_BATCH_EVENTS_NUMBER_8, DOCA_EVENT_BATCH_EVENTS_NUMBER_4));
    receiver.start();
    port.forward_to();
    for (const uint32_t count : {3, 2, 19}) {
        port.receive(numbered_frames(count));
        settle(bench);
    }
    EXPECT_THAT(receiver.batches, ElementsAre(SizeIs(5), SizeIs(8), SizeIs(8)));
    ok(doca_ctx_stop(receiver.context));
    EXPECT_THAT(joined_log(), testing::AllOf(HasSubstr("3 packets that it has not reported, since its batches need 4"),
                                             HasSubstr("(port_stopped")));
}

TEST_F(EthManaged, AnArrayLastsUntilItsPacketsAreBack) {
    Receiver receiver(bench, Mode::kBatched, 8);
    receiver.holds = true;
    receiver.start();
    port.forward_to();
    for (int batch = 0; batch < 2; ++batch) {
        port.receive(numbered_frames(3));
        settle(bench);
    }
    const std::span<doca_buf*> whole = receiver.batches.at(0);
    const std::span<doca_buf*> broken = receiver.batches.at(1);
    receiver.holds = false;
    for (int batch = 0; batch < 20; ++batch) {
        port.receive({numbered(9), numbered(9)});
        settle(bench);
    }
    for (uint32_t i = 0; i < 3; ++i) EXPECT_EQ(data_of(whole[i]), numbered_frames(3)[i]);

    doca_eth_rxq_event_batch_managed_recv_pkt_array_free(receiver.held.data());
    EXPECT_THAT(joined_log(), HasSubstr("not one that a batch of events gave"));
    ok(doca_buf_dec_refcount(broken[1], nullptr));
    doca_eth_rxq_event_batch_managed_recv_pkt_array_free(broken.data());
    EXPECT_THAT(joined_log(), HasSubstr("one by one"));
    doca_eth_rxq_event_batch_managed_recv_pkt_array_free(whole.data());
    EXPECT_THAT(take_log(), IsEmpty());
    doca_eth_rxq_event_batch_managed_recv_pkt_array_free(whole.data());
    EXPECT_THAT(joined_log(), HasSubstr("was released"));
    receiver.held = {broken[0], broken[2]};
    receiver.release_held();
    ok(doca_ctx_stop(receiver.context));
}

TEST_F(EthManaged, TheEstimateHoldsABurstAndMore) {
    uint32_t size = 0;
    const auto estimate = [&](doca_eth_rxq_type type, uint32_t rate, uint16_t headroom) {
        return doca_eth_rxq_estimate_packet_buf_size(type, rate, 10, 1600, 200, 15, headroom, 0, &size);
    };
    refused(estimate(DOCA_ETH_RXQ_TYPE_REGULAR, 1, 0), DOCA_ERROR_NOT_SUPPORTED);
    refused(estimate(DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL, 1, 7000), DOCA_ERROR_INVALID_VALUE, {"8192"});
    ok(estimate(DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL, UINT32_MAX, 6000));
    EXPECT_GT(size, 1U << 30);
    ok(estimate(DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL, 840, 33));

    Receiver receiver(bench, Mode::kManaged);
    ok(doca_eth_rxq_set_packet_headroom(receiver.queue, 33));
    ok(doca_eth_rxq_set_pkt_buf(receiver.queue, bench.map(bench.keep(Bytes(size))), 0, size));
    receiver.start();
    port.forward_to();
    port.receive(numbered_frames(300));  // The burst, and 100 of the shortest frames in those 10 microseconds.
    settle(bench);
    EXPECT_EQ(receiver.frames(), numbered_frames(300));
}

TEST_F(EthManaged, AStartNamesWhatIsMissing) {
    Receiver receiver(bench, Mode::kRegular);
    ok(doca_eth_rxq_set_packet_headroom(receiver.queue, 64));
    refused(doca_ctx_start(receiver.context), DOCA_ERROR_NOT_SUPPORTED, {"headroom"});
    ok(doca_eth_rxq_set_type(receiver.queue, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL));
    refused(doca_ctx_start(receiver.context), DOCA_ERROR_BAD_STATE, {"no handlers"});
    ok(receiver.register_batches(DOCA_EVENT_BATCH_EVENTS_NUMBER_8, DOCA_EVENT_BATCH_EVENTS_NUMBER_8));
    refused(doca_ctx_start(receiver.context), DOCA_ERROR_BAD_STATE, {"doca_eth_rxq_set_pkt_buf"});
    refused(doca_eth_rxq_set_pkt_buf(receiver.queue, receiver.mmap, UINT32_MAX, 2), DOCA_ERROR_INVALID_VALUE);
    ok(doca_eth_rxq_set_pkt_buf(receiver.queue, receiver.mmap, 0, 5000));
    refused(doca_ctx_start(receiver.context), DOCA_ERROR_INVALID_VALUE, {"hold 3 packets", "needs 8"});
    ok(doca_eth_rxq_set_pkt_buf(receiver.queue, bench.map(receiver.memory, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY), 0,
                                50000));
    refused(doca_ctx_start(receiver.context), DOCA_ERROR_NOT_PERMITTED, {"LOCAL_READ_WRITE"});
    {
        Bench other("03:00.1");
        ok(doca_eth_rxq_set_pkt_buf(receiver.queue, other.map(receiver.memory), 0, 50000));
        refused(doca_ctx_start(receiver.context), DOCA_ERROR_NOT_PERMITTED, {"doca_mmap_add_dev"});
    }
    refused(doca_ctx_start(receiver.context), DOCA_ERROR_BAD_STATE, {"destroyed"});

    ok(doca_eth_rxq_set_pkt_buf(receiver.queue, receiver.mmap, 0, 50000));
    ok(doca_ctx_start(receiver.context));
    doca_eth_rxq_task_recv* task = nullptr;
    refused(doca_eth_rxq_task_recv_allocate_init(receiver.queue, nullptr, {}, &task), DOCA_ERROR_BAD_STATE,
            {"managed"});
}

TEST_F(EthManaged, ForwardsWithoutAllocating) {
    struct Forwarder {
        doca_eth_txq* queue = nullptr;
        size_t sent = 0;
    } forwarder;
    const auto on_packets = [](doca_eth_rxq_event_batch_managed_recv*, uint16_t count, doca_data self, doca_error_t,
                               doca_buf** packets) {
        doca_buf** bufs = nullptr;
        doca_data* data = nullptr;
        doca_task_batch* batch = nullptr;
        ok(doca_eth_txq_task_batch_send_allocate(static_cast<Forwarder*>(self.ptr)->queue, count, {.ptr = packets},
                                                 &bufs, &data, &batch));
        std::copy_n(packets, count, bufs);
        ok(doca_task_batch_submit(batch));
    };
    const auto on_sent = [](doca_task_batch* batch, uint16_t, doca_data, doca_data packets, doca_data*, doca_buf**,
                            doca_error_t*) {
        doca_eth_rxq_event_batch_managed_recv_pkt_array_free(static_cast<doca_buf**>(packets.ptr));
        doca_task_batch_free(batch);
    };
    const auto count = [](void* sent, const softdpu_flow_packet*, size_t frames) {
        return *static_cast<size_t*>(sent) += frames, frames;
    };
    Sender sender(bench);
    forwarder.queue = sender.queue;
    ok(doca_eth_txq_set_l4_chksum_offload(sender.queue, 1));
    ok(doca_eth_txq_task_batch_send_set_conf(sender.queue, DOCA_TASK_BATCH_MAX_TASKS_NUMBER_16, 2, on_sent, on_sent));
    sender.start();
    Receiver receiver(bench, Mode::kBatched);
    ok(doca_eth_rxq_event_batch_managed_recv_register(receiver.queue, DOCA_EVENT_BATCH_EVENTS_NUMBER_16,
                                                      DOCA_EVENT_BATCH_EVENTS_NUMBER_1, {.ptr = &forwarder}, on_packets,
                                                      on_packets));
    receiver.start();
    port.forward_to();
    ok(softdpu_flow_port_set_sink(port.port, SOFTDPU_FLOW_EXIT_WIRE, count, &forwarder.sent));

    const Bytes frame = numbered(0);
    softdpu_flow_packet packet{};
    packet.data = frame.data();
    packet.length = static_cast<uint32_t>(frame.size());
    const std::vector burst(20, packet);
    const auto run = [&] {
        for (int round = 0; round < 100; ++round) {
            ok(softdpu_flow_port_receive(port.port, burst.data(), burst.size()));
            while (doca_pe_progress(bench.engine) != 0) {
            }
        }
    };
    run();
    const size_t before = allocation_count();
    run();
    EXPECT_EQ(allocation_count(), before);
    EXPECT_EQ(forwarder.sent, 4000U);
}

using EthQueues = EthTest;

TEST_F(EthQueues, HaveOneNumberEachThatNoOtherOfTheirKindHas) {
    Receiver first(bench, Mode::kManaged);
    Receiver second(bench, Mode::kManaged);
    refused(doca_eth_rxq_apply_queue_id(first.queue, 5), DOCA_ERROR_BAD_STATE, {"RUNNING"});
    first.start(5);
    refused(doca_eth_rxq_apply_queue_id(first.queue, 6), DOCA_ERROR_ALREADY_EXIST, {"number 5"});
    ok(doca_ctx_start(second.context));
    refused(doca_eth_rxq_apply_queue_id(second.queue, 5), DOCA_ERROR_IN_USE, {"receive queue 5"});
    refused(doca_eth_rxq_apply_queue_id(second.queue, 1024), DOCA_ERROR_INVALID_VALUE, {"1024"});

    const Sender sender(bench);
    const Sender rival(bench);
    sender.start();
    rival.start();
    ok(doca_eth_txq_apply_queue_id(sender.queue, 5));
    refused(doca_eth_txq_apply_queue_id(rival.queue, 5), DOCA_ERROR_IN_USE, {"send queue 5"});
    ok(doca_ctx_stop(sender.context));
    ok(doca_eth_txq_apply_queue_id(rival.queue, 5));
    first.stop();
    ok(doca_eth_rxq_apply_queue_id(second.queue, 5));
    refused(doca_eth_rxq_set_rx_hash(second.queue, 1), DOCA_ERROR_BAD_STATE, {"IDLE"});
    refused(doca_eth_rxq_destroy(second.queue), DOCA_ERROR_BAD_STATE);
}

TEST_F(EthQueues, TakeWhatTheirCapabilitiesSayAndNoMore) {
    const doca_devinfo* info = doca_dev_as_devinfo(bench.device);
    const Receiver receiver(bench, Mode::kRegular);
    const Sender sender(bench);
    const auto agree = [&]<class Queue, class T>(Queue* queue, doca_error_t (*set)(Queue*, T),
                                                 doca_error_t (*query)(const doca_devinfo*, T*)) {
        const T limit = get(query, info);
        ok(set(queue, limit));
        refused(set(queue, limit + 1), DOCA_ERROR_INVALID_VALUE, {std::to_string(limit)});
    };
    agree(receiver.queue, doca_eth_rxq_set_max_burst_size, doca_eth_rxq_cap_get_max_burst_size);
    agree(receiver.queue, doca_eth_rxq_set_max_packet_size, doca_eth_rxq_cap_get_max_packet_size);
    agree(receiver.queue, doca_eth_rxq_set_max_recv_buf_list_len, doca_eth_rxq_cap_get_max_recv_buf_list_len);
    agree(receiver.queue, doca_eth_rxq_set_packet_headroom, doca_eth_rxq_cap_get_max_packet_headroom);
    agree(receiver.queue, doca_eth_rxq_set_packet_tailroom, doca_eth_rxq_cap_get_max_packet_tailroom);
    agree(receiver.queue, doca_eth_rxq_set_metadata_num, doca_eth_rxq_cap_get_max_metadata_num);
    agree(sender.queue, doca_eth_txq_set_max_send_buf_list_len, doca_eth_txq_cap_get_max_send_buf_list_len);
    agree(sender.queue, doca_eth_txq_set_max_lso_header_size, doca_eth_txq_cap_get_max_lso_header_size);
    agree(sender.queue, doca_eth_txq_set_metadata_num, doca_eth_txq_cap_get_max_metadata_num);
    agree(
        sender.queue, doca_eth_txq_set_max_burst_size, +[](const doca_devinfo* device, uint32_t* count) {
            return doca_eth_txq_cap_get_max_burst_size(device, 1, 0, count);
        });
    refused(doca_eth_txq_set_max_burst_size(sender.queue, 0), DOCA_ERROR_INVALID_VALUE, {"is 0"});

    for (const doca_eth_rxq_type type : {DOCA_ETH_RXQ_TYPE_CYCLIC, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL,
                                         DOCA_ETH_RXQ_TYPE_REGULAR, DOCA_ETH_RXQ_TYPE_SHARED_MEMPOOL}) {
        const bool has_it = type == DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL || type == DOCA_ETH_RXQ_TYPE_REGULAR;
        const doca_error_t answer = has_it ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED;
        EXPECT_EQ(doca_eth_rxq_cap_is_type_supported(info, type, DOCA_ETH_RXQ_DATA_PATH_TYPE_CPU), answer);
        EXPECT_EQ(doca_eth_rxq_set_type(receiver.queue, type), answer);
        EXPECT_EQ(doca_eth_rxq_cap_is_type_supported(info, type, DOCA_ETH_RXQ_DATA_PATH_TYPE_GPU),
                  DOCA_ERROR_NOT_SUPPORTED);
    }
    ok(doca_eth_txq_cap_is_type_supported(info, DOCA_ETH_TXQ_TYPE_REGULAR, DOCA_ETH_TXQ_DATA_PATH_TYPE_CPU));
    EXPECT_EQ(doca_eth_txq_cap_is_type_supported(info, DOCA_ETH_TXQ_TYPE_REGULAR, DOCA_ETH_TXQ_DATA_PATH_TYPE_GPU),
              DOCA_ERROR_NOT_SUPPORTED);
    EXPECT_EQ(get(doca_eth_txq_cap_get_wait_on_time_offload_supported, info), DOCA_ETH_WAIT_ON_TIME_TYPE_NONE);
}

TEST(EthProfile, MayLackTheQueues) {
    const ScratchFolder folder;
    const ScopedVariable profile("SOFTDPU_PROFILE",
                                 folder.write("card.json", R"({"base": "bf3", "eth": {"rxq": false, "txq": false}})"));
    const Bench bench;
    const doca_devinfo* info = doca_dev_as_devinfo(bench.device);
    EXPECT_EQ(doca_eth_rxq_cap_is_type_supported(info, DOCA_ETH_RXQ_TYPE_REGULAR, DOCA_ETH_RXQ_DATA_PATH_TYPE_CPU),
              DOCA_ERROR_NOT_SUPPORTED);
    EXPECT_EQ(doca_eth_txq_cap_is_l4_chksum_offload_supported(info), DOCA_ERROR_NOT_SUPPORTED);
    doca_eth_rxq* rxq = nullptr;
    doca_eth_txq* txq = nullptr;
    refused(doca_eth_rxq_create(bench.device, 1, 64, &rxq), DOCA_ERROR_NOT_SUPPORTED, {"eth.rxq"});
    refused(doca_eth_txq_create(bench.device, 1, &txq), DOCA_ERROR_NOT_SUPPORTED, {"eth.txq"});
}

}  // namespace
}  // namespace softdpu::test::ethernet
