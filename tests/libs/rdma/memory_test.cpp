// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/end.hpp"

namespace softdpu::test::rdma {
namespace {

TEST_P(Rdma, ReadsWritesAndAtomicsReachASleepingPeer) {
    const Bytes held = random_bytes(1 << 20, 3);
    const Bytes written = random_bytes(300'001, 4);
    Peer peer([&](Peer& line) {
        End end;
        const auto memory = end.keep(held);
        doca_mmap* mmap = end.map(memory, kEverything);
        auto* notice = end.receive(nullptr);
        end.join(line);
        line.say(end.share(mmap));
        line.hear();
        ok(end.wait());
        EXPECT_EQ(doca_rdma_task_receive_get_result_opcode(notice), DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM);
        EXPECT_EQ(doca_rdma_task_receive_get_result_immediate_data(notice), 77);
        EXPECT_EQ(doca_rdma_task_receive_get_result_len(notice), written.size());
        ok(doca_mmap_stop(mmap));
        EXPECT_TRUE(std::ranges::equal(memory.subspan(101, written.size()), written));
        EXPECT_EQ(memory[100], held[100]);
    });
    End end;
    end.join(peer);
    doca_mmap* remote = end.import(peer.hear());
    doca_buf* copy = end.destination(held.size() - 1, {5, 70'000});
    auto* read = POST(end, read, end.connection, end.part(remote, 0, held.size(), true), copy);
    ok(end.wait());
    EXPECT_EQ(doca_rdma_task_read_get_result_len(read), held.size() - 1);
    EXPECT_TRUE(data_of(copy) == Bytes(held.begin(), held.end() - 1));

    doca_buf* word = end.part(remote, 8, 8, false);
    POST(end, write, end.connection, end.source({40, 0, 0, 0, 0, 0, 0, 0}), word);
    doca_buf* old[] = {end.destination(8), end.destination(8), end.destination(8), end.source(Bytes(8))};
    POST(end, atomic_fetch_add, end.connection, word, old[0], 2);
    POST(end, atomic_cmp_swp, end.connection, word, old[1], 41, 5);
    POST(end, atomic_cmp_swp, end.connection, word, old[2], 42, 6);
    POST(end, atomic_fetch_add, end.connection, word, old[3], 0);
    POST(end, write_imm, end.connection, end.source(written, {9}), end.part(remote, 101, written.size(), false), 77);
    ok(end.wait());
    EXPECT_THAT((std::array{word_in(old[0]), word_in(old[1]), word_in(old[2]), word_in(old[3])}),
                ElementsAre(40, 42, 42, 6));
    peer.say();
    peer.join();
}

/// For a byte that the serving thread writes later. What orders the two goes through sockets, unseen by the sanitizer.
[[gnu::no_sanitize_thread, gnu::noinline]] uint8_t read_before_the_peer(const uint8_t* byte) { return *byte; }

TEST_P(Rdma, AWriteDoesNotOvertakeAMessage) {
    End one;
    End other;
    one.join(other);
    const auto memory = other.keep(Bytes(1));
    doca_mmap* remote = one.import(other.share(other.map(memory, kEverything)));
    doca_task* message = one.send(nullptr);
    POST(one, write, one.connection, one.source({9}), one.part(remote, 0, 1, false));
    doca_task* write = one.last;
    one.receive(nullptr);
    ok(other.wait(other.send(nullptr)));
    EXPECT_EQ(read_before_the_peer(memory.data()), 0);
    other.receive(nullptr);
    ok(one.wait(write));
    EXPECT_THAT(std::span(one.ended).last(2), ElementsAre(message, write));
}

TEST_P(Rdma, TasksInFlightWithOneDestinationOverwriteEachOther) {
    End one;
    End other;
    one.join(other);
    doca_buf* shared = other.destination(8);
    for (int i = 0; i < 2; ++i) other.receive(shared);
    one.send(one.source({1, 2, 3}));
    one.send(one.source({4, 5}));
    ok(other.wait());
    EXPECT_THAT(data_of(shared), ElementsAre(4, 5, 3));
}

TEST_P(Rdma, AnAccessNeedsTheRightsOfBothTheContextAndTheMap) {
    for (const uint32_t lacking : {kRead, kWrite, kAtomic}) {
        for (const bool in_context : {false, true}) {
            End one;
            End other([&](doca_rdma* rdma) {
                return doca_rdma_set_permissions(rdma, kEverything & ~(in_context ? lacking : 0));
            });
            one.join(other);
            const auto memory = other.keep(Bytes(8, 3));
            doca_mmap* remote = one.import(other.share(other.map(memory, kEverything & ~(in_context ? 0 : lacking))));
            doca_buf* local = one.destination(8);
            if (lacking == kRead) POST(one, read, one.connection, one.part(remote, 0, 8, true), local);
            if (lacking == kWrite) POST(one, write, one.connection, one.source({1}), one.part(remote, 0, 8, false));
            if (lacking == kAtomic) POST(one, atomic_fetch_add, one.connection, one.part(remote, 0, 8, true), local, 1);
            refused(one.wait(), DOCA_ERROR_NOT_PERMITTED, {in_context ? "peer's context" : "peer's mmap"});
            EXPECT_THAT(memory, testing::Each(3));
            EXPECT_THAT(data_of(local), testing::IsEmpty());
            refused(one.wait(one.send(nullptr)), DOCA_ERROR_IO_FAILED, {"broken"});
        }
    }
}

TEST_P(Rdma, AWrongTaskFailsAloneAndTouchesNothing) {
    End one;
    End other;
    one.join(other);
    const auto memory = other.keep(Bytes(16, 3));
    doca_mmap* mmap = other.map(memory, kEverything);
    Bytes descriptor = other.share(mmap);
    doca_mmap* remote = one.import(descriptor);
    POST(one, write, one.connection, one.source(Bytes(9)), one.part(remote, 8, 8, false));
    refused(one.wait(), DOCA_ERROR_INVALID_VALUE, {"room for 8"});
    POST(one, atomic_fetch_add, one.connection, one.part(remote, 4, 8, true), one.destination(8), 1);
    refused(one.wait(), DOCA_ERROR_INVALID_VALUE, {"multiple of 8"});
    POST(one, atomic_cmp_swp, one.connection, one.part(remote, 8, 7, true), one.destination(8), 1, 2);
    refused(one.wait(), DOCA_ERROR_INVALID_VALUE, {"needs 8"});
    POST(one, write, one.connection, one.source({1}), one.destination(1));
    refused(one.wait(), DOCA_ERROR_INVALID_VALUE, {"doca_mmap_export_rdma"});
    refused(one.wait(one.send(one.part(remote, 0, 1, true))), DOCA_ERROR_NOT_PERMITTED, {"remote buffer"});
    POST(one, send, other.connection, nullptr);
    refused(one.wait(), DOCA_ERROR_INVALID_VALUE, {"another context"});
    EXPECT_THAT(memory, testing::Each(3));

    doca_mmap* unmade = nullptr;
    ++descriptor[20];
    refused(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), one.device, &unmade),
            DOCA_ERROR_INVALID_VALUE, {"altered"});
    const void* unused = nullptr;
    size_t size = 0;
    refused(doca_mmap_export_rdma(other.map(memory), other.device, &unused, &size), DOCA_ERROR_NOT_PERMITTED,
            {"none of"});

    doca_buf* first = one.part(remote, 0, 1, true);
    POST(one, read, one.connection, first, one.destination(1));
    ok(one.wait());
    ok(doca_mmap_stop(mmap));
    POST(one, read, one.connection, first, one.destination(1));
    refused(one.wait(), DOCA_ERROR_IO_FAILED, {"export was stopped"});
}

TEST_P(Rdma, TasksToADeadPeerFail) {
    Peer peer([](Peer& line) {
        End end;
        end.join(line);
        line.say(end.share(end.map(end.keep(Bytes(8)), kEverything)));
        line.hear();
    });
    End end;
    end.join(peer);
    doca_buf* word = end.part(end.import(peer.hear()), 0, 8, true);
    POST(end, read, end.connection, word, end.destination(8));
    ok(end.wait());
    doca_task* waiting = end.send(nullptr);
    doca_buf* local = end.destination(8);
    POST(end, read, end.connection, word, local);
    peer.kill();
    EXPECT_EQ(end.wait(waiting), DOCA_ERROR_IO_FAILED);
    EXPECT_EQ(end.wait(), DOCA_ERROR_IO_FAILED);
    EXPECT_THAT(data_of(local), testing::IsEmpty());
    EXPECT_THAT(take_log(), Contains(HasSubstr("has closed it or ended")));
}

TEST_P(Rdma, ADpuPassesItsHostsMemoryOn) {
    End host;
    End dpu;
    End target;
    dpu.join(target);
    const auto memory = host.keep({1, 2, 3, 4});
    const void* descriptor = nullptr;
    size_t size = 0;
    ok(doca_mmap_export_pci(host.map(memory, DOCA_ACCESS_FLAG_PCI_READ_WRITE | kRead), host.device, &descriptor,
                            &size));
    doca_mmap* across_pci = dpu.import(bytes_at(descriptor, size));
    doca_mmap* remote = target.import(dpu.share(across_pci));
    doca_buf* copy = target.destination(8);
    POST(target, read, target.connection, target.part(remote, 1, 2, true), copy);
    ok(target.wait());
    target.receive(copy);
    dpu.send(dpu.part(across_pci, 3, 1, true));
    ok(target.wait());
    EXPECT_THAT(data_of(copy), ElementsAre(2, 3, 4));
    POST(target, write, target.connection, copy, target.part(remote, 0, 4, false));
    refused(target.wait(), DOCA_ERROR_NOT_PERMITTED, {"RDMA_WRITE"});
}

TEST_P(Rdma, RemoteSyncEventsWakeTheirOwner) {
    Peer peer([](Peer& line) {
        End end;
        end.join(line);
        doca_sync_event* event = nullptr;
        ok(doca_sync_event_create(&event));
        ok(doca_sync_event_add_subscriber_location_cpu(event, end.device));
        ok(doca_sync_event_add_publisher_location_remote_net(event));
        ok(doca_sync_event_start(event));
        const uint8_t* descriptor = nullptr;
        size_t size = 0;
        ok(doca_sync_event_export_to_remote_net(event, &descriptor, &size));
        line.say(bytes_at(descriptor, size));
        ok(doca_sync_event_wait_gt(event, 11, UINT64_MAX));
        line.say();
        line.hear();
        ok(doca_sync_event_destroy(event));
    });
    End end;
    end.join(peer);
    const Bytes descriptor = peer.hear();
    doca_sync_event_remote_net* event = nullptr;
    ok(doca_sync_event_remote_net_create_from_export(end.device, descriptor.data(), descriptor.size(), &event));
    doca_buf* old = end.destination(8);
    doca_buf* now = end.destination(8);
    POST(end, remote_net_sync_event_notify_set, end.connection, event, end.source({5, 0, 0, 0, 0, 0, 0, 0}));
    POST(end, remote_net_sync_event_notify_add, end.connection, event, old, 7);
    POST(end, remote_net_sync_event_get, end.connection, event, now);
    ok(end.wait());
    EXPECT_THAT((std::array{word_in(old), word_in(now)}), ElementsAre(5, 12));
    peer.hear();
    ok(doca_sync_event_remote_net_destroy(event));
    refused(doca_task_try_submit(end.last), DOCA_ERROR_INVALID_VALUE, {"destroyed"});
    peer.say();
    peer.join();
}

}  // namespace
}  // namespace softdpu::test::rdma
