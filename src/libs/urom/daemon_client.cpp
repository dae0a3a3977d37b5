// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/daemon_client.hpp"

#include <fmt/format.h>
#include <poll.h>

#include "libs/urom/protocol/comch_send.hpp"
#include "libs/urom/protocol/daemon_lookup.hpp"
#include "libs/urom/protocol/fault.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::urom {

DaemonClient::~DaemonClient() {
    if (client_ != nullptr) {
        std::ignore = doca_ctx_stop(doca_comch_client_as_ctx(client_));
        for (deadline_ = link::deadline_after(std::chrono::seconds(1)); state() != DOCA_CTX_STATE_IDLE && wait();) {
        }
        std::ignore = doca_comch_client_destroy(client_);
    }
    if (engine_ != nullptr) std::ignore = doca_pe_destroy(engine_);
}

doca_ctx_states DaemonClient::state() const { return context_state(doca_comch_client_as_ctx(client_)); }

bool DaemonClient::lost() const { return inbox_.empty() && state() != DOCA_CTX_STATE_RUNNING; }

void DaemonClient::arm() {
    std::ignore = doca_pe_request_notification(engine_);
    armed_ = true;
}

bool DaemonClient::wait() {
    if (doca_pe_progress(engine_) != 0) return true;
    std::ignore = doca_pe_request_notification(engine_);
    const bool in_time = link::await(fd_, POLLIN, deadline_);
    std::ignore = doca_pe_clear_notification(engine_, fd_);
    return in_time;
}

Status DaemonClient::connect(Device& device) {
    if (device.identity().type == DOCA_PCI_FUNC_TYPE_VF) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the device {} is a virtual function, and the UROM service pairs only with physical ones",
                    device.identity().address.text());
    }
    const auto on_message = [](doca_comch_event_msg_recv*, uint8_t* bytes, uint32_t size, doca_comch_connection* from) {
        doca_data daemon{};
        std::ignore = doca_ctx_get_user_data(doca_comch_client_as_ctx(doca_comch_client_get_client_ctx(from)), &daemon);
        static_cast<DaemonClient*>(daemon.ptr)->inbox_.emplace_back(as_text({bytes, size}));
    };
    const auto on_send_error = [](doca_comch_task_send* task, doca_data peer, doca_data daemon) {
        if (free_failed_send(task, peer) != nullptr)
            std::ignore = doca_ctx_stop(doca_comch_client_as_ctx(static_cast<DaemonClient*>(daemon.ptr)->client_));
    };
    SOFTDPU_TRY(doca_pe_create(&engine_));
    SOFTDPU_TRY(doca_pe_get_notification_handle(engine_, &fd_));
    SOFTDPU_TRY(doca_comch_client_create(&device, kComchName, &client_));
    doca_ctx* context = doca_comch_client_as_ctx(client_);
    SOFTDPU_TRY(doca_ctx_set_user_data(context, {.ptr = this}));
    SOFTDPU_TRY(doca_comch_client_task_send_set_conf(
        client_, free_send, on_send_error,
        static_cast<uint32_t>(std::min<uint64_t>(256, device[Cap::kComchMaxQueueSize]))));
    SOFTDPU_TRY(doca_comch_client_event_msg_recv_register(client_, on_message));
    SOFTDPU_TRY(doca_pe_connect_ctx(engine_, context));
    if (doca_ctx_start(context) == DOCA_ERROR_IN_PROGRESS) SOFTDPU_TRY(await_connection());
    if (state() == DOCA_CTX_STATE_RUNNING) return DOCA_SUCCESS;
    const std::string wanted = fmt::format("pf{}hpf", device.identity().port);
    if (const auto daemon = DaemonRecord::find(); daemon && daemon->representors.find(wanted) == std::string::npos) {
        return fail(
            DOCA_ERROR_NOT_PERMITTED,
            "the UROM service on the node {} serves {}, and the device {} needs {}; add that to its --representor",
            link::node_name(), quote(daemon->representors), device.identity().address.text(), wanted);
    }
    return fail(DOCA_ERROR_NOT_PERMITTED,
                "no UROM service pairs with the device {} on the node {}; start doca_urom_daemon --representor {}",
                device.identity().address.text(), link::node_name(), wanted);
}

Status DaemonClient::await_connection() {
    const auto in_time = [&] {
        while (state() == DOCA_CTX_STATE_STARTING && wait()) {
        }
        return state() != DOCA_CTX_STATE_STARTING;
    };
    const auto last_deadline = std::exchange(deadline_, link::deadline_after(kSuspendedTimeout));
    const auto daemon = in_time() ? std::nullopt : DaemonRecord::find();
    deadline_ = last_deadline;
    if (daemon && daemon->is_suspended()) {
        return fail(DOCA_ERROR_TIME_OUT, "the UROM service on the node {} is suspended; resume it with kill -CONT {}",
                    link::node_name(), daemon->pid);
    }
    if (in_time()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_TIME_OUT, "the UROM service on the node {} did not answer in {} s; it may be suspended",
                link::node_name(), kReplyTimeout.count());
}

Status DaemonClient::open(Device& device, uint32_t max_workers, size_t max_message, ServiceParams& params) {
    deadline_ = link::deadline_after(kReplyTimeout);
    SOFTDPU_TRY(claim_shared_daemon(deadline_, shared_claim_));
    SOFTDPU_TRY(connect(device));
    SOFTDPU_TRY(send(message(MessageType::kHello, stated_version("library"), max_workers, max_message)));
    params.device = &device;
    try {
        return read_params(params);
    } catch (const Error& error) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the Comch server {} is no UROM service: {}", kComchName, error.what());
    }
}

Status DaemonClient::read_params(ServiceParams& params) {
    while (true) {
        const auto answer = take();
        if (!answer) {
            if (!lost() && wait()) continue;
            if (lost()) return fail(DOCA_ERROR_NOT_PERMITTED, "the UROM service hung up; see its log");
            return fail(DOCA_ERROR_TIME_OUT, "the UROM service did not answer in {} s; see its log",
                        kReplyTimeout.count());
        }
        MessageReader reader(*answer);
        const MessageType type = reader.type();
        if (type == MessageType::kRefusal) return reader.refusal();
        if (type == MessageType::kPlugin) {
            auto& plugin =
                params.plugins.emplace_back(doca_urom_service_plugin_info{reader.number(), reader.number(), {}});
            reader.text().copy(plugin.plugin_name, sizeof(plugin.plugin_name) - 1);
            continue;
        }
        if (type != MessageType::kHelloReply) throw_unexpected_message();
        params.ticket = reader.text();
        params.max_message = std::clamp<uint64_t>(reader.number(), kMinMessageSize, kMaxMessageSize);
        params.queue_depth = reader.number();
        params.cpu_count = reader.number();
        return DOCA_SUCCESS;
    }
}

Status DaemonClient::send(std::string_view message) {
    doca_comch_connection* connection = nullptr;
    SOFTDPU_TRY(doca_comch_client_get_connection(client_, &connection));
    return comch_send(doca_comch_client_task_send_alloc_init, client_, connection, message);
}

std::optional<std::string> DaemonClient::take() {
    if (std::exchange(armed_, false)) std::ignore = doca_pe_clear_notification(engine_, fd_);
    while (inbox_.empty()) {
        if (doca_pe_progress(engine_) == 0) return std::nullopt;
    }
    std::string first = std::move(inbox_.front());
    inbox_.pop_front();
    return first;
}

}  // namespace softdpu::urom
