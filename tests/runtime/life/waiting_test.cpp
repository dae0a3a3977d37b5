// SPDX-License-Identifier: Apache-2.0
// A wait ends for what it waits for, and for nothing else.
#include <fstream>
#include <thread>

#include "libs/rdma/end.hpp"
#include "runtime/core/event_bench.hpp"
#include "runtime/life/process.hpp"

namespace softdpu::test {
namespace {

using namespace std::chrono_literals;

/// All transports share the one suspension.
TEST(Suspension, DoesNotCountAgainstATimeOut) {
    constexpr uint16_t kPort = 4000;
    const ScratchFolder folder;
    std::deque<Peer> jobs;
    for (const char* name : transports()) {
        jobs.emplace_back([&](Peer& line) {
            const ScopedVariable node("SOFTDPU_DIR", folder.path() / name);
            const ScopedVariable transport("SOFTDPU_TRANSPORT", name);
            rdma::End server;
            rdma::End client([](doca_rdma* rdma) { return doca_rdma_set_connection_request_timeout(rdma, 2500); });
            ok(doca_rdma_start_listen_to_port(server.rdma, kPort));
            doca_rdma_addr* address = nullptr;
            ok(doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", kPort, &address));
            ok(doca_rdma_connect_to_addr(client.rdma, address, {}));
            server.expect("request");
            line.say();
            line.hear();
            std::this_thread::sleep_for(50ms);  // For a timer that has run out to be noticed.
            doca_pe_progress(client.engine);
            ok(doca_rdma_connection_accept(server.connection, nullptr, 0));
            client.expect("established");
            ok(doca_rdma_addr_destroy(address));
        });
        jobs.back().hear();
        suspend(jobs.back());
    }
    std::this_thread::sleep_for(2700ms);
    for (Peer& job : jobs) {
        resume(job);
        job.say();
        job.join();
    }
}

void pulse(doca_sync_event* event) {
    ok(doca_sync_event_update_set(event, 5));
    ok(doca_sync_event_update_set(event, 0));
}

bool sleeps(pid_t thread) {
    std::string facts;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), facts);
    return facts.find(") S ") != std::string::npos;
}

TEST_P(Life, AWaiterThatIsFarBehindSeesTheLastValue) {
    constexpr uint64_t kLast = 400'000;
    Peer dpu([](Peer& line) {
        EventBench bench(line.hear());
        bench.start_context();
        bench.await_equal(kLast);
        while (doca_pe_progress(bench.engine) != 0) {
        }
        line.say();
        line.hear();
        bench.drain();
        EXPECT_THAT(bench.ends, testing::ElementsAre(done('=')));
    });
    {
        EventBench bench;
        bench.start_context();
        dpu.say(bench.descriptor());
        dpu.hear();
        for (uint64_t value = 1; value <= kLast; ++value) ok(doca_sync_event_update_set(bench.event, value));
    }
    dpu.say();
    dpu.join();
}

TEST_P(Life, AWaitSeesAValueThatIsReplacedAtOnce) {
    Peer dpu([](Peer& line) {
        EventBench bench(line.hear());
        bench.start_context();
        bench.await_equal(5);
        while (doca_pe_progress(bench.engine) != 0) {
        }
        line.say();
        line.hear();
        bench.drain();
        EXPECT_THAT(bench.ends, testing::ElementsAre(done('=')));
        line.say();
        ok(doca_sync_event_wait_eq(bench.event, 5, kAllBits));
        line.say();
        line.hear();
        pulse(bench.event);
    });
    EventBench bench;
    bench.start_context();
    const auto begin_task = [&] {
        bench.await_equal(5);
        while (doca_pe_progress(bench.engine) != 0) {
        }
    };
    dpu.say(bench.descriptor());
    dpu.hear();
    begin_task();
    pulse(bench.event);
    bench.drain();
    dpu.say();
    dpu.hear();

    // Nothing tells when a blocking wait has begun. Each pulse is over before a suspended waiter can look.
    bench.progress_until([&] {
        suspend(dpu);
        pulse(bench.event);
        resume(dpu);
        std::this_thread::sleep_for(5ms);
        return dpu.has_spoken();
    });

    std::atomic<pid_t> waiter_id{0};
    const std::jthread waiter([&] {
        waiter_id = ::gettid();
        EXPECT_EQ(doca_sync_event_wait_eq(bench.event, 5, kAllBits), DOCA_SUCCESS);
    });
    // It may also sleep briefly on a lock, before its wait has begun.
    int asleep = 0;
    bench.progress_until([&] { return ::usleep(1000), (asleep = sleeps(waiter_id) ? asleep + 1 : 0) == 20; });
    begin_task();
    dpu.say();
    dpu.join();
    bench.drain();
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('='), done('=')));
}

}  // namespace
}  // namespace softdpu::test
