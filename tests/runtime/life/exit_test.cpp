// SPDX-License-Identifier: Apache-2.0
// However a process ends, it keeps its status, and what it has sent arrives.
#include <csignal>
#include <thread>

#include "libs/comch/ends.hpp"
#include "libs/rdma/end.hpp"
#include "runtime/life/process.hpp"

namespace softdpu::test {
namespace {

constexpr int kStatus = 7;
constexpr uint32_t kMessages = 40;
constexpr size_t kLarge = 4 << 20;

struct Ending {
    const char* name;
    void (*end)();
    int status;
};
constexpr Ending kEndings[] = {{"exit", [] { std::exit(kStatus); }, kStatus},
                               {"_exit", [] { ::_exit(kStatus); }, kStatus},
                               {"exec", [] { ::execlp("true", "true", nullptr); }, 0},
                               {"SIGKILL", [] { ::raise(SIGKILL); }, -SIGKILL}};

/// A program's global: `exit` unmaps it, and then takes its time.
std::span<uint8_t> global_memory() {
    std::atexit([] { ::usleep(30000); });
    static Bytes memory(kLarge);
    return memory;
}

TEST_P(Comch, SendsThatSucceededArriveHoweverTheSenderEnds) {
    std::deque<Peer> senders;
    for (const Ending& ending : kEndings) {
        senders.emplace_back([&](Peer& line) {
            Bench bench(kHost);
            ClientEnd client(bench);
            line.hear();
            client.connect();
            for (uint32_t i = 0; i < kMessages; ++i) client.send(numbered(i, 4000));
            line.say();
            line.hear();
            ending.end();
        });
    }
    Bench bench;
    ServerEnd server(bench);
    for (size_t i = 0; i < senders.size(); ++i) {
        SCOPED_TRACE(kEndings[i].name);
        server.meet(senders[i]);
        senders[i].hear();
        ok(server.try_send(numbered(0)));  // Input that is never read makes TCP reset the connection.
        senders[i].say();
        EXPECT_EQ(end_of(senders[i]), kEndings[i].status);
        for (uint32_t number = 0; number < kMessages; ++number) ASSERT_EQ(server.receive(), numbered(number, 4000));
        bench.progress_until([&] { return server.disconnects > i; });
    }
}

TEST_P(Life, RdmaSendsThatSucceededArriveHoweverTheSenderEnds) {
    std::deque<Peer> senders;
    for (const Ending& ending : kEndings) {
        senders.emplace_back([&](Peer& line) {
            line.hear();
            rdma::End end;
            end.join(line);
            for (uint32_t i = 0; i < 8; ++i) ok(end.wait(end.send(end.source(numbered(i, 50000)))));
            ending.end();
        });
    }
    for (size_t i = 0; i < senders.size(); ++i) {
        SCOPED_TRACE(kEndings[i].name);
        rdma::End end;
        std::vector<doca_rdma_task_receive*> receives;
        receives.reserve(8);
        for (int count = 0; count < 8; ++count) receives.push_back(end.receive(end.destination(50000)));
        senders[i].say();
        end.join(senders[i]);
        end.send(end.source(Bytes(1000)));  // It has no receive for this.
        EXPECT_EQ(end_of(senders[i]), kEndings[i].status);
        for (uint32_t number = 0; auto* receive : receives) {
            ok(end.wait(doca_rdma_task_receive_as_task(receive)));
            EXPECT_TRUE(data_of(doca_rdma_task_receive_get_dst_buf(receive)) == numbered(number++, 50000));
        }
    }
}

TEST_P(Life, AnExitWithReceivesPostedKeepsItsStatus) {
    Peer leaver([](Peer& line) {
        const auto memory = global_memory();
        rdma::End end;
        doca_mmap* mmap = end.map(memory);
        for (int i = 0; i < 32; ++i) end.receive(end.list(mmap, memory, false));
        end.join(line);
        end.progress_until([&] { return !end.ended.empty(); });
        std::exit(kStatus);
    });
    rdma::End end;
    end.join(leaver);
    doca_buf* message = end.source(Bytes(kLarge, 1));
    for (int i = 0; i < 32; ++i) end.send(message);
    end.drain();
    EXPECT_EQ(end_of(leaver), kStatus);
}

TEST_P(Life, AnExitUnderAPeersWritesKeepsItsStatus) {
    Peer leaver([](Peer& line) {
        Bench bench;
        line.say(export_of(bench, bench.map(global_memory(), kAcrossPci)));
        line.hear();
        std::exit(kStatus);
    });
    DmaBench bench;
    const Imported remote(bench, leaver.hear());
    doca_buf* source = bench.source(Bytes(kLarge / 4, 0xFF));
    ok(bench.copy(source, remote.empty()));
    leaver.say();
    bench.progress_until([&] { return bench.copy(source, remote.empty()) != DOCA_SUCCESS; });
    EXPECT_EQ(end_of(leaver), kStatus);
}

TEST(Exit, WithBusyEngineThreadsKeepsItsStatus) {
    for (const bool from_main_thread : {true, false}) {
        const Peer leaver([&](Peer&) {
            const ScopedVariable threads("SOFTDPU_THREADS", "2");
            const auto memory = global_memory();
            DmaBench bench;
            doca_mmap* mmap = bench.map(memory);
            for (int i = 0; i < 16; ++i) {
                bench.submit(bench.list(mmap, memory.first(kLarge / 4), true),
                             bench.list(mmap, memory.last(kLarge / 4), false));
            }
            from_main_thread ? std::exit(kStatus) : std::thread(std::exit, kStatus).join();
        });
        EXPECT_EQ(end_of(leaver), kStatus);
    }
}

}  // namespace
}  // namespace softdpu::test
