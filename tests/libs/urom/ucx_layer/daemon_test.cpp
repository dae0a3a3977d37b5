// SPDX-License-Identifier: Apache-2.0
// A plugin in a real worker reaches the memory of its host, which never progresses its own UCP worker.
#include <dlfcn.h>
#include <doca_urom.h>

#include <cstring>

#include "libs/urom/daemon.hpp"
#include "libs/urom/ucx_layer/courier.hpp"
#include "libs/urom/ucx_layer/ucp_side.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

class CourierHost : public Bench {
public:
    CourierHost() : Bench("b1:00.0") {
        doca_urom_service* service = nullptr;
        ok(doca_urom_service_create(&service));
        defer([service] { return doca_urom_service_destroy(service); });
        ok(doca_urom_service_set_dev(service, device));
        run(doca_urom_service_as_ctx(service));

        const doca_urom_service_plugin_info* plugins = nullptr;
        size_t count = 0;
        ok(doca_urom_service_get_plugins_list(service, &plugins, &count));
        for (const auto& plugin : std::span(plugins, count)) {
            if (std::string_view(plugin.plugin_name) == "courier") plugin_ = plugin.id;
        }
        ok(doca_urom_worker_create(&worker_));
        defer([worker = worker_] { return doca_urom_worker_destroy(worker); });
        ok(doca_urom_worker_set_service(worker_, service));
        ok(doca_urom_worker_set_plugins(worker_, plugin_));
        run(doca_urom_worker_as_ctx(worker_));
    }

    doca_error_t send(const CourierCommand& errand) {
        doca_urom_worker_cmd_task* task = nullptr;
        ok(doca_urom_worker_cmd_task_allocate_init(worker_, plugin_, &task));
        doca_buf* payload = doca_urom_worker_cmd_task_get_payload(task);
        void* data = get(doca_buf_get_data, payload);
        std::memcpy(data, &errand, sizeof(errand));
        ok(doca_buf_set_data(payload, data, sizeof(errand)));

        doca_error_t status = DOCA_ERROR_IN_PROGRESS;
        doca_task_set_user_data(doca_urom_worker_cmd_task_as_task(task), {.ptr = &status});
        doca_urom_worker_cmd_task_set_cb(task, [](doca_urom_worker_cmd_task* done, doca_data result, doca_data) {
            *static_cast<doca_error_t*>(result.ptr) = doca_task_get_status(doca_urom_worker_cmd_task_as_task(done));
            doca_urom_worker_cmd_task_release(done);
        });
        ok(doca_task_submit(doca_urom_worker_cmd_task_as_task(task)));
        progress_until([&] { return status != DOCA_ERROR_IN_PROGRESS; });
        return status;
    }

private:
    void await(doca_ctx* context, doca_ctx_states state) const {
        progress_until([&] { return get(doca_ctx_get_state, context) == state; });
    }

    void run(doca_ctx* context) {
        ok(doca_pe_connect_ctx(engine, context));
        if (const doca_error_t status = doca_ctx_start(context); status != DOCA_ERROR_IN_PROGRESS) ok(status);
        await(context, DOCA_CTX_STATE_RUNNING);
        defer([this, context] {
            doca_ctx_stop(context);
            await(context, DOCA_CTX_STATE_IDLE);
            return DOCA_SUCCESS;
        });
    }

    doca_urom_worker* worker_ = nullptr;
    uint64_t plugin_ = 0;
};

void copy_into(std::span<uint8_t> field, const Packed& bytes) {
    if (bytes.size() > field.size()) throw std::length_error("the errand has no room");
    std::ranges::copy(bytes, field.begin());
}

std::string folder_of_ucx() {
    Dl_info found{};
    ::dladdr(::dlsym(RTLD_DEFAULT, "ucp_get_version"), &found);
    return std::filesystem::path(found.dli_fname).parent_path();
}

class UcxLayerInWorkers : public Linked {};
SOFTDPU_ON_EACH_TRANSPORT(UcxLayerInWorkers);

TEST_P(UcxLayerInWorkers, APluginForTheCardWorksOnItsHostsMemory) {
    const ScopedVariable transports("UCX_TLS", std::string(GetParam()) == "shm" ? "posix,sysv,self" : "tcp");
    const ScopedVariable devices("UCX_NET_DEVICES", "lo");

    // The ucx transport needs the same UCX at both ends.
    const ScopedVariable libraries("LD_LIBRARY_PATH", std::string(GetParam()) == "ucx" ? folder_of_ucx() : "");
    // As in the test programs, UCX's own leaks do not count.
    const ScopedVariable leaks("LSAN_OPTIONS", "suppressions=" + folder.write("leaks", "leak:libucs.so\n"));
    const Daemon daemon({}, COURIER_FOLDER);
    CourierHost host;

    constexpr size_t kLength = 300'001;
    Bytes heap = random_bytes(2 * kLength, 1);
    uint64_t on_stack = 5;
    const Bytes message(heap.begin(), heap.begin() + kLength);
    UcpSide ucp;
    const auto base = reinterpret_cast<uintptr_t>(heap.data());
    CourierCommand errand{base, base + kLength, kLength, reinterpret_cast<uintptr_t>(&on_stack), {}, {}, {}};
    copy_into(errand.handle, UcpSide::exported(ucp.map(heap)));
    copy_into(errand.key, ucp.key_of(ucp.map({reinterpret_cast<uint8_t*>(&on_stack), sizeof(on_stack)})));
    copy_into(errand.host_address, ucp.address());

    ASSERT_EQ(host.send(errand), DOCA_SUCCESS) << daemon.log();
    EXPECT_TRUE(Bytes(heap.begin() + kLength, heap.end()) == message);
    EXPECT_EQ(on_stack, 5 + kLength);

    errand.from += kLength + 1;
    EXPECT_EQ(host.send(errand), DOCA_ERROR_DRIVER);
    EXPECT_THAT(daemon.log(), testing::HasSubstr("are not inside the 600002 bytes"));
    EXPECT_EQ(on_stack, 5 + kLength);
}

}  // namespace
}  // namespace softdpu::test
