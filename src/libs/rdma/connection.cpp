// SPDX-License-Identifier: Apache-2.0
// Setting a connection up, and ending it. traffic.cpp has what happens in between.
#include "libs/rdma/connection.hpp"

#include <cstring>

#include "libs/rdma/adapter.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::rdma {
namespace {

constexpr link::NetDescriptor::Kind kConnectionDescriptor{3, "an RDMA connection"};

/// For the peer to connect too, once a task waits for it.
constexpr std::chrono::seconds kJoinTimeout{30};

}  // namespace

void Connection::adopt(std::unique_ptr<link::Channel> channel) {
    wire_.channel = std::move(channel);
    wire_.channel->owner = this;
    adapter_.watch(*wire_.channel);
}

void Connection::set_deadline(std::chrono::milliseconds time) {
    if (wire_.deadline != kNever) return;
    wire_.deadline = link::in(time);
    adapter_.wake_by(wire_.deadline);
}

link::Bytes Connection::begin_export(const link::Token& adapter_token) {
    wire_.state = State::kExported;
    wire_.own = link::random_token();
    wire_.route = adapter_.route();
    wire_.descriptor =
        link::NetDescriptor::encode(kConnectionDescriptor, link::bytes_of(Card{adapter_token, wire_.own}), wire_.route);
    return wire_.descriptor;
}

Status Connection::connect(link::Bytes peer_descriptor) {
    if (state() != State::kExported)
        return fail(DOCA_ERROR_BAD_STATE, "the connection is not fresh from doca_rdma_export; each connects once");
    link::NetDescriptor decoded;
    Card card{};
    SOFTDPU_TRY(decoded.decode(kConnectionDescriptor, peer_descriptor, DOCA_ERROR_CONNECTION_ABORTED));
    if (decoded.payload.size() != sizeof(card))
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "the descriptor is not from doca_rdma_export");
    std::memcpy(&card, decoded.payload.data(), sizeof(card));
    if (card.connection == wire_.own)
        return fail(DOCA_ERROR_INVALID_VALUE, "the descriptor is this connection's own; it needs the peer's");

    // Both ends come to the same answer. If only one can be reached from another machine, the other calls it.
    const bool dials =
        std::pair(wire_.route.gateway.empty(), wire_.own) > std::pair(decoded.route.gateway.empty(), card.connection);
    if (dials || wire_.peer != card.connection) wire_.channel.reset();
    if (dials) {
        std::unique_ptr<link::Channel> channel;
        const Status status = link::Channel::connect(Adapter::service_of(card.adapter), channel, &decoded.route);
        if (status == DOCA_ERROR_NOT_FOUND) {
            fail(DOCA_ERROR_CONNECTION_ABORTED,
                 "the peer's context has stopped, or is on another machine and neither node runs `softdpu node`");
        }
        if (status != DOCA_SUCCESS) return DOCA_ERROR_CONNECTION_ABORTED;
        adopt(std::move(channel));
    }
    wire_.peer = card.connection;
    wire_.state = State::kJoining;
    if (dials) greet(Frame::kHello);
    if (!dials && wire_.channel) {
        greet(Frame::kWelcome);
        become_open();
    }
    advance();
    return DOCA_SUCCESS;
}

void Connection::take_hello(std::unique_ptr<link::Channel> channel, const Frame& hello, const Greeting& greeting) {
    const bool expected = state() == State::kJoining && greeting.from == wire_.peer;
    if (wire_.channel || (state() != State::kExported && !expected))
        return warn("{} connected to connection {}, which was given another peer's descriptor", channel->peer_name(),
                    id);
    adopt(std::move(channel));
    wire_.peer = greeting.from;
    wire_.peer_process = greeting.process;
    wire_.peer_permissions = hello.value;
    if (!expected) return;
    greet(Frame::kWelcome);
    become_open();
    advance();
}

Status Connection::dial(const Address& server, doca_data data) {
    std::optional<link::Route> route;
    std::unique_ptr<link::Channel> channel;
    SOFTDPU_TRY(server.find_route(route));
    const std::string service = service_at(server.port);
    const Status status =
        route ? link::Channel::connect_by(*route, service, channel) : link::Channel::connect(service, channel);
    address = server;
    user_data = data;
    wire_.managed = true;
    wire_.state = State::kJoining;
    if (status == DOCA_ERROR_NOT_FOUND) {
        fail(DOCA_ERROR_CONNECTION_ABORTED, "nobody listens on RDMA port {} of the node {}{}", server.port,
             route ? quote(route->directory + route->gateway) : link::node_name(),
             route ? "" : "; for another node, see SOFTDPU_RDMA_NODES");
    }
    if (status != DOCA_SUCCESS) {
        break_off(DOCA_ERROR_IO_FAILED);
        return DOCA_SUCCESS;
    }
    adopt(std::move(channel));
    greet(Frame::kRequest);
    set_deadline(std::chrono::milliseconds(adapter_.properties().connection_request_timeout));
    return DOCA_SUCCESS;
}

