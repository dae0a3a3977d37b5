// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/pairing_server.hpp"

#include <doca_ctx.h>

#include "libs/urom/protocol/comch_send.hpp"
#include "libs/urom/protocol/fault.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/node/token.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {
namespace {

doca_comch_server* server_of(doca_comch_connection* connection) { return doca_comch_server_get_server_ctx(connection); }

}  // namespace

PairingServer::~PairingServer() {
    for (const PairingPort& port : ports_) {
        if (port.server != nullptr) std::ignore = doca_ctx_stop(doca_comch_server_as_ctx(port.server));
    }
    if (!ports_.empty()) step();
    for (const PairingPort& port : ports_) {
        if (port.server != nullptr) std::ignore = doca_comch_server_destroy(port.server);
        std::ignore = port.function.representor->close();
        std::ignore = port.function.device->close();
    }
    if (engine_ != nullptr) std::ignore = doca_pe_destroy(engine_);
}

PairingServer& PairingServer::of(doca_comch_connection* connection) {
    doca_data server{};
    std::ignore = doca_ctx_get_user_data(doca_comch_server_as_ctx(server_of(connection)), &server);
    return *static_cast<PairingServer*>(server.ptr);
}

std::string PairingServer::representor_names() const {
    std::string names;
    for (const PairingPort& port : ports_) append_item(names, port.function.representor->identity().iface_name);
    return names;
}

Status PairingServer::open(const std::vector<RepresentedFunction>& functions) {
    SOFTDPU_TRY(doca_pe_create(&engine_));
    SOFTDPU_TRY(doca_pe_get_notification_handle(engine_, &fd_));
    for (const RepresentedFunction& function : functions)
        SOFTDPU_TRY(open_port(ports_.emplace_back(PairingPort{function})));
    return DOCA_SUCCESS;
}

Status PairingServer::open_port(PairingPort& port) {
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
    const auto [device, representor] = port.function;
    device->open();
    representor->open();
    SOFTDPU_TRY(doca_comch_server_create(device, representor, kComchName, &port.server));
    doca_ctx* context = doca_comch_server_as_ctx(port.server);
    const auto tasks = static_cast<uint32_t>(std::min<uint64_t>(4096, (*device)[Cap::kComchMaxQueueSize]));
    SOFTDPU_TRY(doca_ctx_set_user_data(context, {.ptr = this}));
    SOFTDPU_TRY(doca_comch_server_task_send_set_conf(port.server, free_send, on_send_error, tasks));
    SOFTDPU_TRY(doca_comch_server_event_msg_recv_register(port.server, on_message));
    SOFTDPU_TRY(doca_comch_server_event_connection_status_changed_register(port.server, on_connect, on_disconnect));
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

bool PairingServer::lost() const {
    return std::ranges::any_of(ports_, [](const PairingPort& port) {
        return context_state(doca_comch_server_as_ctx(port.server)) != DOCA_CTX_STATE_RUNNING;
    });
}

void PairingServer::send(doca_comch_connection* connection, std::string_view message) {
    if (comch_send(doca_comch_server_task_send_alloc_init, server_of(connection), connection, message) !=
        DOCA_SUCCESS) {
        throw Error(DOCA_ERROR_IO_FAILED, "it takes no answer");
    }
}

void PairingServer::refuse(doca_comch_connection* connection, Status status, const std::string& reason) {
    daemon_log(DOCA_LOG_LEVEL_WARNING, "refused to pair: {}", reason);
    manager_.count_refused_host();
    std::ignore = comch_send(doca_comch_server_task_send_alloc_init, server_of(connection), connection,
                             refusal(status, "the UROM service refused to pair: " + reason));
}

void PairingServer::pair(doca_comch_connection* connection, MessageReader& hello) {
    if (const std::string version(hello.text()), own = stated_version("service"); version != own) {
        return refuse(connection, DOCA_ERROR_NOT_SUPPORTED,
                      fmt::format("the library is softdpu {} and the service is softdpu {}; they must be equal",
                                  quote(version), quote(own)));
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
    const PairingPort& port = *std::ranges::find(ports_, server_of(connection), &PairingPort::server);
    host.ticket = link::hex(link::random_token());
    manager_.grant_quota(host.ticket, host.max_workers);
    daemon_log(DOCA_LOG_LEVEL_INFO, "paired with host {} on {}: {} workers at most, messages of {} bytes, {} plugins",
               host.number, port.function.representor->identity().iface_name, host.max_workers, host.max_message,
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
    std::ignore = doca_comch_server_disconnect(server_of(connection), connection);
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
