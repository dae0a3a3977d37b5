// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/control_endpoint.hpp"

#include "runtime/base/text.hpp"

namespace softdpu::comch {
namespace {

// Guesses at the card's defaults.
constexpr uint64_t kDefaultMessageSize = 4080;
constexpr uint64_t kDefaultQueueSize = 1024;

Status check_size(const Device& device, Cap cap, std::string_view what, uint32_t size) {
    if (size == 0) return fail(DOCA_ERROR_INVALID_VALUE, "{} is 0; it must be from 1 to {}", what, device[cap]);
    return device.check_limit(cap, what, size);
}

}  // namespace

ControlEndpoint::ControlEndpoint(Device& device, std::string_view name)
    : Context(device),
      name_(name),
      max_message_size_(static_cast<uint32_t>(std::min(kDefaultMessageSize, device[Cap::kComchMaxMsgSize]))),
      receive_queue_size_(static_cast<uint32_t>(std::min(kDefaultQueueSize, device[Cap::kComchMaxQueueSize]))) {}

Status ControlEndpoint::check_name(const Device& device, const char* name) {
    if (*name == '\0') return fail(DOCA_ERROR_INVALID_VALUE, "the name is empty");
    return device.check_limit(Cap::kComchMaxNameLen, "the length of the name with its terminator",
                              std::strlen(name) + 1);
}

Status ControlEndpoint::set_max_message_size(uint32_t size) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(check_size(device(), Cap::kComchMaxMsgSize, "the message size", size));
    max_message_size_ = size;
    return DOCA_SUCCESS;
}

Status ControlEndpoint::set_receive_queue_size(uint32_t size) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(check_size(device(), Cap::kComchMaxQueueSize, "the queue size", size));
    receive_queue_size_ = size;
    return DOCA_SUCCESS;
}

Status ControlEndpoint::set_message_callback(doca_comch_event_msg_recv_cb_t callback) {
    SOFTDPU_TRY(check_idle());
    on_message_ = callback;
    return DOCA_SUCCESS;
}

Status ControlEndpoint::set_consumer_callbacks(doca_comch_event_consumer_cb_t on_new,
                                               doca_comch_event_consumer_cb_t on_expired) {
    SOFTDPU_TRY(check_idle());
    on_new_consumer_ = on_new;
    on_expired_consumer_ = on_expired;
    return DOCA_SUCCESS;
}

Status ControlEndpoint::check_owns(const ComchConnection& connection) const {
    if (&connection.endpoint() == this) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the connection belongs to another server or client");
}

Status ControlEndpoint::allocate_send(ComchConnection& connection, link::Bytes message, doca_comch_task_send*& task) {
    SOFTDPU_TRY(check_owns(connection));
    SOFTDPU_TRY(check_running());
    SOFTDPU_TRY(connection.check_sendable(message.size()));
    return sends.allocate(nullptr, nullptr, {}, task, [&](ControlSendTask& made) { made.init(connection, message); });
}

void ControlEndpoint::report_message(ComchConnection& connection, std::span<uint8_t> message) {
    if (on_message_ == nullptr) {
        std::ignore =
            no_callback_(DOCA_ERROR_BAD_STATE, "messages to {} are dropped, because no receive callback is registered",
                         quote(name_));
        return;
    }
    doca_comch_event_msg_recv event;
    on_message_(&event, message.data(), static_cast<uint32_t>(message.size()), &connection);
}

void ControlEndpoint::report_consumer(ComchConnection& connection, uint32_t id, bool is_new) {
    doca_comch_event_consumer event;
    if (const auto callback = is_new ? on_new_consumer_ : on_expired_consumer_) callback(&event, &connection, id);
}

[[gnu::noinline]] void ControlEndpoint::report_loss() {
    ComchConnection& connection = *lost_.front();
    if (const auto id = connection.next_expired()) return report_consumer(connection, *id, false);
    ended(lost_.pop());
}

[[gnu::noinline]] void ControlEndpoint::activate_those_with_notices() {
    for (ComchConnection* connection : with_notices_.take()) connection->activate_if_notices();
}

bool ControlEndpoint::poll() {
    if (!lost_.empty()) [[unlikely]] {
        report_loss();
        return true;
    }
    if (!with_notices_.empty()) [[unlikely]]
        activate_those_with_notices();
    return poller_.serve_one([this](const link::Pollable& member) {
        return member.owner != nullptr ? static_cast<ComchConnection*>(member.owner)->progress() : accept();
    });
}

void ControlEndpoint::before_stop() {
    // Programs stop straight after submitting their last message.
    for (const auto& connection : connections_) {
        if (connection->is_live()) connection->flush();
    }
}

void ControlEndpoint::on_stop() {
    for (const auto& connection : connections_) connection->close();
    lost_ = {};
    engine()->unwatch(poller_.fd());
}

}  // namespace softdpu::comch
