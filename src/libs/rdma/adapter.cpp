// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/adapter.hpp"

#include <algorithm>
#include <cstring>

namespace softdpu::rdma {

void Adapter::watch(link::Channel& channel) {
    channel.leave();
    poller_.add(channel);
}

Status Adapter::find_slot(Connection*& slot) {
    const auto found = std::ranges::find(connections_, Connection::State::kFree, &Connection::state);
    const size_t index = found - connections_.begin();
    if (index >= properties_.max_num_connections) {
        return fail(DOCA_ERROR_FULL, "the context has its {} connections; see doca_rdma_set_max_num_connections",
                    properties_.max_num_connections);
    }
    slot = found != connections_.end() ? &*found : &connections_.emplace_back(*this, static_cast<uint32_t>(index));
    slot->user_data = {};
    slot->address = {};
    return DOCA_SUCCESS;
}

Status Adapter::export_connection(link::Bytes& descriptor, Connection*& made) {
    SOFTDPU_TRY(find_slot(made));
    SOFTDPU_TRY(link::Route::own(route_));
    if (!listeners_.contains(0) || listeners_[0]->lost()) {
        std::unique_ptr<link::Listener> listener;
        token_ = link::random_token();
        SOFTDPU_TRY(link::Listener::listen(service_of(token_), listener));
        poller_.add(*(listeners_[0] = std::move(listener)));
    }
    descriptor = made->begin_export(token_);
    return DOCA_SUCCESS;
}

Status Adapter::dial(const Address& server, doca_data data) {
    if (properties_.on_established == nullptr)
        return fail(DOCA_ERROR_BAD_STATE, "call doca_rdma_set_connection_state_callbacks before doca_ctx_start");
    Connection* slot = nullptr;
    SOFTDPU_TRY(find_slot(slot));
    return slot->dial(server, data);
}

Status Adapter::listen(uint16_t port) {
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

Status Adapter::stop_listening(uint16_t port) {
    if (port == 0 || listeners_.erase(port) == 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the context does not listen on port {}", port);
    callers_.remove_if([port](const Caller& caller) { return caller.port == port; });
    return DOCA_SUCCESS;
}

Status Adapter::disconnect(Connection& connection) {
    if (connection.state() == Connection::State::kFree)
        return fail(DOCA_ERROR_BAD_STATE, "the connection is disconnected already");
    connection.close();
    std::erase_if(events, [&](const Event& event) { return event.connection == &connection; });
    return DOCA_SUCCESS;
}

void Adapter::post(Work& work) {
    if (work.op != Op::kReceive) return work.connection->post(work);
    receives_.push(work);
    if (!std::exchange(any_starved_, false)) return;
    for (Connection& connection : connections_) connection.offer_receive();
}

void Adapter::close() {
    listeners_.clear();
    callers_.clear();
    for (Connection& connection : connections_) connection.close();
    while (!receives_.empty()) finish(receives_.pop(), DOCA_ERROR_IO_FAILED);
    events.clear();
}

bool Adapter::advance() {
    bool worked = false;
    for (size_t n = poller_.refresh(); n > 0; --n) worked |= attend(poller_.next());
    if (next_time_ == link::Deadline::max()) return worked;
    if (const link::Deadline now = RunClock::now(); now >= next_time_) {
        next_time_ = link::Deadline::max();
        for (Connection& connection : connections_) wake_by(connection.check_time(now));
    }
    return worked;
}

bool Adapter::attend(link::Endpoint* endpoint) {
    if (endpoint == nullptr) return false;
    if (endpoint->owner != nullptr) return static_cast<Connection*>(endpoint->owner)->advance();
    for (const auto& [port, listener] : listeners_) {
        if (listener.get() != endpoint) continue;
        std::unique_ptr<link::Channel> channel = listener->accept();
        if (channel == nullptr) return false;
        poller_.add(*callers_.emplace_back(Caller{std::move(channel), port}).channel);
        return true;
    }
    return hear(std::ranges::find_if(callers_, [&](const Caller& caller) { return caller.channel.get() == endpoint; }));
}

bool Adapter::hear(std::list<Caller>::iterator caller) {
    const std::optional<link::Bytes> message = caller->channel->peek();
    if (!message && !caller->channel->has_ended()) return false;
    auto [channel, port] = std::move(*caller);
    callers_.erase(caller);
    if (!message) return true;

    struct {
        Frame frame;
        Greeting greeting;
    } first{};
    if (message->size() == sizeof(first)) std::memcpy(&first, message->data(), sizeof(first));
    channel->pop();
    if (first.frame.kind != (port == 0 ? Frame::kHello : Frame::kRequest)) {
        fail(DOCA_ERROR_CONNECTION_ABORTED, "{} did not begin as an RDMA peer does", channel->peer_name());
    } else if (Connection* slot = nullptr; port != 0) {
        if (find_slot(slot) == DOCA_SUCCESS) slot->take_request(std::move(channel), first.frame, first.greeting, port);
    } else if (const auto found = std::ranges::find(connections_, first.greeting.to, &Connection::token);
               found != connections_.end()) {
        found->take_hello(std::move(channel), first.frame, first.greeting);
    }
    return true;
}

}  // namespace softdpu::rdma
