// SPDX-License-Identifier: Apache-2.0
#include <fstream>

#include <random>

#include "libs/rdma/end.hpp"
#include "support/allocations.hpp"

namespace softdpu::test::rdma {
namespace {

TEST_P(Rdma, MessagesOfAnyShapeArriveWholeAndInOrder) {
    // The receiver posts late and in bursts, so that many messages are discarded and sent again.
    constexpr uint32_t kCount = 40;
    const auto size_of = [](uint32_t i) { return i % 8 == 7 ? 700'000 + i : std::minstd_rand(i + 1)() % 70'000 + 4; };
    const auto cuts_of = [&](uint32_t i, size_t by) { return std::vector<size_t>{1, 2 + (size_of(i) - 3) / by}; };
    Peer peer([&](Peer& line) {
        End end;
        end.join(line);
        for (uint32_t i = 0; i < kCount; ++i)
            POST(end, send_imm, end.connection, end.source(random_bytes(size_of(i), i), cuts_of(i, 2)), i);
        ok(end.wait());
        for (uint32_t i = 0; i < kCount; ++i) EXPECT_EQ(doca_task_get_status(end.ended[i]), DOCA_SUCCESS);
        EXPECT_EQ(end.ended.back(), end.last);
    });
    End end;
    end.join(peer);
    std::vector<doca_rdma_task_receive*> tasks;
    for (uint32_t i = 0; i < kCount; ++i) {
        tasks.push_back(end.receive(end.destination(size_of(i) + i % 2, cuts_of(i, 3))));
        if (i % 3 == 0) ok(end.wait());
    }
    ok(end.wait());
    for (uint32_t i = 0; i < kCount; ++i) {
        EXPECT_EQ(doca_rdma_task_receive_get_result_immediate_data(tasks[i]), i);
        EXPECT_EQ(doca_rdma_task_receive_get_result_opcode(tasks[i]), DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM);
        EXPECT_EQ(doca_rdma_task_receive_get_result_len(tasks[i]), size_of(i));
        EXPECT_TRUE(data_of(doca_rdma_task_receive_get_dst_buf(tasks[i])) == random_bytes(size_of(i), i)) << i;
    }
    peer.join();
}

TEST_P(Rdma, AMessageCrossesWhileNeitherProgramPolls) {
    const Bytes large = random_bytes(2 << 20, 1);
    Peer peer([&](Peer& line) {
        End end;
        end.join(line);
        end.send(end.source(large));
        line.hear();
        ok(end.wait());
    });
    End end;
    end.join(peer);
    doca_buf* buf = end.destination(large.size());
    end.receive(buf);
    ok(doca_pe_request_notification(end.engine));
    EXPECT_TRUE(readable(get(doca_pe_get_notification_handle, end.engine), 20000));
    peer.say();
    ok(end.wait());
    EXPECT_TRUE(data_of(buf) == large);
    peer.join();
}

TEST_P(Rdma, AWaitingMessageDoesNotHoldUpTheOtherDirection) {
    End one;
    End other;
    one.join(other);
    doca_task* waiting = one.send(one.source(random_bytes(1 << 20, 2)));
    one.receive(nullptr);
    ok(other.wait(other.send(nullptr)));
    ok(one.wait());
    EXPECT_EQ(doca_task_get_status(waiting), DOCA_ERROR_IN_PROGRESS);
    other.receive(other.destination(1 << 20));
    ok(one.wait(waiting));
}

TEST_P(Rdma, RetriesRunOut) {
    for (const uint8_t retries : Bytes{0, 2}) {
        End one([=](doca_rdma* rdma) { return doca_rdma_set_rnr_retry_count(rdma, retries); });
        End other;
        one.join(other);
        refused(one.wait(one.send(nullptr)), DOCA_ERROR_IO_FAILED, {"no receive task", "rnr_retry_count"});
        refused(one.wait(one.send(nullptr)), DOCA_ERROR_IO_FAILED, {"broken"});
    }
}

TEST_P(Rdma, AMessageThatIsTooLongFailsBothTasksAndTouchesNothing) {
    End one;
    End other;
    one.join(other);
    const auto memory = other.keep(Bytes(10, 7));
    other.receive(other.list(other.map(memory), memory, false));
    EXPECT_EQ(one.wait(one.send(one.source(Bytes(11, 1)))), DOCA_ERROR_IO_FAILED);
    EXPECT_EQ(other.wait(), DOCA_ERROR_IO_FAILED);
    EXPECT_THAT(memory, testing::Each(7));
    EXPECT_THAT(take_log(), testing::UnorderedElementsAre(HasSubstr("11 bytes came"), HasSubstr("message has 11")));
}

TEST(RdmaLimits, ListsAndQueuesAreAsLongAsWasSet) {
    const ScratchFolder folder;
    const ScopedVariable node("SOFTDPU_DIR", folder.path() / "node");
    End end([](doca_rdma* rdma) {
        refused(doca_rdma_set_send_queue_size(rdma, 1 << 16), DOCA_ERROR_NOT_SUPPORTED, {"rdma.max_queue_size"});
        refused(doca_rdma_set_rnr_retry_count(rdma, 8), DOCA_ERROR_INVALID_VALUE, {"0 to 7"});
        refused(doca_rdma_set_transport_type(rdma, DOCA_RDMA_TRANSPORT_TYPE_DC), DOCA_ERROR_NOT_SUPPORTED, {"RC"});
        refused(doca_rdma_set_recv_queue_size(rdma, 4), DOCA_ERROR_NOT_SUPPORTED, {"GPU"});
        refused(doca_rdma_set_permissions(rdma, DOCA_ACCESS_FLAG_PCI_READ_WRITE), DOCA_ERROR_INVALID_VALUE, {"RDMA"});
        refused(doca_rdma_set_grh_enabled(rdma, 0), DOCA_ERROR_NOT_SUPPORTED, {"Ethernet"});
        refused(doca_rdma_set_gid_index(rdma, 2), DOCA_ERROR_INVALID_VALUE, {"0 to 1"});
        return doca_rdma_set_send_queue_size(rdma, 3);
    });
    EXPECT_EQ(get(doca_rdma_get_send_queue_size, end.rdma), 4);
    refused(doca_rdma_destroy(end.rdma), DOCA_ERROR_BAD_STATE, {"RUNNING"});
    refused(doca_rdma_set_sl(end.rdma, 1), DOCA_ERROR_BAD_STATE, {"RUNNING"});
    end.receive(end.destination(9, {1, 2, 3, 4}));
    refused(end.wait(), DOCA_ERROR_INVALID_VALUE, {"5 buffers", "set_dst_buf_list_len"});
    End deaf;
    end.join(deaf);
    doca_task* spare = end.send(end.source(Bytes(9), {1, 2, 3, 4}));
    refused(end.wait(), DOCA_ERROR_INVALID_VALUE, {"5 buffers", "set_max_send_buf_list_len"});
    for (int i = 0; i < 4; ++i) end.send(nullptr);
    refused(doca_task_submit(spare), DOCA_ERROR_FULL, {"send_queue_size"});
    EXPECT_EQ(doca_ctx_stop(end.context), DOCA_ERROR_IN_PROGRESS);
    EXPECT_EQ(end.wait(), DOCA_ERROR_IO_FAILED);
}

TEST(RdmaLimits, TheQueueSizeHoldsAlsoAboveTheDevicesDepth) {
    const ScratchFolder folder;
    const ScopedVariable node("SOFTDPU_DIR", folder.path() / "node");
    std::ofstream(folder.path() / "card.json") << R"({"device": {"queue_depth": 2}, "rdma": {"max_queue_size": 8}})";
    const ScopedVariable profile("SOFTDPU_PROFILE", folder.path() / "card.json");
    End end;
    for (uint32_t i = 0; i < get(doca_rdma_get_recv_queue_size, end.rdma); ++i) end.receive(nullptr);
    doca_rdma_task_receive* extra = nullptr;
    ok(doca_rdma_task_receive_allocate_init(end.rdma, nullptr, {}, &extra));
    refused(doca_task_submit(doca_rdma_task_receive_as_task(extra)), DOCA_ERROR_FULL, {"its 8 tasks"});
    doca_task_free(doca_rdma_task_receive_as_task(extra));
}

TEST(RdmaLimits, MessagesAllocateNothing) {
    const ScratchFolder folder;
    const ScopedVariable node("SOFTDPU_DIR", folder.path() / "node");
    End one;
    End other;
    one.join(other);
    doca_buf* buf = other.destination(100);
    other.receive(buf);
    ok(one.wait(one.send(one.source(Bytes(100)))));
    ok(other.wait());
    const size_t before = allocation_count();
    for (int i = 0; i < 200; ++i) {
        ok(doca_buf_reset_data_len(buf));
        for (End* end : {&other, &one}) end->ended.clear(), ok(doca_task_submit(end->last));
        for (int turn = 0; turn < 100'000'000 && (one.ended.empty() || other.ended.empty()); ++turn)
            doca_pe_progress(one.engine), doca_pe_progress(other.engine);
    }
    EXPECT_EQ(allocation_count(), before);
}

}  // namespace

SOFTDPU_ON_EACH_TRANSPORT(Rdma);

}  // namespace softdpu::test::rdma
