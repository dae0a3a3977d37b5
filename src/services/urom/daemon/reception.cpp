// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/reception.hpp"

#include <doca_ctx.h>

#include "libs/urom/protocol/comch_letter.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"
#include "runtime/link/node/token.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {

Reception::~Reception() {
    if (server_ != nullptr) {
        doca_ctx_stop(doca_comch_server_as_ctx(server_));
        step();
        doca_comch_server_destroy(server_);
    }
    if (engine_ != nullptr) doca_pe_destroy(engine_);
    if (representor_ != nullptr) representor_->close();
    if (device_ != nullptr) device_->close();
}

Reception& Reception::of(doca_comch_connection* connection) {
    doca_data reception{};
    doca_ctx_get_user_data(doca_comch_server_as_ctx(doca_comch_server_get_server_ctx(connection)), &reception);
    return *static_cast<Reception*>(reception.ptr);
}

Status Reception::open_devices() {
    Node* node = nullptr;
    SOFTDPU_TRY(Node::current(node));
    std::string known;
    for (Device& device : node->devices()) {
        for (Representor* representor : node->representors_of(device)) {
            const Identity& identity = representor->identity();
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

Status Reception::open() {
    const auto on_message = [](doca_comch_event_msg_recv*, uint8_t* bytes, uint32_t size, doca_comch_connection* from) {
        of(from).handle(from, MessageReader(as_text({bytes, size})));
    };
    const auto on_connect = [](doca_comch_event_connection_status_changed*, doca_comch_connection*, uint8_t) {};
    const auto on_disconnect = [](doca_comch_event_connection_status_changed*, doca_comch_connection* gone, uint8_t) {
        of(gone).unpair(gone);
    };
    const auto on_lost = [](doca_comch_task_send* task, doca_data letter, doca_data /*reception*/) {
        if (auto* connection = discard_lost_letter(task, letter))
            of(connection).drop(connection, "an answer to it was lost");
    };
    SOFTDPU_TRY(open_devices());
    SOFTDPU_TRY(doca_pe_create(&engine_));
    SOFTDPU_TRY(doca_pe_get_notification_handle(engine_, &fd_));
    SOFTDPU_TRY(doca_comch_server_create(device_, representor_, kComchName, &server_));
    doca_ctx* context = doca_comch_server_as_ctx(server_);
    const auto tasks = static_cast<uint32_t>(std::min<uint64_t>(4096, (*device_)[Cap::kComchMaxQueueSize]));
    SOFTDPU_TRY(doca_ctx_set_user_data(context, {.ptr = this}));
    SOFTDPU_TRY(doca_comch_server_task_send_set_conf(server_, discard_letter, on_lost, tasks));
    SOFTDPU_TRY(doca_comch_server_event_msg_recv_register(server_, on_message));
    SOFTDPU_TRY(doca_comch_server_event_connection_status_changed_register(server_, on_connect, on_disconnect));
    SOFTDPU_TRY(doca_pe_connect_ctx(engine_, context));
    return doca_ctx_start(context);
}

void Reception::step() {
    doca_pe_clear_notification(engine_, fd_);
    // Bounded, so that a host that never stops talking cannot starve the crew.
    for (int turns = 0; turns < 8192 && doca_pe_progress(engine_) != 0; ++turns) {
    }
    catalog_.step();
    for (auto next = hosts_.begin(); catalog_.settled() && next != hosts_.end();) {
        auto& [connection, host] = *next++;
        try {
            if (host.ticket.empty()) welcome(connection, host);
        } catch (const std::runtime_error& error) {
            drop(connection, error.what());
        }
    }
}

int Reception::arm() {
    doca_pe_request_notification(engine_);
    return fd_;
}

bool Reception::lost() const {
    doca_ctx_states state = DOCA_CTX_STATE_IDLE;
    doca_ctx_get_state(doca_comch_server_as_ctx(server_), &state);
    return state != DOCA_CTX_STATE_RUNNING;
}

void Reception::send(doca_comch_connection* connection, std::string message) {
    if (send_letter(doca_comch_server_task_send_alloc_init, server_, connection, std::move(message)) != DOCA_SUCCESS) {
        throw std::runtime_error("it takes no answer");
    }
}

void Reception::pair(doca_comch_connection* connection, MessageReader& hello) {
    if (const std::string_view version = hello.text(); version != kVersion) {
        throw Refusal(DOCA_ERROR_NOT_SUPPORTED,
                      fmt::format("the library is softdpu {} and the service is softdpu {}; they must be equal",
                                  quote(version), quote(kVersion)));
    }
    uint64_t max_workers = hello.number();
    uint64_t max_message = hello.number();
    if (max_workers == 0) max_workers = options_.max_workers;
    if (max_message == 0) max_message = std::min<uint64_t>(kUsualMessage, options_.max_message);
    if (max_message > options_.max_message) {
        throw Refusal(DOCA_ERROR_INVALID_VALUE,
                      fmt::format("the host asks for messages of {} bytes; the limit is {} (--max-msg-size)",
                                  max_message, options_.max_message));
    }
    hosts_[connection] = {++pairings_, max_workers, max_message};
    catalog_.scan();
}

void Reception::welcome(doca_comch_connection* connection, Host& host) {
    for (const Catalog::Entry& plugin : catalog_.plugins()) {
        send(connection, message(Kind::kPlugin, plugin.id, plugin.version, plugin.name));
    }
    host.ticket = link::hex(link::random_token());
    crew_.admit(host.ticket, host.max_workers);
    note(DOCA_LOG_LEVEL_INFO, "paired with host {} on {}: {} workers at most, messages of {} bytes, {} plugins",
         host.number, representor_->identity().iface_name, host.max_workers, host.max_message,
         catalog_.plugins().size());
    send(connection, message(Kind::kWelcome, host.ticket, host.max_message, options_.queue_depth, service_cpu_count()));
}

void Reception::unpair(doca_comch_connection* connection) {
    if (const auto gone = hosts_.extract(connection)) {
        crew_.revoke(gone.mapped().ticket);
        note(DOCA_LOG_LEVEL_INFO, "host {} has left", gone.mapped().number);
    }
}

void Reception::drop(doca_comch_connection* connection, std::string_view reason) {
    note(DOCA_LOG_LEVEL_WARNING, "dropped a host: {}", reason);
    unpair(connection);
    doca_comch_server_disconnect(server_, connection);
}

void Reception::handle(doca_comch_connection* connection, MessageReader request) {
    try {
        const bool paired = hosts_.contains(connection);
        request.expect(paired ? Kind::kAskGroup : Kind::kHello);
        if (!paired) return pair(connection, request);
        std::string answer = message(Kind::kGroup);
        for (const uint64_t id : crew_.members_of(request.number())) put(answer, id);
        send(connection, std::move(answer));
    } catch (const Refusal& error) {
        note(DOCA_LOG_LEVEL_WARNING, "refused to pair: {}", error.what());
        send_letter(doca_comch_server_task_send_alloc_init, server_, connection,
                    refusal(error.status, fmt::format("the UROM service refused to pair: {}", error.what())));
    } catch (const std::runtime_error& error) {
        drop(connection, error.what());
    }
}

}  // namespace softdpu::urom
