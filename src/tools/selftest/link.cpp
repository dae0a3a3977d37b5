// SPDX-License-Identifier: Apache-2.0
// The host exports a page and sends its descriptor over Comch. The DPU reads the page, overwrites it, and says so.
#include <doca_comch.h>
#include <doca_ctx.h>
#include <doca_dma.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"
#include "tools/softdpu/run/private_node.hpp"

namespace softdpu::tool {
namespace {

using Message = std::vector<uint8_t>;

constexpr size_t kPage = 4096;
constexpr size_t kRoomForDescriptor = 1024;
constexpr const char* kService = "s";

Message page_of(uint8_t step) {
    Message page(kPage);
    for (size_t i = 0; i < kPage; ++i) page[i] = static_cast<uint8_t>(i * step + i / 256);
    return page;
}

/// What Comch's callbacks have seen. Each process has one exchange at a time.
struct Inbox {
    std::optional<Message> message;
    doca_comch_connection* connection = nullptr;
} inbox;

void keep_message(doca_comch_event_msg_recv* /*event*/, uint8_t* bytes, uint32_t length, doca_comch_connection* from) {
    inbox = {Message(bytes, bytes + length), from};
}

constexpr auto kIgnore = [](auto*, auto, auto) {};

doca_ctx_states state_of(const doca_ctx* context) {
    doca_ctx_states state{};
    check(doca_ctx_get_state(context, &state));
    return state;
}

doca_error_t start(Rig& rig, doca_ctx* context) {
    check(doca_pe_connect_ctx(rig.engine, context));
    rig.defer([&rig, context] {
        doca_ctx_stop(context);
        for (int i = 0; i < 1000 && state_of(context) != DOCA_CTX_STATE_IDLE; ++i) {
            if (doca_pe_progress(rig.engine) == 0) ::usleep(1000);
        }
    });
    return doca_ctx_start(context);
}

/// This program again, as the host.
class HostProcess {
public:
    HostProcess() {
        const char* const words[] = {"softdpu", kSelftestHostCommand, nullptr};
        expect(::posix_spawn(&pid_, "/proc/self/exe", nullptr, nullptr, const_cast<char**>(words), environ) == 0,
               "cannot start a second process");
    }
    HostProcess(const HostProcess&) = delete;
    HostProcess& operator=(const HostProcess&) = delete;
    ~HostProcess() {
        if (has_ended()) return;
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }

