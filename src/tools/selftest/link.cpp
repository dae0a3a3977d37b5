// SPDX-License-Identifier: Apache-2.0
// The host exports a page and sends its descriptor over Comch. The DPU reads the page, overwrites it, and says so.
#include <doca_comch.h>
#include <doca_dma.h>
#include <unistd.h>

#include <optional>

#include "runtime/base/subprocess.hpp"
#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"
#include "tools/selftest/temporary_node.hpp"

namespace softdpu::tool {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr size_t kPage = 4096;
constexpr size_t kMaxDescriptorSize = 1024;
constexpr const char* kService = "s";

Bytes page_of(uint8_t step) {
    Bytes page(kPage);
    for (size_t i = 0; i < kPage; ++i) page[i] = static_cast<uint8_t>(i * step + i / 256);
    return page;
}

/// What Comch's callbacks have seen. Each process has one exchange at a time.
struct ComchInbox {
    std::optional<Bytes> message;
    doca_comch_connection* connection = nullptr;
} inbox;

void keep_message(doca_comch_event_msg_recv* /*event*/, uint8_t* bytes, uint32_t length, doca_comch_connection* from) {
    inbox = {Bytes(bytes, bytes + length), from};
}

doca_ctx_states state_of(const doca_ctx* context) {
    doca_ctx_states state{};
    check(doca_ctx_get_state(context, &state));
    return state;
}

doca_error_t start(Fixture& fixture, doca_ctx* context) {
    check(doca_pe_connect_ctx(fixture.engine, context));
    fixture.defer([&fixture, context] {
        std::ignore = doca_ctx_stop(context);
        for (int i = 0; i < 1000 && state_of(context) != DOCA_CTX_STATE_IDLE; ++i) {
            if (doca_pe_progress(fixture.engine) == 0) ::usleep(1000);
        }
    });
    return doca_ctx_start(context);
}

doca_comch_server* start_server(Fixture& fixture) {
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    doca_dev_rep* representor = nullptr;
    check(doca_devinfo_rep_create_list(fixture.device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    fixture.defer(doca_devinfo_rep_destroy_list, list);
    check(doca_dev_rep_open(list[0], &representor));
    fixture.defer(doca_dev_rep_close, representor);

    doca_comch_server* server = nullptr;
    check(doca_comch_server_create(fixture.device, representor, kService, &server));
    fixture.defer(doca_comch_server_destroy, server);
    check(doca_comch_server_task_send_set_conf(server, kIgnoreTask, kIgnoreTask, 1));
    check(doca_comch_server_event_msg_recv_register(server, keep_message));
    const auto ignore = [](auto*, auto*, auto) {};
    check(doca_comch_server_event_connection_status_changed_register(server, ignore, ignore));
    check(start(fixture, doca_comch_server_as_ctx(server)));
    return server;
}

void exchange_page(Fixture& fixture, const Bytes& descriptor) {
    doca_mmap* remote = nullptr;
    void* address = nullptr;
    size_t length = 0;
    doca_buf* page = nullptr;
    check(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), fixture.device, &remote));
    fixture.defer(doca_mmap_destroy, remote);
    check(doca_mmap_get_memrange(remote, &address, &length));
    check(doca_buf_inventory_buf_get_by_data(fixture.inventory, remote, address, length, &page));
    fixture.defer(doca_buf_dec_refcount, page, nullptr);

    doca_dma* dma = nullptr;
    check(doca_dma_create(fixture.device, &dma));
    fixture.defer(doca_dma_destroy, dma);
    check(doca_dma_task_memcpy_set_conf(dma, kIgnoreTask, kIgnoreTask, 1));
    check(start(fixture, doca_dma_as_ctx(dma)));
    const auto copy = [&](const doca_buf* from, doca_buf* to) {
        doca_dma_task_memcpy* task = nullptr;
        check(doca_dma_task_memcpy_alloc_init(dma, from, to, {}, &task));
        fixture.run(doca_dma_task_memcpy_as_task(task));
    };
    doca_buf* local = fixture.buffer(Bytes(kPage), 0);
    copy(page, local);
    expect(Fixture::data_of(local) == page_of(3), "DMA read the wrong bytes");
    check(doca_buf_reset_data_len(page));
    copy(fixture.buffer(page_of(5), kPage), page);
}

}  // namespace

std::string selftest_link(const char* transport) {
    if (std::string_view(transport) == "ucx")
        require_installed("lib/softdpu/libsoftdpu_link_ucx.so", "UCX (softdpu-ucx)");
    const TemporaryNode node(transport, "dpu");
    Fixture fixture;
    const Device& device = self(fixture.device);
    if (!device.has_representors() || device[Cap::kComchServer] == 0 || device[Cap::kComchClient] == 0 ||
        device[Cap::kComchMaxMsgSize] < kMaxDescriptorSize || device[Cap::kDmaMemcpy] == 0 ||
        device[Cap::kDmaMaxBufSize] < kPage) {
        skip(fmt::format("the profile rules out the check: Comch with {} bytes and DMA with {}", kMaxDescriptorSize,
                         kPage));
    }
    inbox = {};
    doca_comch_server* server = start_server(fixture);
    SpawnOptions host_options{.command = {"/proc/self/exe", kHostSideFlag}};
    host_options.environment["SOFTDPU_SIDE"] = "host";
    Subprocess host(host_options);
    fixture.progress_until([&] { return inbox.message || host.try_wait(); });
    expect(inbox.message.has_value(), "the host's process failed");
    exchange_page(fixture, *inbox.message);

    doca_comch_task_send* task = nullptr;
    check(doca_comch_server_task_send_alloc_init(server, inbox.connection, "ok", 2, &task));
    fixture.run(doca_comch_task_send_as_task(task));
    fixture.progress_until([&] { return host.try_wait().has_value(); });
    expect(host.wait() == 0, "the host's process failed");
    return "Comch and DMA, both ways, with a second process";
}

void selftest_link_host() {
    Bytes page = page_of(3);
    Fixture fixture;
    doca_mmap* mmap = fixture.register_memory(page.data(), page.size(),
                                              DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE);
    const void* descriptor = nullptr;
    size_t length = 0;
    check(doca_mmap_export_pci(mmap, fixture.device, &descriptor, &length));

    doca_comch_client* client = nullptr;
    check(doca_comch_client_create(fixture.device, kService, &client));
    fixture.defer(doca_comch_client_destroy, client);
    check(doca_comch_client_task_send_set_conf(client, kIgnoreTask, kIgnoreTask, 1));
    check(doca_comch_client_event_msg_recv_register(client, keep_message));
    doca_ctx* context = doca_comch_client_as_ctx(client);
    expect(start(fixture, context) == DOCA_ERROR_IN_PROGRESS, "the host cannot connect");
    fixture.progress_until([&] { return state_of(context) != DOCA_CTX_STATE_STARTING; });

    doca_comch_connection* connection = nullptr;
    doca_comch_task_send* task = nullptr;
    check(doca_comch_client_get_connection(client, &connection));
    check(doca_comch_client_task_send_alloc_init(client, connection, descriptor, static_cast<uint32_t>(length), &task));
    fixture.run(doca_comch_task_send_as_task(task));
    fixture.progress_until([] { return inbox.message.has_value(); });
    expect(inbox.message == Bytes{'o', 'k'}, "the host got the wrong message");
    expect(page == page_of(5), "DMA wrote the wrong bytes");
}

}  // namespace softdpu::tool
