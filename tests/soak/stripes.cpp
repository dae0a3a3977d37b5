// SPDX-License-Identifier: Apache-2.0
// Erasure coding, Comch and DMA between a host and its DPU.
#include <doca_dma.h>
#include <unistd.h>

#include "libs/comch/ends.hpp"
#include "soak/load.hpp"
#include "support/ec_bench.hpp"

namespace softdpu::test {
namespace {

constexpr size_t kBlock = 16384;
constexpr size_t kData = 4 * kBlock;
constexpr size_t kParity = 2 * kBlock;

Bytes parity_of(const Bytes& data) {
    EcBench bench;
    return bench.encode(bench.code(4, 2), data, kParity);
}

/// False if the host has gone. The DMA context then stops, so each copy has its own.
bool copy_once(Bench& bench, doca_buf* from, doca_buf* to) {
    doca_dma* dma = nullptr;
    doca_dma_task_memcpy* copy = nullptr;
    const auto ignore = [](doca_dma_task_memcpy*, doca_data, doca_data) {};
    ok(doca_dma_create(bench.device, &dma));
    ok(doca_dma_task_memcpy_set_conf(dma, ignore, ignore, 1));
    ok(doca_pe_connect_ctx(bench.engine, doca_dma_as_ctx(dma)));
    ok(doca_ctx_start(doca_dma_as_ctx(dma)));
    ok(doca_dma_task_memcpy_alloc_init(dma, from, to, {}, &copy));
    doca_task* task = doca_dma_task_memcpy_as_task(copy);
    ok(doca_task_submit(task));
    bench.drain();
    const bool copied = doca_task_get_status(task) == DOCA_SUCCESS;
    doca_task_free(task);
    ok(doca_ctx_stop(doca_dma_as_ctx(dma)));
    ok(doca_dma_destroy(dma));
    return copied;
}

bool encode_for_host(const Bytes& descriptor) {
    Bench bench;
    doca_mmap* import = nullptr;
    if (doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), bench.device, &import) !=
        DOCA_SUCCESS)
        return false;
    bench.defer([import] { return doca_mmap_destroy(import); });
    void* address = nullptr;
    size_t length = 0;
    ok(doca_mmap_get_memrange(import, &address, &length));
    const std::span stripe(static_cast<uint8_t*>(address), length);
    doca_buf* data = bench.destination(kData);
    return copy_once(bench, bench.list(import, stripe.first(kData), true), data) &&
           copy_once(bench, bench.source(parity_of(data_of(data))), bench.list(import, stripe.last(kParity), false));
}

}  // namespace

void serve_stripes(const std::string& service) {
    Bench bench;
    ServerEnd server(bench, service);
    // The reply is the request, with a last byte that says whether the parity is there.
    std::optional<std::pair<doca_comch_connection*, Bytes>> request;
    server.on_message = [&](doca_comch_connection* from, std::span<uint8_t> bytes) {
        request = {from, Bytes(bytes.begin(), bytes.end())};
    };
    ok(doca_ctx_start(server.context));
    while (true) {
        if (doca_pe_progress(bench.engine) == 0) ::usleep(200);
        obey_orders();
        if (!request) continue;
        auto [host, reply] = *std::exchange(request, {});
        reply.push_back(encode_for_host(reply) ? 1 : 0);
        server.try_send(reply, host);
        server.outcomes.clear();
        if (reply.back() != 0) note_round(true);  // The host checks the bytes.
    }
}

void ask_for_stripes(const std::string& service) {
    for (auto seed = static_cast<uint32_t>(::getpid()) << 16;; ::usleep(10000), take_log()) {
        Bench bench(kHost);
        const std::span stripe = bench.keep(Bytes(kData + kParity));
        doca_mmap* mmap = bench.map(stripe, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE);
        const void* start = nullptr;
        size_t length = 0;
        ok(doca_mmap_export_pci(mmap, bench.device, &start, &length));
        const Bytes descriptor(static_cast<const uint8_t*>(start), static_cast<const uint8_t*>(start) + length);
        ClientEnd client(bench, service);
        obey_orders();
        if (doca_ctx_start(client.context) != DOCA_ERROR_IN_PROGRESS) continue;
        progress_gently(bench, [&] { return client.state() != DOCA_CTX_STATE_STARTING; });
        const auto connected = [&] { return client.state() == DOCA_CTX_STATE_RUNNING; };
        if (connected()) client.connection = get(doca_comch_client_get_connection, client.client);
        for (int round = 0; round < 50 && connected(); ++round) {
            const Bytes data = random_bytes(kData, ++seed);
            std::ranges::copy(data, stripe.begin());
            if (client.try_send(descriptor) != DOCA_SUCCESS) break;
            progress_gently(bench, [&] { return !client.inbox.empty() || !connected(); });
            if (client.inbox.empty()) break;
            const Bytes reply = client.receive();
            if (reply.back() == 0) break;
            note_round(std::ranges::equal(std::span(reply).first(length), descriptor) &&
                       std::ranges::equal(stripe.first(kData), data) &&
                       std::ranges::equal(stripe.last(kParity), parity_of(data)));
        }
    }
}

}  // namespace softdpu::test
