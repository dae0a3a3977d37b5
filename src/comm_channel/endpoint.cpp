// SPDX-License-Identifier: Apache-2.0
#include "comm_channel/endpoint.hpp"

namespace softdpu::comm_channel {
namespace {

Status check_flags(int flags) {
    if (flags == DOCA_CC_MSG_FLAG_NONE) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "flags is {}; the only value is DOCA_CC_MSG_FLAG_NONE", flags);
}

Status fail_stranger(const void* handle) {
    return fail(DOCA_ERROR_NOT_CONNECTED, "the peer {} is not one of this endpoint's, or was disconnected", handle);
}

}  // namespace

Endpoint::~Endpoint() {
    pump_.reset();
    connections_.disconnect(nullptr);
}

Status Endpoint::check_idle() const {
    if (!connections_.is_active()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED, "the endpoint {}",
                connections_.is_service() ? "already listens" : "is already connected");
}

Status Endpoint::check_active(Status otherwise) const {
    return connections_.is_active() ? DOCA_SUCCESS : fail(otherwise, "the endpoint neither listens nor is connected");
}

Status Endpoint::check_service() const {
    SOFTDPU_TRY(check_active(DOCA_ERROR_BAD_STATE));
    return connections_.is_service() ? DOCA_SUCCESS : fail(DOCA_ERROR_NOT_SUPPORTED, "the endpoint is a client");
}

void Endpoint::start_pump() {
    connections_.set_queue_size(properties_.send_queue_size());
    if (pump_) return;
    pump_.emplace(mutex_, connections_.poller(), [this] {
        connections_.progress();
        fire_events();
    });
}

void Endpoint::fire_events() {
    if (events_.send.armed() && connections_.can_send()) events_.send.fire();
    if (connections_.can_receive()) events_.receive.fire();
    if (connections_.have_changed()) events_.service.fire();
}

Status Endpoint::hand_over(Status status, bool program_waits) {
    fire_events();
    if (program_waits) {
        pump_->program_waits();
    } else {
        pump_->program_is_busy();
    }
    return status;
}

Status Endpoint::listen(const char* name) {
    const std::lock_guard lock(mutex_);
    std::string link_name;
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(properties_.check_service(name, link_name));
    start_pump();
    SOFTDPU_TRY(connections_.listen(link_name, (*properties_.device)[Cap::kComchMaxClients]));
    device_use_.emplace(*properties_.device);
    representor_use_.emplace(*properties_.representor);
    connections_.list(listed_peers_, listed_pending_);
    events_.service.arm();
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::connect(const char* name, doca_comm_channel_addr_t*& peer) {
    const std::lock_guard lock(mutex_);
    std::string link_name;
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(properties_.check_client(name, link_name));
    start_pump();
    SOFTDPU_TRY(connections_.connect(link_name, peer));
    device_use_.emplace(*properties_.device);
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::disconnect(const doca_comm_channel_addr_t* handle) {
    const std::lock_guard lock(mutex_);
    Peer* peer = connections_.find(handle);
    if (peer == nullptr) return fail_stranger(handle);
    connections_.disconnect(peer);
    if (!connections_.is_active()) device_use_.reset();
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::send(link::Bytes message, int flags, const doca_comm_channel_addr_t* handle) {
    const std::lock_guard lock(mutex_);
    SOFTDPU_TRY(check_flags(flags));
    Peer* peer = connections_.find(handle);
    if (peer == nullptr) return fail_stranger(handle);
    if (message.size() > properties_.message_size()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message has {} bytes; the endpoint's limit is {}", message.size(),
                    properties_.message_size());
    }
    const Status status = connections_.send(*peer, message);
    return hand_over(status, status == DOCA_ERROR_AGAIN && events_.send.armed());
}

Status Endpoint::receive(void* message, size_t& length, int flags, doca_comm_channel_addr_t*& from) {
    const std::lock_guard lock(mutex_);
    SOFTDPU_TRY(check_flags(flags));
    SOFTDPU_TRY(check_active(DOCA_ERROR_NOT_CONNECTED));
    const Status status = connections_.receive(message, length, from);
    return hand_over(status, status == DOCA_ERROR_AGAIN && events_.receive.armed());
}

Status Endpoint::take_snapshot(Peer& peer) {
    const std::lock_guard lock(mutex_);
    return hand_over(connections_.take_snapshot(peer));
}

Status Endpoint::event_channels(int* for_sending, int* for_receiving) const {
    const std::lock_guard lock(mutex_);
    if (for_sending == nullptr && for_receiving == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "both send_channel and recv_channel are null");
    }
    SOFTDPU_TRY(check_active(DOCA_ERROR_BAD_STATE));
    if (for_sending != nullptr) *for_sending = events_.send.fd();
    if (for_receiving != nullptr) *for_receiving = events_.receive.fd();
    return DOCA_SUCCESS;
}

Status Endpoint::arm(Event Events::* event) {
    const std::lock_guard lock(mutex_);
    SOFTDPU_TRY(check_active(DOCA_ERROR_BAD_STATE));
    (events_.*event).arm();
    connections_.progress();
    return hand_over(DOCA_SUCCESS, true);
}

Status Endpoint::service_event_channel(int& channel) const {
    const std::lock_guard lock(mutex_);
    SOFTDPU_TRY(check_service());
    channel = events_.service.fd();
    return DOCA_SUCCESS;
}

Status Endpoint::take_snapshot() {
    const std::lock_guard lock(mutex_);
    SOFTDPU_TRY(check_service());
    connections_.list(listed_peers_, listed_pending_);
    events_.service.arm();
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::listed_peers(doca_comm_channel_addr_t**& peers, uint32_t& count) const {
    const std::lock_guard lock(mutex_);
    SOFTDPU_TRY(check_service());
    peers = listed_peers_.data();
    count = static_cast<uint32_t>(listed_peers_.size());
    return DOCA_SUCCESS;
}

Status Endpoint::listed_pending(uint32_t& count) const {
    const std::lock_guard lock(mutex_);
    SOFTDPU_TRY(check_service());
    count = listed_pending_;
    return DOCA_SUCCESS;
}

}  // namespace softdpu::comm_channel
