// SPDX-License-Identifier: Apache-2.0
// `softdpu omp-service`: gives each host program that asks a device process of its own.
// A host sends its wire version, and gets the service's version and the number of a private stream. On that stream it
// sends its image's ELF machine. It gets an error text, which is empty on success, and the device's name. When the
// device ends, it gets the cause and the device's last output.
#include <doca_ctx.h>
#include <fmt/format.h>
#include <poll.h>

#include <cstring>
#include <thread>

#include "services/openmp/common/comch_stream.hpp"
#include "services/openmp/common/device_process.hpp"

namespace softdpu::openmp {
namespace {

void drop_host(doca_comch_connection* connection, const char* reason) {
    fmt::print(stderr, "softdpu omp-service: dropped a host: {}\n", reason);
    std::ignore = doca_comch_server_disconnect(doca_comch_server_get_server_ctx(connection), connection);
}

void on_reply_sent(doca_comch_task_send* send, doca_data connection, doca_data /*context*/) {
    const doca_error_t status = doca_task_get_status(doca_comch_task_send_as_task(send));
    doca_task_free(doca_comch_task_send_as_task(send));
    if (status != DOCA_SUCCESS && status != DOCA_ERROR_CONNECTION_RESET)
        drop_host(static_cast<doca_comch_connection*>(connection.ptr), "the reply to it was lost");
}

void send_message(doca_comch_connection* connection, const std::string& text) {
    doca_comch_task_send* send = nullptr;
    check(doca_comch_server_task_send_alloc_init(doca_comch_server_get_server_ctx(connection), connection, text.data(),
                                                 static_cast<uint32_t>(text.size()), &send),
          "reply");
    doca_task* task = doca_comch_task_send_as_task(send);
    doca_task_set_user_data(task, {.ptr = connection});
    const doca_error_t status = doca_task_submit(task);
    if (status != DOCA_SUCCESS) doca_task_free(task);
    check(status, "reply");
}

void serve_host(ComchStream& host) {
    host.await_connection();
    const auto machine = host.get<uint64_t>();
    std::optional<DeviceProcess> device;
    try {
        device.emplace(machine, true, "");
        host.put_text("");
        host.put_text(device->name);
    } catch (const Error& error) {
        host.put_text(error.what());
        host.flush();
        host.stays_connected_for(ComchStream::kConnectTimeout);
        return;
    }
    host.flush();
    std::optional<std::string> end;
    while (!(end = device->await_end({}))) {
        if (!host.stays_connected_for(std::chrono::milliseconds(200))) return;
    }
    for (const std::string& text : {*end, device->last_output(0), device->last_output(1)}) host.put_text(text);
    host.flush();
    host.stays_connected_for(ComchStream::kConnectTimeout);
}

void on_request(doca_comch_event_msg_recv* /*event*/, uint8_t* bytes, uint32_t size,
                doca_comch_connection* connection) try {
    static uint64_t count = 0;
    uint64_t version = 0;
    std::memcpy(&version, bytes, std::min<size_t>(size, sizeof(version)));
    uint64_t reply[] = {kWireVersion, ++count};
    if (version == kWireVersion) {
        auto host = std::make_unique<ComchStream>(ComchStream::Role::kServer, queue_name(kServiceName, count));
        std::thread([own = std::move(host)] {
            try {
                serve_host(*own);
            } catch (const std::exception& error) {
                fmt::print(stderr, "softdpu omp-service: dropped a host: {}\n", error.what());
            }
        }).detach();
    }
    send_message(connection, {reinterpret_cast<char*>(reply), sizeof(reply)});
} catch (const std::exception& error) {
    drop_host(connection, error.what());
}

[[noreturn]] void serve() {
    doca_pe* engine = nullptr;
    doca_comch_server* server = nullptr;
    CleanupStack cleanups;
    check(doca_pe_create(&engine), "make a progress engine");
    cleanups.add([&] { std::ignore = doca_pe_destroy(engine); });
    check(doca_comch_server_create(LocalDevice::dpu().device, LocalDevice::dpu().representor, kServiceName, &server),
          "use Comch");
    cleanups.add([&] { std::ignore = doca_comch_server_destroy(server); });
    const auto ignore = [](doca_comch_event_connection_status_changed*, doca_comch_connection*, uint8_t) {};
    check(doca_comch_server_task_send_set_conf(server, on_reply_sent, on_reply_sent, 512), "use Comch");
    check(doca_comch_server_event_connection_status_changed_register(server, ignore, ignore), "use Comch");
    check(doca_comch_server_event_msg_recv_register(server, on_request), "use Comch");
    check(doca_pe_connect_ctx(engine, doca_comch_server_as_ctx(server)), "use Comch");
    check(doca_ctx_start(doca_comch_server_as_ctx(server)), "listen");
    fmt::print("serving OpenMP regions\n");
    std::fflush(stdout);

    pollfd interest{-1, POLLIN, 0};
    check(doca_pe_get_notification_handle(engine, &interest.fd), "wait for Comch");
    for (doca_ctx_states state = DOCA_CTX_STATE_RUNNING; state != DOCA_CTX_STATE_IDLE;
         check(doca_ctx_get_state(doca_comch_server_as_ctx(server), &state), "use Comch")) {
        check(doca_pe_request_notification(engine), "wait for Comch");
        ::poll(&interest, 1, -1);
        check(doca_pe_clear_notification(engine, interest.fd), "wait for Comch");
        while (doca_pe_progress(engine) != 0) {
        }
    }
    throw Error(DOCA_ERROR_IO_FAILED, "its Comch server has stopped");
}

}  // namespace
}  // namespace softdpu::openmp

int main() try { softdpu::openmp::serve(); } catch (const std::exception& error) {
    fmt::print(stderr, "softdpu omp-service: {}\n", error.what());
    return 1;
}
