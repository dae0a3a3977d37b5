// SPDX-License-Identifier: Apache-2.0
#include "libs/comm_channel/endpoint.hpp"

#include "runtime/diag/finding.hpp"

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
    progress_.stop();
    connections_.disconnect(nullptr);
}

void Endpoint::destroy() {
    if (!progress_.inherited()) return delete this;
    device_use_.reset();
    representor_use_.reset();
    keep_forever(this);
}

Status Endpoint::check_own() const {
    if (!progress_.inherited()) return DOCA_SUCCESS;
    diag::report(diag::Rule::kInheritedHandle, {handle_of<doca_comm_channel_ep_t>(this)},
                 "a forked child used its parent's Comm Channel endpoint");
    return fail(DOCA_ERROR_BAD_STATE, "the endpoint is the parent process's; create one after fork");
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

void Endpoint::start_progress() {
    connections_.set_queue_size(properties_.send_queue_size());
    progress_.start();
}

bool Endpoint::advance() {
    progress_.assert_held();
    connections_.progress();
    fire_events();
    return false;  // The program's next call does what follows, so spinning would only take its CPU.
}

void Endpoint::finish() {
    progress_.assert_held();
    connections_.finish();
}

void Endpoint::fire_events() {
    if (events_.send.armed() && connections_.can_send()) events_.send.fire();
    if (connections_.can_receive()) events_.receive.fire();
    if (connections_.have_changed()) events_.service.fire();
}

Status Endpoint::hand_over(Status status, bool program_waits) {
    fire_events();
    progress_.program_polls();
    if (program_waits) progress_.program_sleeps();
    return status;
}

Status Endpoint::listen(const char* name) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    std::string link_name;
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(properties_.check_service(name, link_name));
    start_progress();
    SOFTDPU_TRY(connections_.listen(link_name, (*properties_.device)[Cap::kComchMaxClients]));
    device_use_.emplace(*properties_.device);
    representor_use_.emplace(*properties_.representor);
    connections_.list(listed_peers_, listed_pending_);
    events_.service.arm();
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::connect(const char* name, doca_comm_channel_addr_t*& peer) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    std::string link_name;
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(properties_.check_client(name, link_name));
    start_progress();
    SOFTDPU_TRY(connections_.connect(link_name, peer));
    device_use_.emplace(*properties_.device);
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::disconnect(const doca_comm_channel_addr_t* handle) {
    if (progress_.inherited()) return DOCA_SUCCESS;
    const MutexLock lock(progress_);
    Peer* peer = connections_.find(handle);
    if (peer == nullptr) return fail_stranger(handle);
    connections_.disconnect(peer);
    if (!connections_.is_active()) device_use_.reset();
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::send(link::Bytes message, int flags, const doca_comm_channel_addr_t* handle) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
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
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_flags(flags));
    SOFTDPU_TRY(check_active(DOCA_ERROR_NOT_CONNECTED));
    const Status status = connections_.receive(message, length, from);
    return hand_over(status, status == DOCA_ERROR_AGAIN && events_.receive.armed());
}

Status Endpoint::take_snapshot(Peer& peer) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    return hand_over(connections_.take_snapshot(peer));
}

Status Endpoint::event_channels(int* for_sending, int* for_receiving) const {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    if (for_sending == nullptr && for_receiving == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "both send_channel and recv_channel are null");
    }
    SOFTDPU_TRY(check_active(DOCA_ERROR_BAD_STATE));
    if (for_sending != nullptr) *for_sending = events_.send.fd();
    if (for_receiving != nullptr) *for_receiving = events_.receive.fd();
    return DOCA_SUCCESS;
}

Status Endpoint::arm(Event Events::* event) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_active(DOCA_ERROR_BAD_STATE));
    (events_.*event).arm();
    connections_.progress();
    return hand_over(DOCA_SUCCESS, true);
}

Status Endpoint::service_event_channel(int& channel) const {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    channel = events_.service.fd();
    return DOCA_SUCCESS;
}

Status Endpoint::take_snapshot() {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    connections_.list(listed_peers_, listed_pending_);
    events_.service.arm();
    return hand_over(DOCA_SUCCESS);
}

Status Endpoint::listed_peers(doca_comm_channel_addr_t**& peers, uint32_t& count) const {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    peers = listed_peers_.data();
    count = static_cast<uint32_t>(listed_peers_.size());
    return DOCA_SUCCESS;
}

Status Endpoint::listed_pending(uint32_t& count) const {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    count = listed_pending_;
    return DOCA_SUCCESS;
}

}  // namespace softdpu::comm_channel
