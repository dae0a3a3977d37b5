// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/queues.hpp"

namespace softdpu::test::ethernet {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr uint16_t kL3 = DOCA_ETH_TXQ_OL_FLAGS_L3_CSUM;
constexpr uint16_t kL4 = DOCA_ETH_TXQ_OL_FLAGS_L4_CSUM;

class EthSend : public EthTest {
protected:
    EthSend() { port.record_wire(); }

    doca_gather_list* headers(Bytes bytes) {
        const std::span<uint8_t> kept = bench.keep(std::move(bytes));
        return &lists_.emplace_back(doca_gather_list{kept.data(), kept.size(), nullptr});
    }

    Sender sender{bench};

private:
    std::deque<doca_gather_list> lists_;
};

Bytes slice(const Bytes& bytes, size_t at, size_t size) {
    return {bytes.data() + at, bytes.data() + std::min(bytes.size(), at + size)};
}

TEST_F(EthSend, SendsFramesOfEverySizeAndLists) {
    ok(doca_eth_txq_set_max_send_buf_list_len(sender.queue, 3));
    sender.start();
    const Frames frames = {eth({}, {0x88b5, {}}), numbered(1), numbered(2, 9216)};
    ok(sender.send(sender.task(bench.source(frames[0]))));
    ok(sender.send(sender.task(bench.source(frames[1], {5, 30}))));
    ok(sender.send(sender.task(bench.source(frames[2]))));
    EXPECT_EQ(port.wire, frames);
    EXPECT_EQ(sender.error_callbacks, 0U);
}

TEST_F(EthSend, HoldsTasksBackUntilAFlushAndKeepsTheirOrder) {
    sender.start();
    const Frames frames = numbered_frames(6);
    for (size_t i = 0; i < 4; ++i) {
        doca_task* task = doca_eth_txq_task_send_as_doca_task(sender.task(bench.source(frames[i])));
        ok(doca_task_submit_ex(task, DOCA_TASK_SUBMIT_FLAG_NONE));
    }
    settle(bench);
    EXPECT_THAT(port.wire, IsEmpty());
    ok(sender.send(sender.batch({bench.source(frames[4]), bench.source(frames[5])})));
    EXPECT_EQ(port.wire, frames);
}

TEST_F(EthSend, FillsInTheChecksumsThatItIsAskedForOnTheWireOnly) {
    const auto with = [](Bytes frame, std::initializer_list<size_t> wrong) {
        for (const size_t at : wrong) frame[at] ^= 0x55;
        return frame;
    };
    const Bytes right = eth({}, ip4({}, tcp()));
    const Bytes wrong = with(right, {24, 50});
    const Bytes six = eth({.tags = {{7}}}, ip6());
    const Bytes arp = eth({}, {0x0806, payload(50)});
    ok(doca_eth_txq_set_l3_chksum_offload(sender.queue, 1));
    sender.start();
    doca_buf* buf = bench.source(wrong);
    ok(sender.send(sender.task(buf)));
    doca_eth_txq_task_send* task = sender.task(buf);
    doca_eth_txq_task_send_set_ol_flags(task, kL4);
    ok(sender.send(task));
    EXPECT_THAT(std::exchange(port.wire, {}), ElementsAre(with(right, {50}), with(right, {24})));

    doca_task_batch* batch = sender.batch({buf, buf, buf, bench.source(with(six, {64})), bench.source(arp)});
    uint16_t* flags = get(doca_eth_txq_task_batch_send_get_ol_flags_array, batch);
    flags[1] = 0;
    flags[2] = flags[3] = flags[4] = kL3 | kL4;
    ok(sender.send(batch));
    EXPECT_THAT(port.wire, ElementsAre(with(right, {50}), wrong, right, six, arp));
    EXPECT_EQ(data_of(buf), wrong);
}

TEST_F(EthSend, GivesMetadataToThePort) {
    sender.start();
    doca_buf* buf = bench.source(numbered(0));
    doca_eth_txq_task_send* task = sender.task(buf);
    uint32_t* words = nullptr;
    refused(doca_eth_txq_task_send_get_metadata_array(task, &words), DOCA_ERROR_BAD_STATE, {"set_metadata_num"});
    doca_task_free(doca_eth_txq_task_send_as_doca_task(task));
    ok(doca_ctx_stop(sender.context));
    ok(doca_eth_txq_set_metadata_num(sender.queue, 1));
    sender.start();

    task = sender.task(buf);
    *get(doca_eth_txq_task_send_get_metadata_array, task) = 11;
    ok(sender.send(task));
    ok(sender.send(sender.task(buf)));
    doca_task_batch* batch = sender.batch({buf, buf});
    words = get(doca_eth_txq_task_batch_send_get_metadata_array, batch);
    doca_eth_txq_task_batch_metadata_array_get_metadata(words, 1, 1, 0) = 22;
    ok(sender.send(batch));
    doca_eth_txq_task_lso_send* lso = sender.lso_task(headers(eth({}, {0x88b5, {}})), bench.source(payload(1501)));
    *get(doca_eth_txq_task_lso_send_get_metadata_array, lso) = 33;
    ok(sender.send(lso));
    EXPECT_THAT(port.wire_metadata, ElementsAre(11, 0, 0, 22, 33, 33));
}

TEST_F(EthSend, CutsTcpIntoSegments) {
    constexpr uint8_t kAck = 0x10;
    constexpr uint8_t kLast = 0x19;  // With FIN and PSH.
    const auto frame = [](uint16_t id, uint32_t sequence, uint8_t flags, const Bytes& data) {
        return eth({}, ip4({.identification = id}, tcp({.sequence = sequence, .flags = flags}, data)));
    };
    ok(doca_eth_txq_set_mss(sender.queue, 1000));
    sender.start();
    const Bytes data = random_bytes(200500, 1);
    const Bytes all = frame(7, 5000, kLast, {});
    doca_gather_list* list = headers(slice(all, 0, 20));
    list->next = headers(slice(all, 20, 100));
    ok(sender.send(sender.lso_task(list, bench.source(data))));

    ASSERT_EQ(port.wire.size(), 201U);
    for (uint16_t i = 0; i <= 200; ++i)
        ASSERT_EQ(port.wire[i],
                  frame(7 + i, 5000 + i * 1000, i < 200 ? kAck : kLast, slice(data, i * size_t{1000}, 1000)))
            << i;
}

TEST_F(EthSend, CutsABatchOfUdpOfATunnelAndOfBareEthernet) {
    const std::function<Bytes(uint16_t, const Bytes&)> frames[] = {
        [](uint16_t, const Bytes& data) { return eth({}, ip6({}, udp({}, data))); },
        [](uint16_t i, const Bytes& data) {
            const Bytes inner = eth({}, ip4({.identification = i}, tcp({.sequence = i * 200U}, data)));
            return eth({}, ip4({.identification = i}, flow::vxlan(5, inner)));
        },
        [](uint16_t, const Bytes& data) { return eth({}, {0x0800, data}); },
    };
    ok(doca_eth_txq_set_max_lso_header_size(sender.queue, 128));
    sender.start();
    const Bytes data = random_bytes(500, 2);
    doca_buf** payloads = nullptr;
    doca_gather_list** lists = nullptr;
    doca_data* task_data = nullptr;
    doca_task_batch* batch = nullptr;
    ok(doca_eth_txq_task_batch_lso_send_allocate(sender.queue, 3, {}, &payloads, &lists, &task_data, &batch));
    uint16_t* mss = get(doca_eth_txq_task_batch_lso_send_get_mss_array, batch);
    EXPECT_EQ(mss[2], 1500);
    Frames expected;
    for (size_t task = 0; task < 3; ++task) {
        payloads[task] = bench.source(data);
        lists[task] = headers(frames[task](0, {}));
        task_data[task].u64 = task;
        mss[task] = static_cast<uint16_t>(100 * (task + 1));
        for (uint16_t i = 0; i * mss[task] < 500; ++i)
            expected.push_back(frames[task](i, slice(data, size_t{i} * mss[task], mss[task])));
    }
    uint16_t* flags = nullptr;
    refused(doca_eth_txq_task_batch_send_get_ol_flags_array(batch, &flags), DOCA_ERROR_INVALID_VALUE,
            {"eth.batch_lso_send"});
    ok(sender.send(batch));
    EXPECT_EQ(port.wire, expected);
}

TEST_F(EthSend, NamesWhatIsWrongWithATask) {
    sender.start();
    doca_eth_txq_task_send* task = sender.task(nullptr);
    const auto refuses = [&](doca_buf* buf, doca_error_t code, std::string_view words) {
        doca_eth_txq_task_send_set_pkt(task, buf);
        EXPECT_EQ(get(doca_eth_txq_task_send_get_pkt, task), buf);
        refused(doca_task_try_submit(doca_eth_txq_task_send_as_doca_task(task)), code, {words});
    };
    refuses(nullptr, DOCA_ERROR_INVALID_VALUE, "null");
    refuses(bench.source(payload(13)), DOCA_ERROR_INVALID_VALUE, "13 bytes");
    refuses(bench.source(payload(9217)), DOCA_ERROR_INVALID_VALUE, "9217 bytes");
    refuses(bench.source(numbered(0), {20}), DOCA_ERROR_INVALID_VALUE, "2 buffers");
    Bench other("03:00.1");
    refuses(other.source(numbered(0)), DOCA_ERROR_NOT_PERMITTED, "doca_mmap_add_dev");
    doca_eth_txq_task_send_set_ol_flags(task, 4);
    refuses(bench.source(numbered(0)), DOCA_ERROR_INVALID_VALUE, "0x4");

    refused(sender.send(task), DOCA_ERROR_INVALID_VALUE, {"0x4"});
    EXPECT_EQ(sender.error_callbacks, 1U);
    EXPECT_NE(state_of(sender.context), DOCA_CTX_STATE_RUNNING);
    EXPECT_THAT(port.wire, IsEmpty());
}

TEST_F(EthSend, NamesWhatIsWrongWithAnLsoTask) {
    sender.start();
    doca_eth_txq_task_lso_send* task = sender.lso_task(nullptr, bench.source(payload(100)));
    const auto refuses = [&](doca_gather_list* list, std::string_view words) {
        doca_eth_txq_task_lso_send_set_headers(task, list);
        EXPECT_EQ(get(doca_eth_txq_task_lso_send_get_headers, task), list);
        refused(doca_task_try_submit(doca_eth_txq_task_lso_send_as_doca_task(task)), DOCA_ERROR_INVALID_VALUE, {words});
    };
    refuses(nullptr, "0 bytes");
    refuses(headers(payload(75)), "74 bytes");
    doca_gather_list odd{nullptr, 20, nullptr};
    refuses(&odd, "no address");
    odd = {nullptr, 0, &odd};
    refuses(&odd, "74 bytes");
    for (const uint16_t mss : std::array<uint16_t, 2>{0, 9203}) {
        doca_eth_txq_task_lso_send_set_mss(task, mss);
        refuses(headers(payload(14)), "from 1 to 9202");
    }
    doca_eth_txq_task_lso_send_set_mss(task, 9000);
    const uint32_t most = get(doca_eth_txq_cap_get_max_lso_msg_size, doca_dev_as_devinfo(bench.device));
    doca_eth_txq_task_lso_send_set_pkt_payload(task, bench.source(payload(most - 14)));
    refuses(headers(payload(15)), "max_lso_msg_size");

    doca_eth_txq_task_lso_send_set_headers(task, headers(payload(14)));
    ok(sender.send(task));
    EXPECT_EQ(port.wire.size(), (most - 14 + 8999) / 9000);
}

TEST_F(EthSend, KeepsToItsBurstSizeAndExpandsItsPools) {
    ok(doca_eth_txq_set_max_burst_size(sender.queue, 5));
    refused(doca_eth_txq_task_send_num_expand(sender.queue, 1), DOCA_ERROR_BAD_STATE, {"RUNNING"});
    sender.start();
    doca_buf* buf = bench.source(numbered(0));
    for (int i = 0; i < 4; ++i) ok(doca_task_submit(doca_eth_txq_task_send_as_doca_task(sender.task(buf))));
    doca_eth_txq_task_send* task = nullptr;
    refused(doca_eth_txq_task_send_allocate_init(sender.queue, buf, {}, &task), DOCA_ERROR_NO_MEMORY);
    refused(doca_eth_txq_task_send_num_expand(sender.queue, UINT32_MAX), DOCA_ERROR_TOO_BIG);
    ok(doca_eth_txq_task_send_num_expand(sender.queue, 1));
    ok(doca_task_submit(doca_eth_txq_task_send_as_doca_task(sender.task(buf))));

    doca_task_batch* too_long = sender.batch(std::vector(6, buf));
    refused(doca_task_batch_submit(too_long), DOCA_ERROR_INVALID_VALUE, {"6 tasks"});
    doca_task_batch_free(too_long);
    doca_task_batch* batch = sender.batch(std::vector(5, buf));
    refused(doca_task_batch_submit(batch), DOCA_ERROR_AGAIN, {"burst size is 5"});
    settle(bench);
    ok(sender.send(batch));
    EXPECT_EQ(port.wire.size(), 10U);
}

TEST_F(EthSend, AStopSendsWhatWasFlushedAndFailsTheRest) {
    sender.start();
    ok(doca_task_submit(doca_eth_txq_task_send_as_doca_task(sender.task(bench.source(numbered(0))))));
    ok(doca_task_submit_ex(doca_eth_txq_task_send_as_doca_task(sender.task(bench.source(numbered(1)))), 0));
    EXPECT_EQ(doca_ctx_stop(sender.context), DOCA_ERROR_IN_PROGRESS);
    settle(bench);
    EXPECT_THAT(sender.results, ElementsAre(DOCA_SUCCESS, DOCA_ERROR_IO_FAILED));
    EXPECT_THAT(port.wire, ElementsAre(numbered(0)));
}

TEST_F(EthSend, IsRefusedWithinASink) {
    sender.start();
    doca_buf* buf = bench.source(numbered(0));
    doca_task* inner = doca_eth_txq_task_send_as_doca_task(sender.task(buf));
    const auto sink = [](void* task, const softdpu_flow_packet*, size_t count) {
        refused(doca_task_submit(static_cast<doca_task*>(task)), DOCA_ERROR_IN_USE, {"sink"});
        doca_task_free(static_cast<doca_task*>(task));
        return count;
    };
    ok(softdpu_flow_port_set_sink(port.port, SOFTDPU_FLOW_EXIT_WIRE, sink, inner));
    ok(sender.send(sender.task(buf)));
    ok(doca_ctx_stop(sender.context));
}

TEST(EthSendAlone, CountsFramesThatHaveNoWireAndRefusesABadSetting) {
    Bench bench;
    Sender sender(bench);
    sender.start();
    doca_eth_txq_task_send* task = sender.task(bench.source(numbered(0)));
    {
        const ScopedVariable ports("SOFTDPU_PORTS", "cable");
        refused(doca_task_submit(doca_eth_txq_task_send_as_doca_task(task)), DOCA_ERROR_INVALID_VALUE, {"cable"});
    }
    ok(sender.send(task));
    ok(doca_ctx_stop(sender.context));
    EXPECT_THAT(joined_log(), HasSubstr("1 no_wire"));
    EXPECT_THAT(sender.results, Each(DOCA_SUCCESS));
}

}  // namespace
}  // namespace softdpu::test::ethernet
