// SPDX-License-Identifier: Apache-2.0
// Nothing that a forked child does reaches its parent or a peer. Both ends of each conversation fork.
#include <sys/mman.h>
#include <sys/wait.h>

#include <thread>

#include "libs/comch/ends.hpp"
#include "libs/comm_channel/end.hpp"
#include "libs/rdma/end.hpp"
#include "runtime/core/event_bench.hpp"
#include "runtime/life/process.hpp"

namespace softdpu::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using Call = std::function<doca_error_t()>;

struct ForkFixture {
    doca_pe* engine;
    /// Each must be refused in a child.
    std::vector<Call> uses;
    std::function<void()> clean_up;
    /// A round of the conversation. The child lives between its halves, with the other end's input unread.
    std::function<void(uint8_t)> send;
    std::function<void(uint8_t)> receive;
};

void meet(const Peer& other) {
    other.say();
    other.hear();
}

void progress_and_arm(doca_pe* engine) {
    if (engine == nullptr) return;
    for (int i = 0; i < 100; ++i) doca_pe_progress(engine);
    ok(doca_pe_request_notification(engine));
    ok(doca_pe_clear_notification(engine, get(doca_pe_get_notification_handle, engine)));
}

void play(const ForkFixture& scene, const Peer& other) {
    const auto use_everything = [&] {
        for (const Call& use : scene.uses) {
            SCOPED_TRACE(testing::Message() << "use " << &use - scene.uses.data());
            EXPECT_THAT(errors_of([&] { EXPECT_EQ(use(), DOCA_ERROR_BAD_STATE); }), HasSubstr("[inherited-handle]"));
        }
        progress_and_arm(scene.engine);
        scene.clean_up();
        std::exit(testing::Test::HasFailure() ? 1 : 0);
    };
    const std::function<void()> deeds[] = {[] { std::exit(0); }, [&] { progress_and_arm(scene.engine); },
                                           [&] { EXPECT_EQ(errors_of(scene.clean_up), ""); }, use_everything};
    for (uint8_t round = 0; const auto& deed : deeds) {
        scene.send(++round);
        meet(other);
        in_child(deed);
        meet(other);
        scene.receive(round);
    }
    scene.send(0);
    scene.receive(0);
    meet(other);
}

void on_both_ends(const std::function<void(const Peer&, bool)>& end) {
    Peer host([&](Peer& line) { end(line, false); });
    end(host, true);
    host.join();
}

TEST_P(Life, AChildLeavesComchAlone) {
    on_both_ends([](const Peer& other, bool is_dpu) {
        std::optional<Bench> bench(is_dpu ? "03:00.0" : kHost);
        std::optional<ServerEnd> server;
        std::optional<ClientEnd> client;
        is_dpu ? server.emplace(*bench).meet(other) : (other.hear(), client.emplace(*bench).connect());
        ControlEnd& end = is_dpu ? static_cast<ControlEnd&>(*server) : *client;
        std::optional<ProducerEnd> producer(std::in_place, *bench, end.connection);
        std::optional<ConsumerEnd> consumer(std::in_place, *bench, end.connection);
        consumer->start();
        const uint32_t id = end.await_consumer();
        doca_buf* payload = bench->source({7});
        doca_buf* spare = consumer->buffer(1);
        doca_mmap* mmap = bench->map(bench->keep(Bytes(8)), kAcrossPci);
        doca_comch_producer* another = nullptr;
        doca_comch_consumer* another_consumer = nullptr;
        doca_comch_consumer_task_post_recv* receive = nullptr;
        doca_comch_producer_task_send* send = nullptr;
        play({bench->engine,
              {[&] { return end.try_send({1}); },
               [&] {
                   return doca_comch_producer_task_send_alloc_init(producer->producer, payload, nullptr, 0, id, &send);
               },
               [&] { return doca_comch_consumer_task_post_recv_alloc_init(consumer->consumer, spare, &receive); },
               [&] { return doca_comch_producer_create(end.connection, &another); },
               [&] { return doca_comch_consumer_create(end.connection, mmap, &another_consumer); },
               [&] { return doca_comch_connection_update_info(end.connection); },
               [&] { return doca_ctx_start(end.context); }},
              [&] {
                  consumer.reset(), producer.reset();
                  if (is_dpu) ok(doca_comch_server_disconnect(server->server, end.connection));
                  server.reset(), client.reset(), bench.reset();
              },
              [&](uint8_t round) {
                  ok(consumer->post(consumer->buffer(1)));
                  producer->send(id, payload, {round});
                  end.send({round});
              },
              [&](uint8_t round) {
                  EXPECT_EQ(end.receive(), Bytes{round});
                  bench->progress_until([&] { return !consumer->arrivals.empty(); });
                  EXPECT_EQ(std::exchange(consumer->arrivals, {}).back().immediate, Bytes{round});
              }},
             other);
        EXPECT_THAT(end.inbox, testing::IsEmpty());
        if (!is_dpu) return;
        consumer.reset(), producer.reset();
        // The name is still served.
        bench->progress_until([&] { return server->disconnects == 1; });
        ClientEnd late(*bench);
        late.connect();
    });
}