    bool has_ended() { return ended_ = ended_ || ::waitpid(pid_, &status_, WNOHANG) != 0; }
    bool succeeded() const { return ended_ && status_ == 0; }

private:
    pid_t pid_ = 0;
    int status_ = -1;
    bool ended_ = false;
};

doca_comch_server* start_server(Rig& rig) {
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    doca_dev_rep* representor = nullptr;
    check(doca_devinfo_rep_create_list(rig.device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    rig.defer([list] { doca_devinfo_rep_destroy_list(list); });
    check(doca_dev_rep_open(list[0], &representor));
    rig.defer([representor] { doca_dev_rep_close(representor); });

    doca_comch_server* server = nullptr;
    check(doca_comch_server_create(rig.device, representor, kService, &server));
    rig.defer([server] { doca_comch_server_destroy(server); });
    check(doca_comch_server_task_send_set_conf(server, kIgnore, kIgnore, 1));
    check(doca_comch_server_event_msg_recv_register(server, keep_message));
    check(doca_comch_server_event_connection_status_changed_register(server, kIgnore, kIgnore));
    check(start(rig, doca_comch_server_as_ctx(server)));
    return server;
}

void exchange_page(Rig& rig, const Message& descriptor) {
    doca_mmap* remote = nullptr;
    void* address = nullptr;
    size_t length = 0;
    doca_buf* page = nullptr;
    check(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), rig.device, &remote));
    rig.defer([remote] { doca_mmap_destroy(remote); });
    check(doca_mmap_get_memrange(remote, &address, &length));
    check(doca_buf_inventory_buf_get_by_data(rig.inventory, remote, address, length, &page));
    rig.defer([page] { doca_buf_dec_refcount(page, nullptr); });

    doca_dma* dma = nullptr;
    check(doca_dma_create(rig.device, &dma));
    rig.defer([dma] { doca_dma_destroy(dma); });
    check(doca_dma_task_memcpy_set_conf(dma, kIgnore, kIgnore, 1));
    check(start(rig, doca_dma_as_ctx(dma)));
    const auto copy = [&](const doca_buf* from, doca_buf* to) {
        doca_dma_task_memcpy* task = nullptr;
        check(doca_dma_task_memcpy_alloc_init(dma, from, to, {}, &task));
        rig.run(doca_dma_task_memcpy_as_task(task));
    };
    doca_buf* local = rig.buffer(Message(kPage), 0);
    copy(page, local);
    expect(Rig::data_of(local) == page_of(3), "DMA read the wrong bytes");
    check(doca_buf_reset_data_len(page));
    copy(rig.buffer(page_of(5), kPage), page);
}

}  // namespace

std::string selftest_link(const char* transport) {
    if (std::string_view(transport) == "ucx")
        require_installed("lib/softdpu/libsoftdpu_link_ucx.so", "UCX (softdpu-ucx)");
    const PrivateNode node(transport, "dpu");
    Rig rig;
    const Device& device = self(rig.device);
    if (!device.has_representors() || device[Cap::kComchServer] == 0 || device[Cap::kComchClient] == 0 ||
        device[Cap::kComchMaxMsgSize] < kRoomForDescriptor || device[Cap::kDmaMemcpy] == 0 ||
        device[Cap::kDmaMaxBufSize] < kPage) {
        throw NotApplicable{fmt::format("the profile rules out the check: Comch with {} bytes and DMA with {}",
                                        kRoomForDescriptor, kPage)};
    }
    inbox = {};
    doca_comch_server* server = start_server(rig);
    HostProcess host;
    rig.progress_until([&] { return inbox.message || host.has_ended(); });
    expect(inbox.message.has_value(), "the host's process failed");
    exchange_page(rig, *inbox.message);

    doca_comch_task_send* task = nullptr;
    check(doca_comch_server_task_send_alloc_init(server, inbox.connection, "ok", 2, &task));
    rig.run(doca_comch_task_send_as_task(task));
    rig.progress_until([&] { return host.has_ended(); });
    expect(host.succeeded(), "the host's process failed");
    return "Comch and DMA, both ways, with a second process";
}

void selftest_host() {
    ::setenv("SOFTDPU_SIDE", "host", 1);
    Message page = page_of(3);
    Rig rig;
    doca_mmap* mmap = nullptr;
    const void* descriptor = nullptr;
    size_t length = 0;
    check(doca_mmap_create(&mmap));
    rig.defer([mmap] { doca_mmap_destroy(mmap); });
    check(doca_mmap_set_memrange(mmap, page.data(), page.size()));
    check(doca_mmap_set_permissions(mmap, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE));
    check(doca_mmap_add_dev(mmap, rig.device));
    check(doca_mmap_start(mmap));
    check(doca_mmap_export_pci(mmap, rig.device, &descriptor, &length));

    doca_comch_client* client = nullptr;
    check(doca_comch_client_create(rig.device, kService, &client));
    rig.defer([client] { doca_comch_client_destroy(client); });
    check(doca_comch_client_task_send_set_conf(client, kIgnore, kIgnore, 1));
    check(doca_comch_client_event_msg_recv_register(client, keep_message));
    doca_ctx* context = doca_comch_client_as_ctx(client);
    expect(start(rig, context) == DOCA_ERROR_IN_PROGRESS, "the host cannot connect");
    rig.progress_until([&] { return state_of(context) != DOCA_CTX_STATE_STARTING; });

    doca_comch_connection* connection = nullptr;
    doca_comch_task_send* task = nullptr;
    check(doca_comch_client_get_connection(client, &connection));
    check(doca_comch_client_task_send_alloc_init(client, connection, descriptor, static_cast<uint32_t>(length), &task));
    rig.run(doca_comch_task_send_as_task(task));
    rig.progress_until([] { return inbox.message.has_value(); });
    expect(inbox.message == Message{'o', 'k'}, "the host got the wrong message");
    expect(page == page_of(5), "DMA wrote the wrong bytes");
}

}  // namespace softdpu::tool
