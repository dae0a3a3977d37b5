// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/pairing_server.hpp"

#include <doca_ctx.h>

#include "libs/urom/protocol/comch_send.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"
#include "runtime/link/node/token.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {

PairingServer::~PairingServer() {
    if (server_ != nullptr) {
        std::ignore = doca_ctx_stop(doca_comch_server_as_ctx(server_));
        step();
        std::ignore = doca_comch_server_destroy(server_);
    }
    if (engine_ != nullptr) std::ignore = doca_pe_destroy(engine_);
    if (representor_ != nullptr) std::ignore = representor_->close();
    if (device_ != nullptr) std::ignore = device_->close();
}

PairingServer& PairingServer::of(doca_comch_connection* connection) {
    doca_data server{};
    std::ignore =
        doca_ctx_get_user_data(doca_comch_server_as_ctx(doca_comch_server_get_server_ctx(connection)), &server);
    return *static_cast<PairingServer*>(server.ptr);
}

Status PairingServer::open_devices() {
    Node* node = nullptr;
    SOFTDPU_TRY(Node::current(node));
    std::string known;
    for (Device& device : node->devices()) {
        for (Representor* representor : node->representors_of(device)) {
            const PciIdentity& identity = representor->identity();
            const std::string address = identity.address.text();
            append_item(known, fmt::format("{} ({})", identity.iface_name, address));
            const std::string& wanted = options_.representor;
            if (wanted != identity.iface_name && wanted != address && "0000:" + wanted != address) continue;
            device.open();
            representor->open();
            device_ = &device;
            representor_ = representor;
            return DOCA_SUCCESS;
        }
    }
    if (known.empty()) {
        return fail(
            DOCA_ERROR_NOT_SUPPORTED,
            "there are no representors; the daemon needs SOFTDPU_SIDE dpu or any, and a BlueField's SOFTDPU_PROFILE");
    }
    return fail(DOCA_ERROR_NOT_FOUND, "there is no representor {}; use one of {}", quote(options_.representor), known);
}

Status PairingServer::open() {
    const auto on_message = [](doca_comch_event_msg_recv*, uint8_t* bytes, uint32_t size, doca_comch_connection* from) {
        of(from).handle(from, MessageReader(as_text({bytes, size})));
    };
    const auto on_connect = [](doca_comch_event_connection_status_changed*, doca_comch_connection*, uint8_t) {};
    const auto on_disconnect = [](doca_comch_event_connection_status_changed*, doca_comch_connection* gone, uint8_t) {
        of(gone).unpair(gone);
    };
    const auto on_send_error = [](doca_comch_task_send* task, doca_data peer, doca_data /*reception*/) {
        if (auto* connection = free_failed_send(task, peer))
            of(connection).drop(connection, "an answer to it was lost");
    };
    SOFTDPU_TRY(open_devices());
    SOFTDPU_TRY(doca_pe_create(&engine_));
    SOFTDPU_TRY(doca_pe_get_notification_handle(engine_, &fd_));
    SOFTDPU_TRY(doca_comch_server_create(device_, representor_, kComchName, &server_));
    doca_ctx* context = doca_comch_server_as_ctx(server_);
    const auto tasks = static_cast<uint32_t>(std::min<uint64_t>(4096, (*device_)[Cap::kComchMaxQueueSize]));
    SOFTDPU_TRY(doca_ctx_set_user_data(context, {.ptr = this}));
    SOFTDPU_TRY(doca_comch_server_task_send_set_conf(server_, free_send, on_send_error, tasks));
    SOFTDPU_TRY(doca_comch_server_event_msg_recv_register(server_, on_message));
    SOFTDPU_TRY(doca_comch_server_event_connection_status_changed_register(server_, on_connect, on_disconnect));
    SOFTDPU_TRY(doca_pe_connect_ctx(engine_, context));
    return doca_ctx_start(context);
}

