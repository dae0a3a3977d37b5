// SPDX-License-Identifier: Apache-2.0
// RDMA: a client writes to a server's memory, reads it back, and sends the seed of those bytes. The server checks them
// and answers.
#include <unistd.h>

#include "libs/rdma/end.hpp"
#include "soak/load.hpp"

namespace softdpu::test {
namespace {

constexpr size_t kSize = 100000;
constexpr size_t kLongestDescriptor = 1024;
constexpr int kRounds = 20;

/// False if the task failed, or anything happened to the connection first.
bool succeeds(const rdma::End& end, doca_task* task) {
    const auto has_ended = [&] { return std::ranges::count(end.ended, task) > 0; };
    progress_gently(end, [&] { return has_ended() || !end.events.empty(); });
    return has_ended() && doca_task_get_status(task) == DOCA_SUCCESS;
}

bool receives(rdma::End& end, doca_buf* buf) { return succeeds(end, doca_rdma_task_receive_as_task(end.receive(buf))); }

bool hears(rdma::End& end, const char* name) {
    progress_gently(end, [&] { return !end.events.empty(); });
    return end.events.front().name == name && end.expect(name) != nullptr;
}

void serve_one_client(uint16_t port) {
    rdma::End end;
    const std::span memory = end.keep(Bytes(kSize));
    doca_buf* descriptor = end.source(end.share(end.map(memory, rdma::kEverything)));
    ok(doca_rdma_start_listen_to_port(end.rdma, port));
    if (!hears(end, "request") || doca_rdma_connection_accept(end.connection, nullptr, 0) != DOCA_SUCCESS ||
        !hears(end, "established") || !succeeds(end, end.send(descriptor)))
        return;
    for (int round = 0; round < kRounds; ++round) {
        doca_buf* seed = end.destination(sizeof(uint64_t));
        if (!receives(end, seed)) return;
        note_round(std::ranges::equal(memory, random_bytes(kSize, static_cast<uint32_t>(rdma::word_in(seed)))));
        if (!succeeds(end, end.send(nullptr))) return;
    }
}

void visit_server(uint16_t port, uint64_t& seed) {
    rdma::End end;
    doca_rdma_addr* address = nullptr;
    ok(doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port, &address));
    end.defer([address] { return doca_rdma_addr_destroy(address); });
    ok(doca_rdma_connect_to_addr(end.rdma, address, {}));
    obey_orders();
    doca_buf* message = end.destination(kLongestDescriptor);
    if (!hears(end, "established") || !receives(end, message)) return;
    const Bytes descriptor = data_of(message);
    doca_mmap* remote = nullptr;
    if (doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), end.device, &remote) !=
        DOCA_SUCCESS)
        return;
    end.defer([remote] { return doca_mmap_destroy(remote); });
    for (int round = 0; round < kRounds; ++round) {
        const Bytes data = random_bytes(kSize, static_cast<uint32_t>(++seed));
        doca_buf* copy = end.destination(kSize);
        POST(end, write, end.connection, end.source(data), end.part(remote, 0, kSize, false));
        POST(end, read, end.connection, end.part(remote, 0, kSize, true), copy);
        if (!succeeds(end, end.last)) return;
        note_round(data_of(copy) == data);
        if (!succeeds(end, end.send(end.source(rdma::bytes_at(&seed, sizeof(seed))))) || !receives(end, nullptr))
            return;
    }
}

}  // namespace

void serve_rdma(uint16_t port) {
    for (;; take_log()) serve_one_client(port);
}

void ask_by_rdma(uint16_t port) {
    for (auto seed = static_cast<uint64_t>(::getpid()) << 16;; ::usleep(10000), take_log()) visit_server(port, seed);
}

}  // namespace softdpu::test
