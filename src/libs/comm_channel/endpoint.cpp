// SPDX-License-Identifier: Apache-2.0
#include "libs/comm_channel/endpoint.hpp"

#include "runtime/diag/finding.hpp"

namespace softdpu::comm_channel {
namespace {

Status check_flags(int flags) {
    if (flags == DOCA_CC_MSG_FLAG_NONE) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "flags is {}; the only value is DOCA_CC_MSG_FLAG_NONE", flags);
}

Status fail_unknown_peer(const void* handle) {
    return fail(DOCA_ERROR_NOT_CONNECTED, "the peer {} is not one of this endpoint's, or was disconnected", handle);
}

}  // namespace

CommEndpoint::~CommEndpoint() {
    progress_.stop();
    peers_.disconnect(nullptr);
}

void CommEndpoint::destroy() {
    if (!progress_.inherited()) return delete this;
    device_use_.reset();
    representor_use_.reset();
    keep_forever(this);
}

Status CommEndpoint::check_own() const {
    if (!progress_.inherited()) return DOCA_SUCCESS;
    diag::report(diag::Rule::kInheritedHandle, {handle_of<doca_comm_channel_ep_t>(this)},
                 "a forked child used its parent's Comm Channel endpoint");
    return fail(DOCA_ERROR_BAD_STATE, "the endpoint is the parent process's; create one after fork");
}

Status CommEndpoint::check_idle() const {
    if (!peers_.is_active()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED, "the endpoint {}",
                peers_.is_service() ? "already listens" : "is already connected");
}

Status CommEndpoint::check_active(Status otherwise) const {
    return peers_.is_active() ? DOCA_SUCCESS : fail(otherwise, "the endpoint neither listens nor is connected");
}

Status CommEndpoint::check_service() const {
    SOFTDPU_TRY(check_active(DOCA_ERROR_BAD_STATE));
    return peers_.is_service() ? DOCA_SUCCESS : fail(DOCA_ERROR_NOT_SUPPORTED, "the endpoint is a client");
}

void CommEndpoint::start_progress() {
    peers_.set_queue_size(properties_.send_queue_size());
    progress_.start();
}

bool CommEndpoint::advance() {
    progress_.assert_held();
    peers_.progress();
    fire_events();
    return false;  // Further work waits for the program's next call, so spinning would only waste CPU.
}

void CommEndpoint::finish() {
    progress_.assert_held();
    peers_.finish();
}

void CommEndpoint::fire_events() {
    if (events_.send.armed() && peers_.can_send()) events_.send.fire();
    if (peers_.can_receive()) events_.receive.fire();
    if (peers_.have_changed()) events_.service.fire();
}

Status CommEndpoint::end_call(Status status, bool program_waits) {
    fire_events();
    progress_.program_polls();
    if (program_waits) progress_.program_sleeps();
    return status;
}

Status CommEndpoint::listen(const char* name) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    std::string link_name;
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(properties_.check_service(name, link_name));
    start_progress();
    SOFTDPU_TRY(peers_.listen(link_name, (*properties_.device)[Cap::kComchMaxClients]));
    device_use_.emplace(*properties_.device);
    representor_use_.emplace(*properties_.representor);
    peers_.list(listed_peers_, listed_pending_);
    events_.service.arm();
    return end_call(DOCA_SUCCESS);
}

Status CommEndpoint::connect(const char* name, doca_comm_channel_addr_t*& peer) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    std::vector<std::string> link_names;
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(properties_.check_client(name, link_names));
    start_progress();
    SOFTDPU_TRY(peers_.connect(link_names, peer));
    device_use_.emplace(*properties_.device);
    return end_call(DOCA_SUCCESS);
}

Status CommEndpoint::disconnect(const doca_comm_channel_addr_t* handle) {
    if (progress_.inherited()) return DOCA_SUCCESS;
    const MutexLock lock(progress_);
    CommPeer* peer = peers_.find(handle);
    if (peer == nullptr) return fail_unknown_peer(handle);
    peers_.disconnect(peer);
    if (!peers_.is_active()) device_use_.reset();
    return end_call(DOCA_SUCCESS);
}

Status CommEndpoint::send(link::Bytes message, int flags, const doca_comm_channel_addr_t* handle) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_flags(flags));
    CommPeer* peer = peers_.find(handle);
    if (peer == nullptr) return fail_unknown_peer(handle);
    if (message.size() > properties_.message_size()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message has {} bytes; the endpoint's limit is {}", message.size(),
                    properties_.message_size());
    }
    const Status status = peers_.send(*peer, message);
    return end_call(status, status == DOCA_ERROR_AGAIN && events_.send.armed());
}

Status CommEndpoint::receive(void* message, size_t& length, int flags, doca_comm_channel_addr_t*& from) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_flags(flags));
    SOFTDPU_TRY(check_active(DOCA_ERROR_NOT_CONNECTED));
    const Status status = peers_.receive(message, length, from);
    return end_call(status, status == DOCA_ERROR_AGAIN && events_.receive.armed());
}

Status CommEndpoint::take_snapshot(CommPeer& peer) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    return end_call(peers_.take_snapshot(peer));
}

Status CommEndpoint::event_channels(int* for_sending, int* for_receiving) const {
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

Status CommEndpoint::arm(EventChannel EventChannels::* event) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_active(DOCA_ERROR_BAD_STATE));
    (events_.*event).arm();
    peers_.progress();
    return end_call(DOCA_SUCCESS, true);
}

Status CommEndpoint::service_event_channel(int& channel) const {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    channel = events_.service.fd();
    return DOCA_SUCCESS;
}

Status CommEndpoint::take_snapshot() {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    peers_.list(listed_peers_, listed_pending_);
    events_.service.arm();
    return end_call(DOCA_SUCCESS);
}

Status CommEndpoint::listed_peers(doca_comm_channel_addr_t**& peers, uint32_t& count) const {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    peers = listed_peers_.data();
    count = static_cast<uint32_t>(listed_peers_.size());
    return DOCA_SUCCESS;
}

Status CommEndpoint::listed_pending(uint32_t& count) const {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(progress_);
    SOFTDPU_TRY(check_service());
    count = listed_pending_;
    return DOCA_SUCCESS;
}

}  // namespace softdpu::comm_channel
