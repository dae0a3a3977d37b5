// SPDX-License-Identifier: Apache-2.0
// Many tasks in flight, and many senders to one receiver.
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "libs/rdma/end.hpp"

namespace softdpu::test::rdma {
namespace {

TEST_P(Rdma, ManyReadsAndWritesActInOrder) {
    constexpr size_t kSize = 8192;
    for (uint32_t seed = 0; seed < 4; ++seed) {
        End one;
        End other;
        one.join(other);
        Bytes here = random_bytes(kSize, seed);
        Bytes there = random_bytes(kSize, seed + 100);
        const auto own = one.keep(here);
        const auto theirs = other.keep(there);
        doca_mmap* local = one.map(own);
        doca_mmap* exported = other.map(theirs, kEverything);
        doca_mmap* remote = one.import(other.share(exported));
        std::mt19937 random(seed);
        bool reads = false;
        for (int i = 0; i < 64; ++i) {
            reads ^= random() % 8 == 0;
            const size_t size = random() % 2000 + 1;
            const size_t at = random() % (kSize - size);
            const size_t far = random() % (kSize - size);
            doca_buf* near_buf = one.part(local, at, size, !reads);
            doca_buf* far_buf = one.part(remote, far, size, reads);
            if (reads) POST(one, read, one.connection, far_buf, near_buf);
            if (!reads) POST(one, write, one.connection, near_buf, far_buf);
            std::copy_n(reads ? &there[far] : &here[at], size, reads ? &here[at] : &there[far]);
        }
        ok(one.wait());
        ASSERT_EQ(one.ended.size(), 64U);
        for (doca_task* task : one.ended) ok(doca_task_get_status(task));
        ok(doca_mmap_stop(exported));
        EXPECT_TRUE(std::ranges::equal(own, here) && std::ranges::equal(theirs, there)) << seed;
    }
}

TEST_P(Rdma, ARefusedWriteAmongManyKeepsThoseBehindItOut) {
    End one;
    End other;
    one.join(other);
    const auto theirs = other.keep(Bytes(30));
    doca_mmap* exported = other.map(theirs, kEverything);
    doca_mmap* remote = one.import(other.share(exported));
    doca_mmap* read_only = one.import(other.share(other.map(theirs, kRead)));
    for (size_t i = 0; i < 30; ++i)
        POST(one, write, one.connection, one.source({1}), one.part(i == 20 ? read_only : remote, i, 1, false));
    EXPECT_EQ(one.wait(), DOCA_ERROR_IO_FAILED);
    ok(doca_mmap_stop(exported));
    for (size_t i = 0; i < 30; ++i) {
        EXPECT_EQ(doca_task_get_status(one.ended[i]) == DOCA_SUCCESS, i < 20) << i;
        EXPECT_EQ(theirs[i], i < 20 ? 1 : 0) << i;
    }
    EXPECT_THAT(take_log(), Contains(HasSubstr("without DOCA_ACCESS_FLAG_RDMA_WRITE")));
}

TEST_P(Rdma, ABurstLeavesWithoutAnotherCall) {
    End one;
    End other;
    one.join(other);
    for (int i = 0; i < 21; ++i) other.receive(nullptr);
    ok(one.wait(one.send(nullptr)));
    for (int i = 0; i < 20; ++i) one.send(nullptr);
    ok(other.wait());
}

TEST_P(Rdma, SendersTakeTurnsAtFewReceives) {
    constexpr uint8_t kEach = 20;
    End receiver;
    End senders[3];
    const auto message = [](uint8_t sender, uint8_t i) {
        return Bytes(i % 7 == 6 ? 70'000 : i + 1, static_cast<uint8_t>(sender * kEach + i));
    };
    for (End& sender : senders) receiver.join(sender);
    // The last sender never answers this, so its messages are refused and sent again. The others' wait in place.
    receiver.send(nullptr);
    doca_mmap* inbox = receiver.map(receiver.keep(Bytes(70'000)));
    std::array<doca_buf*, size_t{3} * kEach> sources{};
    for (uint8_t i = 0; i < 3 * kEach; ++i) sources[i] = senders[i / kEach].source(message(i / kEach, i % kEach));
    for (uint8_t i = 0; i < 3 * kEach; ++i) senders[i / kEach].send(sources[i]);
    std::array<uint8_t, 3> next{};
    while (std::ranges::min(next) < kEach) {
        doca_buf* buf = receiver.part(inbox, 0, 70'000, false);
        receiver.receive(buf);
        receiver.progress_until([&] {
            for (const End& sender : senders) doca_pe_progress(sender.engine);
            return !receiver.ended.empty() && receiver.ended.back() == receiver.last;
        });
        const Bytes data = data_of(buf);
        const auto sender = static_cast<uint8_t>(data.at(0) / kEach);
        ASSERT_TRUE(data == message(sender, next.at(sender)++));
    }
    for (const End& sender : senders) ok(sender.wait());
}

TEST_P(Rdma, AReceiveThatIsKeptForASuspendedSenderGoesToAnother) {
    Peer suspended([](Peer& line) {
        End end;
        end.join(line);
        end.receive(nullptr);
        ok(end.wait());  // The connection is open, so the send leaves at once.
        end.receive(nullptr);
        end.send(nullptr);
        line.say();
        ok(end.wait());
    });
    End receiver;
    End other;
    receiver.join(suspended);
    ok(receiver.wait(receiver.send(nullptr)));
    suspended.hear();
    // The acknowledgement comes behind the peer's message, which must therefore be refused.
    ok(receiver.wait(receiver.send(nullptr)));
    ::kill(suspended.pid(), SIGSTOP);
    ASSERT_EQ(::waitpid(suspended.pid(), nullptr, WUNTRACED), suspended.pid());
    receiver.join(other);
    receiver.receive(nullptr);
    ok(other.wait(other.send(nullptr)));
    ::kill(suspended.pid(), SIGCONT);
    receiver.receive(nullptr);
    ok(receiver.wait());
    suspended.join();
}

TEST_P(Rdma, AWaitingMessageEndsWithItsConnection) {
    End one;
    End other;
    End late;
    one.join(other);
    doca_task* waiting = one.send(one.source({1}));
    ::usleep(20'000);
    ok(doca_rdma_connection_disconnect(one.connection));
    EXPECT_EQ(one.wait(waiting), DOCA_ERROR_IO_FAILED);
    ::usleep(20'000);
    late.join(other);
    doca_buf* buf = other.destination(1);
    other.receive(buf);
    ok(late.wait(late.send(late.source({2}))));
    ok(other.wait());
    EXPECT_THAT(data_of(buf), ElementsAre(2));
}

}  // namespace
}  // namespace softdpu::test::rdma
