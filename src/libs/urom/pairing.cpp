// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/pairing.hpp"

#include <doca_ctx.h>
#include <poll.h>

#include "libs/urom/protocol/comch_letter.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::urom {

Pairing::~Pairing() {
    if (client_ != nullptr) {
        doca_ctx_stop(doca_comch_client_as_ctx(client_));
        for (deadline_ = link::in(std::chrono::seconds(1)); state() != DOCA_CTX_STATE_IDLE && wait();) {
        }
        doca_comch_client_destroy(client_);
    }
    if (engine_ != nullptr) doca_pe_destroy(engine_);
}

doca_ctx_states Pairing::state() const {
    doca_ctx_states state = DOCA_CTX_STATE_IDLE;
    doca_ctx_get_state(doca_comch_client_as_ctx(client_), &state);
    return state;
}

bool Pairing::lost() const { return inbox_.empty() && state() != DOCA_CTX_STATE_RUNNING; }

void Pairing::arm() {
    doca_pe_request_notification(engine_);
    armed_ = true;
}

bool Pairing::wait() {
    if (doca_pe_progress(engine_) != 0) return true;
    doca_pe_request_notification(engine_);
    const bool in_time = link::await(fd_, POLLIN, deadline_);
    doca_pe_clear_notification(engine_, fd_);
    return in_time;
}

Status Pairing::connect(Device& device) {
    const auto on_message = [](doca_comch_event_msg_recv*, uint8_t* bytes, uint32_t size, doca_comch_connection* from) {
        doca_data pairing{};
        doca_ctx_get_user_data(doca_comch_client_as_ctx(doca_comch_client_get_client_ctx(from)), &pairing);
        static_cast<Pairing*>(pairing.ptr)->inbox_.emplace_back(as_text({bytes, size}));
    };
    const auto on_lost = [](doca_comch_task_send* task, doca_data letter, doca_data pairing) {
        if (discard_lost_letter(task, letter) != nullptr)
            doca_ctx_stop(doca_comch_client_as_ctx(static_cast<Pairing*>(pairing.ptr)->client_));
    };
    SOFTDPU_TRY(doca_pe_create(&engine_));
    SOFTDPU_TRY(doca_pe_get_notification_handle(engine_, &fd_));
    SOFTDPU_TRY(doca_comch_client_create(&device, kComchName, &client_));
    doca_ctx* context = doca_comch_client_as_ctx(client_);
    SOFTDPU_TRY(doca_ctx_set_user_data(context, {.ptr = this}));
    SOFTDPU_TRY(doca_comch_client_task_send_set_conf(
        client_, discard_letter, on_lost,
        static_cast<uint32_t>(std::min<uint64_t>(256, device[Cap::kComchMaxQueueSize]))));
    SOFTDPU_TRY(doca_comch_client_event_msg_recv_register(client_, on_message));
    SOFTDPU_TRY(doca_pe_connect_ctx(engine_, context));
    if (doca_ctx_start(context) == DOCA_ERROR_IN_PROGRESS) {
        while (state() == DOCA_CTX_STATE_STARTING && wait()) {
        }
    }
    if (state() == DOCA_CTX_STATE_RUNNING) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED,
                "no UROM service pairs with the device {} on the node {}; the node's one daemon must run as "
                "doca_urom_daemon --representor pf{}hpf",
                device.identity().address.text(), link::node_name(), device.identity().address.function);
}

Status Pairing::open(Device& device, uint32_t max_workers, size_t max_message, Terms& terms) {
    deadline_ = link::in(kPatience);
    SOFTDPU_TRY(connect(device));
    SOFTDPU_TRY(send(message(Kind::kHello, kVersion, max_workers, max_message)));
    terms.device = &device;
    try {
        return read_terms(terms);
    } catch (const Error& error) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the Comch server {} is no UROM service: {}", kComchName, error.what());
    }
}

Status Pairing::read_terms(Terms& terms) {
    while (true) {
        const auto answer = take();
        if (!answer) {
            if (!lost() && wait()) continue;
            return fail(DOCA_ERROR_NOT_PERMITTED, "the UROM service {}; see its log",
                        lost() ? "hung up" : fmt::format("did not answer in {} s", kPatience.count()));
        }
        MessageReader reader(*answer);
        const Kind kind = reader.kind();
        if (kind == Kind::kRefusal) return reader.refusal();
        if (kind == Kind::kPlugin) {
            auto& plugin =
                terms.plugins.emplace_back(doca_urom_service_plugin_info{reader.number(), reader.number(), {}});
            reader.text().copy(plugin.plugin_name, sizeof(plugin.plugin_name) - 1);
            continue;
        }
        if (kind != Kind::kWelcome) throw_out_of_turn();
        terms.ticket = reader.text();
        terms.max_message = std::clamp<uint64_t>(reader.number(), kSmallestMessage, kLargestMessage);
        terms.queue_depth = reader.number();
        terms.cpu_count = reader.number();
        return DOCA_SUCCESS;
    }
}

Status Pairing::send(std::string message) {
    doca_comch_connection* connection = nullptr;
    SOFTDPU_TRY(doca_comch_client_get_connection(client_, &connection));
    return send_letter(doca_comch_client_task_send_alloc_init, client_, connection, std::move(message));
}

std::optional<std::string> Pairing::take() {
    if (std::exchange(armed_, false)) doca_pe_clear_notification(engine_, fd_);
    while (inbox_.empty()) {
        if (doca_pe_progress(engine_) == 0) return std::nullopt;
    }
    std::string first = std::move(inbox_.front());
    inbox_.pop_front();
    return first;
}

}  // namespace softdpu::urom