TEST_P(Life, AChildLeavesCommChannelAlone) {
    on_both_ends([](const Peer& other, bool is_dpu) {
        std::optional<Service> service;
        std::optional<Client> client;
        is_dpu ? (service.emplace(), other.say(), void(service->receive())) : (other.hear(), client.emplace().send({}));
        End& end = is_dpu ? static_cast<End&>(*service) : *client;
        play({nullptr,
              {[&] { return end.try_send({1}); }, [&] { return end.try_receive(); },
               [&] { return doca_comm_channel_ep_event_handle_arm_recv(end.ep); }},
              [&] { ok(doca_comm_channel_ep_disconnect(end.ep, end.peer)), service.reset(), client.reset(); },
              [&](uint8_t round) { end.send({round}); },
              [&](uint8_t round) { EXPECT_EQ(end.receive(), Bytes{round}); }},
             other);
    });
}

TEST_P(Life, AChildLeavesRdmaAlone) {
    on_both_ends([](const Peer& other, bool is_dpu) {
        std::optional<rdma::End> end(std::in_place);
        end->join(other);
        const uint16_t port = is_dpu ? 4000 : 4001;
        ok(doca_rdma_start_listen_to_port(end->rdma, port));
        doca_buf* inbox = nullptr;
        doca_task* receive = nullptr;
        doca_rdma_task_send* send = nullptr;
        const void* descriptor = nullptr;
        size_t size = 0;
        play({end->engine,
              {[&] { return doca_rdma_task_send_allocate_init(end->rdma, end->connection, nullptr, {}, &send); },
               [&] { return doca_task_submit(end->ended.front()); },
               [&] { return doca_rdma_start_listen_to_port(end->rdma, 4002); },
               [&] {
                   doca_rdma_connection* another = nullptr;
                   return doca_rdma_export(end->rdma, &descriptor, &size, &another);
               }},
              [&] {
                  EXPECT_EQ(doca_rdma_connection_disconnect(end->connection), DOCA_SUCCESS);
                  EXPECT_EQ(doca_rdma_stop_listen_to_port(end->rdma, port), DOCA_SUCCESS);
                  end.reset();
              },
              [&](uint8_t round) {
                  end->receive(inbox = end->destination(1));
                  receive = end->last;
                  end->send(end->source({round}));
              },
              [&](uint8_t round) {
                  ok(end->wait(receive));
                  ok(end->wait());
                  EXPECT_EQ(data_of(inbox), Bytes{round});
              }},
             other);
    });
}

TEST_P(Life, AChildLeavesSyncEventsAlone) {
    on_both_ends([](const Peer& other, bool) {
        std::optional<EventBench> own(std::in_place);
        own->start_context();
        other.say(own->descriptor());
        std::optional<EventBench> remote(other.hear());
        ok(doca_sync_event_start(remote->event));
        play({own->engine,
              {[&] { return doca_sync_event_update_set(own->event, 99); },
               [&] { return doca_sync_event_update_set(remote->event, 99); },
               [&] { return doca_sync_event_wait_eq(remote->event, 99, kAllBits); }},
              [&] { ok(doca_sync_event_stop(remote->event)), remote.reset(), own.reset(); },
              [&](uint8_t round) {
                  own->await_equal(round);
                  ok(doca_sync_event_update_set(remote->event, round));
              },
              [&](uint8_t round) {
                  own->sleep_through_tasks();
                  EXPECT_EQ(own->ends.back(), done('='));
                  EXPECT_EQ(get(doca_sync_event_get, own->event), round);
                  meet(other);
              }},
             other);
    });
}

