// SPDX-License-Identifier: Apache-2.0
// What contexts with nothing to do cost a busy one on the same engine.
#include <doca_comch.h>
#include <doca_rdma.h>
#include <sys/resource.h>
#include <unistd.h>

#include "representor.hpp"
#include "rig.hpp"

namespace softdpu::bench {
namespace {

void add_server(Rig& rig) {
    static size_t servers = 0;
    doca_dev_rep* representor = open_first_representor(rig.device);
    doca_comch_server* server = nullptr;
    const std::string name = fmt::format("idle-{}-{}", ::getpid(), ++servers);
    ok(doca_comch_server_create(rig.device, representor, name.c_str(), &server));
    rig.defer([=] {
        doca_comch_server_destroy(server);
        doca_dev_rep_close(representor);
    });
    const auto ignore = [](auto...) {};
    ok(doca_comch_server_task_send_set_conf(server, ignore, ignore, 1));
    ok(doca_comch_server_event_connection_status_changed_register(server, ignore, ignore));
    ok(doca_comch_server_event_msg_recv_register(server, ignore));
    rig.start(doca_comch_server_as_ctx(server));
}

void add_rdma(Rig& rig) {
    doca_rdma* rdma = nullptr;
    ok(doca_rdma_create(rig.device, &rdma));
    rig.defer([rdma] { doca_rdma_destroy(rdma); });
    rig.start(doca_rdma_as_ctx(rdma));
}

struct IdleKind {
    const char* name;
    void (*add)(Rig& rig);
    size_t most;
    size_t descriptors;  ///< For each context, at most.
};

constexpr IdleKind kIdleKinds[] = {
    {"DMA", [](Rig& rig) { rig.dma(1); }, 10'000, 0},
    {"graph", [](Rig& rig) { rig.graph(); }, 10'000, 0},
    {"sync event, waiting", [](Rig& rig) { Rig::wait_for(rig.sync_event(1), 1); }, 10'000, 1},
    {"Comch server", add_server, 1000, 8},
    {"RDMA", add_rdma, 1000, 8},
};

Contender notifier(const Rig& rig) {
    return [engine = rig.engine](size_t count) {
        for (; count > 0; --count) {
            ok(doca_pe_request_notification(engine));
            ok(doca_pe_clear_notification(engine, 0));
        }
    };
}

/// Returns the new limit.
size_t raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

void show_beside(const IdleKind& kind, size_t count, int rounds) {
    Rig alone;
    Rig crowded;
    for (size_t i = 0; i < count; ++i) kind.add(crowded);
    const Contender busy = crowded.copier();
    // The engine takes some steps and some milliseconds to find that a context is idle.
    busy(100);
    for (const double end = seconds_now() + 0.05; seconds_now() < end;) busy(1);
    const auto tasks = race({alone.copier(), busy}, rounds, 0.002);
    const auto requests = race({notifier(alone), notifier(crowded)}, rounds, 0.002);
    fmt::print("{:<22}{:>7}{:>10.0f}{:>8.2f}{:>17.0f}{:>8.2f}\n", kind.name, count, tasks[1] * 1e9, tasks[1] / tasks[0],
               requests[1] * 1e9, requests[1] / requests[0]);
}

}  // namespace

void show_idle_cost(int rounds) {
    constexpr size_t kOtherDescriptors = 100;
    const size_t descriptors = raise_descriptor_limit();
    fmt::print("\nbeside idle contexts; each ratio is to the same work on an engine without them\n");
    fmt::print("{:<22}{:>7}{:>10}{:>8}{:>17}{:>8}\n", "idle", "count", "task, ns", "ratio", "notification, ns",
               "ratio");
    for (const IdleKind& kind : kIdleKinds) {
        for (const size_t count : {size_t{1}, size_t{100}, kind.most}) {
            if (count * kind.descriptors + kOtherDescriptors <= descriptors) {
                show_beside(kind, count, rounds);
            } else {
                fmt::print("{:<22}{:>7}  needs more than {} descriptors\n", kind.name, count, descriptors);
            }
        }
    }
}

}  // namespace softdpu::bench