void Connection::take_request(std::unique_ptr<link::Channel> channel, const Frame& request, const Greeting& greeting,
                              uint16_t port) {
    adopt(std::move(channel));
    address.port = port;
    wire_.managed = true;
    wire_.peer_permissions = request.value;
    wire_.peer_process = greeting.process;
    wire_.state = State::kRequested;
    adapter_.tell(Adapter::Event::kRequest, *this);
}

Status Connection::accept() {
    if (state() == State::kBroken) return fail(DOCA_ERROR_CONNECTION_ABORTED, "the client has gone");
    if (state() != State::kRequested) return fail(DOCA_ERROR_BAD_STATE, "the connection is not waiting to be accepted");
    greet(Frame::kWelcome);
    become_open();
    advance();
    return DOCA_SUCCESS;
}

void Connection::become_open() {
    wire_.state = State::kOpen;
    wire_.deadline = kNever;
    if (managed()) adapter_.tell(Adapter::Event::kEstablished, *this);
}

void Connection::post(Work& work) {
    if (state() == State::kBroken || (state() != State::kOpen && (state() != State::kJoining || managed()))) {
        const bool lost = state() == State::kBroken;
        return adapter_.finish(work, fail(lost ? DOCA_ERROR_IO_FAILED : DOCA_ERROR_BAD_STATE, "connection {} is {}", id,
                                          lost ? "broken, by a failed task or the peer's end" : "not connected"));
    }
    if (state() == State::kJoining) set_deadline(kJoinTimeout);
    wire_.outbox.push(work);
    if (wire_.unsent == nullptr) wire_.unsent = &work;
    if (state() == State::kOpen) acknowledge(false);
    send_work();
}

link::Deadline Connection::check_time(link::Deadline now) {
    // While a message is on its way again, it may yet arrive.
    if (now < wire_.deadline) return wire_.deadline;
    if (state() == State::kOpen && !wire_.paused) return now + std::chrono::milliseconds(1);
    if (state() == State::kOpen) {
        fail(DOCA_ERROR_IO_FAILED,
             "{} had no receive task for connection {} in {} retries; see doca_rdma_set_rnr_retry_count",
             wire_.channel->peer_name(), id, adapter_.properties().rnr_retry_count);
    } else if (managed()) {
        fail(DOCA_ERROR_IO_FAILED,
             "the server has not accepted connection {} in {} ms; see doca_rdma_set_connection_request_timeout", id,
             adapter_.properties().connection_request_timeout);
    } else {
        fail(DOCA_ERROR_IO_FAILED, "the peer of connection {} has not called doca_rdma_connect in {} seconds", id,
             kJoinTimeout.count());
    }
    break_off(DOCA_ERROR_IO_FAILED);
    return kNever;
}

void Connection::flush_tasks(Status first) {
    if (wire_.filling != nullptr) adapter_.finish(*std::exchange(wire_.filling, nullptr), DOCA_ERROR_IO_FAILED);
    wire_.unsent = nullptr;
    while (!wire_.outbox.empty()) adapter_.finish(wire_.outbox.pop(), std::exchange(first, DOCA_ERROR_IO_FAILED));
}

void Connection::break_off(Status status, bool by_peer) {
    acknowledge(true);
    const bool was_open = std::exchange(wire_.state, State::kBroken) == State::kOpen;
    wire_.deadline = kNever;
    wire_.channel.reset();
    flush_tasks(status);
    if (managed()) adapter_.tell(was_open && by_peer ? Adapter::Event::kDisconnected : Adapter::Event::kFailed, *this);
}

void Connection::lose_peer() {
    if (state() == State::kJoining && managed()) {
        fail(DOCA_ERROR_CONNECTION_ABORTED, "the server on RDMA port {} refused the connection, or is full",
             address.port);
    } else if (!wire_.outbox.empty() || wire_.filling != nullptr) {
        fail(DOCA_ERROR_IO_FAILED, "the peer of connection {}, {}, has closed it or ended", id,
             wire_.channel->peer_name());
    }
    // The program has yet to call doca_rdma_connect, and learns of it from its first task.
    if (state() == State::kExported) return wire_.channel.reset();
    break_off(DOCA_ERROR_IO_FAILED, true);
}

void Connection::close() {
    acknowledge(true);
    flush_tasks(DOCA_ERROR_IO_FAILED);
    wire_ = {};
}

}  // namespace softdpu::rdma