TEST_P(Life, AChildLeavesExportsAndImportsAlone) {
    on_both_ends([](const Peer& other, bool) {
        std::optional<DmaBench> bench(std::in_place);
        const auto memory = bench->keep(Bytes(64));
        other.say(export_of(*bench, bench->map(memory, kAcrossPci)));
        const Imported remote(*bench, other.hear());
        const auto write = [&](uint8_t byte) { return bench->copy(bench->source(Bytes(64, byte)), remote.empty()); };
        play({bench->engine,
              {[&] { return write(99); }},
              [&] { bench.reset(); },
              [&](uint8_t round) { ok(write(round)), meet(other); },
              [&](uint8_t round) {
                  EXPECT_THAT(memory, Each(round));
                  meet(other);
              }},
             other);
    });
}

TEST_P(Life, AChildsExportOfAnInheritedMapIsItsOwn) {
    DmaBench bench;
    const auto memory = bench.keep(Bytes(8));
    doca_mmap* mmap = bench.map(memory, kAcrossPci);
    const Imported parents(bench, export_of(bench, mmap));
    Peer child([&](Peer& line) {
        line.say(export_of(bench, mmap));
        line.hear();
        EXPECT_THAT(memory, Each(2));
        ok(doca_mmap_stop(mmap));
    });
    const Imported childs(bench, child.hear());
    ok(bench.copy(bench.source(Bytes(8, 2)), childs.empty()));
    EXPECT_THAT(memory, Each(0));
    child.say();
    child.join();
    ok(bench.copy(bench.source(Bytes(8, 1)), parents.empty()));
    EXPECT_THAT(memory, Each(1));
}

TEST_P(Life, AContextThatWasOnlyCreatedStartsInAChild) {
    Bench bench;
    ServerEnd server(bench);
    ClientEnd client(bench);
    Peer child([&](Peer& line) {
        line.hear();
        client.connect();
        client.send(client.receive());
        EXPECT_EQ(server.state(), DOCA_CTX_STATE_IDLE);
    });
    server.meet(child);
    server.send({4, 2});
    EXPECT_EQ(server.receive(), (Bytes{4, 2}));
    child.join();
}

TEST_P(Life, AChildOfAConnectedProcessConnectsAndListens) {
    Bench bench;
    ServerEnd server(bench);
    ok(doca_ctx_start(server.context));
    ClientEnd first(bench);
    first.connect();
    first.send({1});
    EXPECT_EQ(server.receive(), Bytes{1});
    Peer child([](Peer& line) {
        Bench own;
        ServerEnd childs(own, "the child's");
        childs.meet(line);
        ClientEnd client(own);
        client.connect();
        client.send(childs.receive());
        hear(line, own);
    });
    child.hear();
    ClientEnd second(bench, "the child's");
    second.connect();
    second.send({2});
    EXPECT_EQ(server.receive(), Bytes{2});
    child.say();
    child.join();
}

TEST_P(Life, AChildThatLivesOnKeepsNothingOfItsParentsAlive) {
    Peer dpu([](Peer& line) {
        Bench bench;
        ServerEnd server(bench);
        server.meet(line);
        line.say(export_of(bench, bench.map(bench.keep(Bytes(8)), kAcrossPci)));
        hear(line, bench);
        if (::fork() == 0) line.hear();
        ::_exit(0);
    });
    DmaBench bench;
    ClientEnd client(bench);
    dpu.hear();
    client.connect();
    const Imported remote(bench, hear(dpu, bench));
    dpu.say();
    dpu.join();
    bench.progress_until([&] { return client.state() == DOCA_CTX_STATE_IDLE; });
    EXPECT_EQ(bench.copy(bench.source(Bytes(8)), remote.empty()), DOCA_ERROR_IO_FAILED);
    ServerEnd successor(bench);
    EXPECT_EQ(doca_ctx_start(successor.context), DOCA_SUCCESS);
    dpu.say();
}

TEST_P(Life, AChildMayReturnFromTheCallbackThatForkedIt) {
    constexpr uint8_t kForks = 3;
    Peer host = client_peer([](Peer&, ClientEnd& client) {
        for (uint8_t i = 0; i < kForks; ++i) client.send({i});
        for (uint8_t i = 0; i < kForks; ++i) EXPECT_EQ(client.receive(), Bytes{i});
    });
    Peer dpu([&](Peer&) {
        Bench bench;
        ServerEnd server(bench);
        bool is_child = false;
        uint8_t heard = 0;
        server.on_message = [&](doca_comch_connection*, std::span<uint8_t> message) {
            EXPECT_FALSE(is_child);
            const pid_t child = ::fork();
            is_child = child == 0;
            if (int status = -1; !is_child) {
                ::waitpid(child, &status, 0);
                EXPECT_EQ(status, 0);
                ok(server.try_send({message[0]}));
            }
            EXPECT_EQ(message[0], heard++);
        };
        server.meet(host);
        bench.progress_until([&] { return is_child || server.disconnects == 1; });
        progress_and_arm(bench.engine);
    });
    dpu.join();
    host.join();
}

