// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/soft_hca.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace softdpu::rdma {

void SoftHca::watch(link::Channel& channel) {
    channel.leave();
    poller_.add(channel);
}

Status SoftHca::find_slot(QueuePair*& slot) {
    const auto found = std::ranges::find(connections_, QueuePair::State::kFree, &QueuePair::state);
    const size_t index = found - connections_.begin();
    if (index >= properties_.max_num_connections) {
        return fail(DOCA_ERROR_FULL, "the context has its {} connections; see doca_rdma_set_max_num_connections",
                    properties_.max_num_connections);
    }
    slot = found != connections_.end() ? &*found : &connections_.emplace_back(*this, static_cast<uint32_t>(index));
    holding_.reserve(std::bit_ceil(connections_.size()));
    slot->user_data = {};
    slot->address = {};
    return DOCA_SUCCESS;
}

Status SoftHca::export_connection(const void*& descriptor, size_t& size, doca_rdma_connection*& made) {
    QueuePair* slot = nullptr;
    SOFTDPU_TRY(find_slot(slot));
    SOFTDPU_TRY(link::NodeRoute::own(route_));
    if (!listeners_.contains(0) || listeners_[0]->lost()) {
        std::unique_ptr<link::Listener> listener;
        token_ = link::random_token();
        SOFTDPU_TRY(link::Listener::listen(service_of(token_), listener));
        poller_.add(*(listeners_[0] = std::move(listener)));
    }
    const link::Bytes bytes = slot->begin_export(token_);
    descriptor = bytes.data();
    size = bytes.size();
    made = slot;
    return DOCA_SUCCESS;
}

Status SoftHca::connect_to_address(const CmAddress& server, doca_data data) {
    if (properties_.on_established == nullptr)
        return fail(DOCA_ERROR_BAD_STATE, "call doca_rdma_set_connection_state_callbacks before doca_ctx_start");
    QueuePair* slot = nullptr;
    SOFTDPU_TRY(find_slot(slot));
    return slot->connect_to_address(server, data);
}

Status SoftHca::listen(uint16_t port) {
    if (port == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the port is 0");
    if (properties_.on_request == nullptr)
        return fail(DOCA_ERROR_BAD_STATE,
                    "a server needs the request callback of doca_rdma_set_connection_state_callbacks");
    std::unique_ptr<link::Listener> listener;
    const Status status = link::Listener::listen(service_at(port), listener);
    if (status != DOCA_SUCCESS) return status == DOCA_ERROR_ALREADY_EXIST ? DOCA_ERROR_CONNECTION_ABORTED : status;
    poller_.add(*(listeners_[port] = std::move(listener)));
    return DOCA_SUCCESS;
}

Status SoftHca::stop_listening(uint16_t port) {
    if (port == 0 || listeners_.erase(port) == 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the context does not listen on port {}", port);
    incoming_.remove_if([port](const IncomingChannel& incoming) { return incoming.port == port; });
    return DOCA_SUCCESS;
}

Status SoftHca::disconnect(QueuePair& connection) {
    if (connection.state() == QueuePair::State::kFree)
        return fail(DOCA_ERROR_BAD_STATE, "the connection is disconnected already");
    ring_doorbells();
    connection.close();
    std::erase_if(events, [&](const CmEvent& event) { return event.connection == &connection; });
    return DOCA_SUCCESS;
}

void SoftHca::post(RdmaWorkRequest& wr, bool hold) {
    // A longer request gains too little from company.
    constexpr size_t kMaxHeldLength = 64 << 10;
    if (wr.op == WrOpcode::kReceive) return receives.post(wr);
    QueuePair& connection = *wr.connection;
    const bool batches = wr.op <= WrOpcode::kRead && wr.op != WrOpcode::kWriteImm && wr.length <= kMaxHeldLength;
    connection.post(wr);
    if (connection.held++ == 0) holding_.push_back(&connection);
    if (!hold || !batches || connection.held == link::kMaxSegments) ring_doorbells();
}

bool SoftHca::ring_doorbells() {
    if (holding_.empty()) return false;
    for (QueuePair* connection : holding_) {
        connection->held = 0;
        connection->ring_doorbell();
    }
    holding_.clear();
    return true;
}

void SoftHca::close() {
    listeners_.clear();
    incoming_.clear();
    for (QueuePair& connection : connections_) connection.close();
    while (RdmaWorkRequest* receive = receives.take_any()) finish(*receive, DOCA_ERROR_IO_FAILED);
    events.clear();
}

bool SoftHca::advance() {
    bool worked = ring_doorbells();
    const size_t active = poller_.refresh();
    const bool serves_line = receives.can_serve();
    for (; receives.can_serve(); ++turns_since_sweep_) receives.next_in_line().on_receive_free();
    // While queue pairs stand in line, most have nothing else to report, so they share the cost of asking them all.
    if (!serves_line || turns_since_sweep_ >= active) {
        turns_since_sweep_ = 0;
        for (size_t n = active; n > 0; --n) worked |= progress_pollable(poller_.next());
    }
    if (next_deadline_ != link::Deadline::max()) check_timeouts();
    return worked || serves_line || receives.can_serve();
}

void SoftHca::check_timeouts() {
    const link::Deadline now = RunClock::now();
    if (now < next_deadline_) return;
    next_deadline_ = receives.check_timeout(now);
    for (QueuePair& connection : connections_) add_deadline(connection.check_timeout(now));
}

bool SoftHca::progress_pollable(link::Pollable* pollable) {
    if (pollable == nullptr) return false;
    if (pollable->owner != nullptr) return static_cast<QueuePair*>(pollable->owner)->advance();
    for (const auto& [port, listener] : listeners_) {
        if (listener.get() != pollable) continue;
        std::unique_ptr<link::Channel> channel = listener->accept();
        if (channel == nullptr) return false;
        poller_.add(*incoming_.emplace_back(IncomingChannel{std::move(channel), port}).channel);
        return true;
    }
    return handle_first_frame(std::ranges::find_if(
        incoming_, [&](const IncomingChannel& incoming) { return incoming.channel.get() == pollable; }));
}

bool SoftHca::handle_first_frame(std::list<IncomingChannel>::iterator incoming) {
    const std::optional<link::Bytes> message = incoming->channel->peek();
    if (!message && !incoming->channel->has_ended()) return false;
    auto [channel, port] = std::move(*incoming);
    incoming_.erase(incoming);
    if (!message) return true;

    struct {
        RdmaFrame frame;
        HandshakeInfo info;
    } first{};
    if (message->size() == sizeof(first)) std::memcpy(&first, message->data(), sizeof(first));
    channel->pop();
    if (first.frame.kind != (port == 0 ? RdmaFrame::kHello : RdmaFrame::kRequest)) {
        log_error(DOCA_ERROR_CONNECTION_ABORTED, "{} did not begin as an RDMA peer does", channel->peer_name());
    } else if (QueuePair* slot = nullptr; port != 0) {
        if (find_slot(slot) == DOCA_SUCCESS) slot->handle_request(std::move(channel), first.frame, first.info, port);
    } else if (const auto found = std::ranges::find(connections_, first.info.to, &QueuePair::token);
               found != connections_.end()) {
        found->handle_hello(std::move(channel), first.frame, first.info);
    }
    return true;
}

}  // namespace softdpu::rdma
