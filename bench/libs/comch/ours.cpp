// SPDX-License-Identifier: Apache-2.0
#include <doca_ctx.h>
#include <doca_dev.h>
#include <poll.h>

#include <ctime>

#include "contenders.hpp"
#include "measure.hpp"
#include "process.hpp"

namespace softdpu::bench {
namespace {

constexpr const char* kName = "echo";
constexpr uint32_t kTasks = 16;

doca_dev* first_device(doca_error_t (*suits)(const doca_devinfo*)) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    doca_dev* device = nullptr;
    for (uint32_t i = 0; i < count && device == nullptr; ++i) {
        if (suits(list[i]) == DOCA_SUCCESS) ok(doca_dev_open(list[i], &device));
    }
    ok(doca_devinfo_destroy_list(list));
    return device;
}

void free_task(doca_comch_task_send* task, doca_data, doca_data) { doca_task_free(doca_comch_task_send_as_task(task)); }

void ignore(doca_comch_event_connection_status_changed*, doca_comch_connection*, uint8_t) {}

}  // namespace

EchoServer::EchoServer() {
    doca_dev* device = first_device(doca_comch_cap_server_is_supported);
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    doca_dev_rep* representor = nullptr;
    ok(doca_devinfo_rep_create_list(device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    ok(doca_dev_rep_open(list[0], &representor));
    ok(doca_devinfo_rep_destroy_list(list));

    doca_comch_server* server = nullptr;
    ok(doca_comch_server_create(device, representor, kName, &server));
    doca_ctx* context = doca_comch_server_as_ctx(server);
    ok(doca_pe_create(&engine_));
    ok(doca_pe_connect_ctx(engine_, context));
    ok(doca_ctx_set_user_data(context, {.ptr = this}));
    ok(doca_comch_server_task_send_set_conf(server, free_task, free_task, kTasks));
    ok(doca_comch_server_event_connection_status_changed_register(server, ignore, ignore));
    ok(doca_comch_server_event_msg_recv_register(
        server, [](doca_comch_event_msg_recv*, uint8_t* message, uint32_t length, doca_comch_connection* from) {
            doca_comch_server* owner = doca_comch_server_get_server_ctx(from);
            doca_comch_task_send* task = nullptr;
            ok(doca_comch_server_task_send_alloc_init(owner, from, message, length, &task));
            ok(doca_task_submit(doca_comch_task_send_as_task(task)));
            doca_data self{};
            ok(doca_ctx_get_user_data(doca_comch_server_as_ctx(owner), &self));
            ++static_cast<EchoServer*>(self.ptr)->echoed_;
        }));
    ok(doca_ctx_start(context));
}

void EchoServer::echo(size_t count) {
    expected_ += count;
    spin_until([&] { return doca_pe_progress(engine_) == 0 && echoed_ >= expected_; });
}

double EchoServer::cpu_while_waiting() const {
    pollfd handle{.fd = -1, .events = POLLIN, .revents = 0};
    ok(doca_pe_get_notification_handle(engine_, &handle.fd));
    const auto wait = [&](double seconds) {
        for (const double end = seconds_now() + seconds; seconds_now() < end;) {
            ok(doca_pe_request_notification(engine_));
            ::poll(&handle, 1, static_cast<int>((end - seconds_now()) * 1000) + 1);
            ok(doca_pe_clear_notification(engine_, handle.fd));
            spin_until([&] { return doca_pe_progress(engine_) == 0; });
        }
    };
    wait(0.1);
    const std::clock_t before = std::clock();
    wait(1);
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
}

PingClient::PingClient() {
    ok(doca_comch_client_create(first_device(doca_comch_cap_client_is_supported), kName, &client_));
    doca_ctx* context = doca_comch_client_as_ctx(client_);
    ok(doca_pe_create(&engine_));
    ok(doca_pe_connect_ctx(engine_, context));
    ok(doca_comch_client_task_send_set_conf(client_, free_task, free_task, kTasks));
    ok(doca_comch_client_event_msg_recv_register(
        client_, [](doca_comch_event_msg_recv*, uint8_t*, uint32_t length, doca_comch_connection* from) {
            static_cast<PingClient*>(doca_comch_connection_get_user_data(from).ptr)->answered_ = length == kMessageSize;
        }));
    if (const doca_error_t status = doca_ctx_start(context); status != DOCA_ERROR_IN_PROGRESS) ok(status);
    spin_until([&] {
        doca_ctx_states state{};
        doca_pe_progress(engine_);
        ok(doca_ctx_get_state(context, &state));
        return state != DOCA_CTX_STATE_STARTING;
    });
    ok(doca_comch_client_get_connection(client_, &connection_));
    ok(doca_comch_connection_set_user_data(connection_, {.ptr = this}));
}

void PingClient::ping(size_t count) {
    for (const std::array<uint8_t, kMessageSize> message{}; count > 0; --count) {
        doca_comch_task_send* task = nullptr;
        answered_ = false;
        ok(doca_comch_client_task_send_alloc_init(client_, connection_, message.data(), kMessageSize, &task));
        ok(doca_task_submit(doca_comch_task_send_as_task(task)));
        size_t in_flight = 0;
        spin_until([&] {
            doca_pe_progress(engine_);
            return answered_ && doca_pe_get_num_inflight_tasks(engine_, &in_flight) == DOCA_SUCCESS &&
                   in_flight < kTasks;
        });
    }
}

}  // namespace softdpu::bench