TEST(Fork, AChildCleansUpTasksThatEngineThreadsHad) {
    const ScopedVariable threads("SOFTDPU_THREADS", "2");
    std::optional<DmaBench> bench(std::in_place);
    const Bytes bytes = random_bytes(1 << 20, 1);
    doca_buf* source = bench->source(bytes);
    std::array<doca_buf*, 16> copies{};
    for (doca_buf*& copy : copies) copy = bench->destination(bytes.size());
    for (doca_buf* copy : copies) bench->submit(source, copy);
    in_child([&] {
        bench->drain();
        bench.reset();
        std::exit(HasFailure() ? 1 : 0);
    });
    bench->drain();
    for (doca_buf* copy : copies) EXPECT_TRUE(data_of(copy) == bytes);
}

TEST(Fork, AChildEndsMapsWhoseBuffersItsParentsTasksHold) {
    DmaBench bench;
    Bytes memory(4096);
    doca_mmap* mmap = nullptr;
    doca_buf_inventory* inventory = nullptr;
    doca_buf* buf = nullptr;
    ok(doca_mmap_create(&mmap));
    ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
    ok(doca_mmap_start(mmap));
    ok(doca_buf_inventory_create(1, &inventory));
    ok(doca_buf_inventory_start(inventory));
    ok(doca_buf_inventory_buf_get_by_addr(inventory, mmap, memory.data(), 1, &buf));
    const auto end_both = [&] {
        ok(doca_buf_inventory_destroy(inventory));
        ok(doca_mmap_destroy(mmap));
    };
    in_child([&] { EXPECT_EQ(errors_of(end_both), ""); });
    ok(doca_buf_dec_refcount(buf, nullptr));
    end_both();
}

TEST_P(Life, ADaemonsOwnDescriptorsSurviveItsNextFork) {
    Bench bench;
    const ServerEnd server(bench);
    in_child([] {
        ::closefrom(3);
        std::array<int, 32> files{};
        for (int& file : files) file = ::memfd_create("own", 0);
        in_child([&] {
            for (const int file : files) EXPECT_EQ(::ftruncate(file, 1), 0) << file;
        });
    });
}

void copy_locally(DmaBench& bench) {
    const Bytes bytes = random_bytes(1 << 18, 1);
    doca_buf* copy = bench.destination(bytes.size());
    ok(bench.copy(bench.source(bytes), copy));
    EXPECT_TRUE(data_of(copy) == bytes);
}

TEST(Fork, LocalContextsGoOnWorking) {
    for (const char* count : {"0", "2"}) {
        const ScopedVariable threads("SOFTDPU_THREADS", count);
        std::optional<DmaBench> bench(std::in_place);
        copy_locally(*bench);
        in_child([&] {
            copy_locally(*bench);
            in_child([&] { copy_locally(*bench); });
            bench.reset();
        });
        copy_locally(*bench);
    }
}

TEST_P(Life, ForkingBesideBusyThreadsNeverHangs) {
    const ScopedVariable threads("SOFTDPU_THREADS", "2");
    const auto share_memory = [] {
        DmaBench bench;
        const Imported remote(bench, export_of(bench, bench.map(bench.keep(Bytes(64)), kAcrossPci)));
        ok(bench.copy(bench.source(Bytes(64, 1)), remote.empty()));
    };
    const auto converse = [] {
        Bench bench;
        const std::string name = std::to_string(::getpid());
        ServerEnd server(bench, name);
        ok(doca_ctx_start(server.context));
        ClientEnd client(bench, name);
        client.connect();
        client.send({1});
        EXPECT_EQ(server.receive(), Bytes{1});
    };
    const auto repeat = [](const std::stop_token& stop, void (*work)()) {
        while (!stop.stop_requested()) ASSERT_NO_THROW(work());
    };
    const std::jthread first(repeat, +share_memory);
    const std::jthread second(repeat, +converse);
    for (int i = 0; i < 20 && !HasFailure(); ++i) {
        in_child([&] {
            share_memory();
            converse();
            std::exit(0);
        });
    }
}

}  // namespace
}  // namespace softdpu::test