void PairingServer::step() {
    std::ignore = doca_pe_clear_notification(engine_, fd_);
    // Bounded, so that a host that sends without pause cannot starve the worker manager.
    for (int turns = 0; turns < 8192 && doca_pe_progress(engine_) != 0; ++turns) {
    }
    registry_.step();
    for (auto next = hosts_.begin(); registry_.scan_complete() && next != hosts_.end();) {
        auto& [connection, host] = *next++;
        try {
            if (host.ticket.empty()) send_hello_reply(connection, host);
        } catch (const std::runtime_error& error) {
            drop(connection, error.what());
        }
    }
}

int PairingServer::arm() {
    std::ignore = doca_pe_request_notification(engine_);
    return fd_;
}

bool PairingServer::lost() const { return context_state(doca_comch_server_as_ctx(server_)) != DOCA_CTX_STATE_RUNNING; }

void PairingServer::send(doca_comch_connection* connection, std::string_view message) {
    if (comch_send(doca_comch_server_task_send_alloc_init, server_, connection, message) != DOCA_SUCCESS) {
        throw Error(DOCA_ERROR_IO_FAILED, "it takes no answer");
    }
}

void PairingServer::refuse(doca_comch_connection* connection, Status status, const std::string& reason) {
    daemon_log(DOCA_LOG_LEVEL_WARNING, "refused to pair: {}", reason);
    std::ignore = comch_send(doca_comch_server_task_send_alloc_init, server_, connection,
                             refusal(status, "the UROM service refused to pair: " + reason));
}

void PairingServer::pair(doca_comch_connection* connection, MessageReader& hello) {
    if (const std::string_view version = hello.text(); version != kVersion) {
        return refuse(connection, DOCA_ERROR_NOT_SUPPORTED,
                      fmt::format("the library is softdpu {} and the service is softdpu {}; they must be equal",
                                  quote(version), quote(kVersion)));
    }
    uint64_t max_workers = hello.number();
    uint64_t max_message = hello.number();
    if (max_workers == 0) max_workers = options_.max_workers;
    if (max_message == 0) max_message = std::min<uint64_t>(kDefaultMessageSize, options_.max_message);
    if (max_message > options_.max_message) {
        return refuse(connection, DOCA_ERROR_INVALID_VALUE,
                      fmt::format("the host asks for messages of {} bytes; the limit is {} (--max-msg-size)",
                                  max_message, options_.max_message));
    }
    hosts_[connection] = {++pairings_, max_workers, max_message};
    registry_.scan();
}

void PairingServer::send_hello_reply(doca_comch_connection* connection, PairedHost& host) {
    for (const PluginRegistry::PluginInfo& plugin : registry_.plugins()) {
        send(connection, message(MessageType::kPlugin, plugin.id, plugin.version, plugin.name));
    }
    host.ticket = link::hex(link::random_token());
    manager_.grant_quota(host.ticket, host.max_workers);
    daemon_log(DOCA_LOG_LEVEL_INFO, "paired with host {} on {}: {} workers at most, messages of {} bytes, {} plugins",
               host.number, representor_->identity().iface_name, host.max_workers, host.max_message,
               registry_.plugins().size());
    send(connection,
         message(MessageType::kHelloReply, host.ticket, host.max_message, options_.queue_depth, service_cpu_count()));
}

void PairingServer::unpair(doca_comch_connection* connection) {
    if (const auto gone = hosts_.extract(connection)) {
        manager_.revoke_quota(gone.mapped().ticket);
        daemon_log(DOCA_LOG_LEVEL_INFO, "host {} has left", gone.mapped().number);
    }
}

void PairingServer::drop(doca_comch_connection* connection, std::string_view reason) {
    daemon_log(DOCA_LOG_LEVEL_WARNING, "dropped a host: {}", reason);
    unpair(connection);
    std::ignore = doca_comch_server_disconnect(server_, connection);
}

void PairingServer::handle(doca_comch_connection* connection, MessageReader request) {
    try {
        const bool paired = hosts_.contains(connection);
        request.expect(paired ? MessageType::kGroupQuery : MessageType::kHello);
        if (!paired) return pair(connection, request);
        std::string answer = message(MessageType::kGroupReply);
        for (const uint64_t id : manager_.members_of(request.number())) put(answer, id);
        send(connection, answer);
    } catch (const std::runtime_error& error) {
        drop(connection, error.what());
    }
}

}  // namespace softdpu::urom
