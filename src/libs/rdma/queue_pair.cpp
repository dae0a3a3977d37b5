// SPDX-License-Identifier: Apache-2.0
// Setting up and tearing down a queue pair. queue_pair_transport.cpp has the data transfer.
#include "libs/rdma/queue_pair.hpp"

#include <cstring>

#include "libs/rdma/soft_hca.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::rdma {
namespace {

constexpr link::NetDescriptor::Kind kConnectionDescriptor{3, "an RDMA connection"};

/// How long a posted task waits for the peer to call doca_rdma_connect.
constexpr std::chrono::seconds kConnectTimeout{30};

}  // namespace

void QueuePair::attach_channel(std::unique_ptr<link::Channel> channel) {
    qp_.channel = std::move(channel);
    qp_.channel->owner = this;
    hca_.watch(*qp_.channel);
}

void QueuePair::set_deadline(std::chrono::milliseconds time) {
    if (qp_.deadline != kNever) return;
    qp_.deadline = link::deadline_after(time);
    hca_.add_deadline(qp_.deadline);
}

link::Bytes QueuePair::begin_export(const link::Token& hca_token) {
    qp_.state = State::kExported;
    qp_.own = link::random_token();
    qp_.route = hca_.route();
    qp_.descriptor =
        link::NetDescriptor::encode(kConnectionDescriptor, link::bytes_of(QpAddress{hca_token, qp_.own}), qp_.route);
    return qp_.descriptor;
}

Status QueuePair::connect(link::Bytes peer_descriptor) {
    if (state() != State::kExported)
        return fail(DOCA_ERROR_BAD_STATE, "the connection is not fresh from doca_rdma_export; each connects once");
    link::NetDescriptor decoded;
    QpAddress remote{};
    SOFTDPU_TRY(decoded.decode(kConnectionDescriptor, peer_descriptor, DOCA_ERROR_CONNECTION_ABORTED));
    if (decoded.payload.size() != sizeof(remote))
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "the descriptor is not from doca_rdma_export");
    std::memcpy(&remote, decoded.payload.data(), sizeof(remote));
    if (remote.connection == qp_.own)
        return fail(DOCA_ERROR_INVALID_VALUE, "the descriptor is this connection's own; it needs the peer's");

    // Both ends compute the same choice of active side. If only one end has a gateway, the other connects to it.
    const bool is_active =
        std::pair(qp_.route.gateway.empty(), qp_.own) > std::pair(decoded.route.gateway.empty(), remote.connection);
    if (is_active || qp_.peer != remote.connection) qp_.channel.reset();
    if (is_active) {
        std::unique_ptr<link::Channel> channel;
        const Status status = link::Channel::connect(SoftHca::service_of(remote.hca), channel, &decoded.route);
        if (status == DOCA_ERROR_NOT_FOUND) {
            log_error(DOCA_ERROR_CONNECTION_ABORTED,
                      "the peer's context has stopped, or is on another machine and neither node runs `softdpu node`");
        }
        if (status != DOCA_SUCCESS) return DOCA_ERROR_CONNECTION_ABORTED;
        attach_channel(std::move(channel));
    }
    qp_.peer = remote.connection;
    qp_.state = State::kConnecting;
    if (is_active) send_handshake(RdmaFrame::kHello);
    if (!is_active && qp_.channel) {
        send_handshake(RdmaFrame::kAccept);
        become_open();
    }
    advance();
    return DOCA_SUCCESS;
}

void QueuePair::handle_hello(std::unique_ptr<link::Channel> channel, const RdmaFrame& hello,
                             const HandshakeInfo& info) {
    const bool expected = state() == State::kConnecting && info.from == qp_.peer;
    if (qp_.channel || (state() != State::kExported && !expected))
        return warn("{} connected to connection {}, which was given another peer's descriptor", channel->peer_name(),
                    id);
    attach_channel(std::move(channel));
    qp_.peer = info.from;
    qp_.peer_process = info.process;
    qp_.peer_permissions = hello.value;
    if (!expected) return;
    send_handshake(RdmaFrame::kAccept);
    become_open();
    advance();
}

Status QueuePair::connect_to_address(const CmAddress& server, doca_data data) {
    std::optional<link::NodeRoute> route;
    std::unique_ptr<link::Channel> channel;
    SOFTDPU_TRY(server.find_route(route));
    const std::string service = service_at(server.port);
    const Status status =
        route ? link::Channel::connect_by(*route, service, channel) : link::Channel::connect(service, channel);
    address = server;
    user_data = data;
    qp_.managed = true;
    qp_.state = State::kConnecting;
    if (status == DOCA_ERROR_NOT_FOUND) {
        log_error(DOCA_ERROR_CONNECTION_ABORTED, "nobody listens on RDMA port {} of the node {}{}", server.port,
                  route ? quote(route->directory + route->gateway) : link::node_name(),
                  route ? "" : "; for another node, see SOFTDPU_RDMA_NODES");
    }
    if (status != DOCA_SUCCESS) {
        enter_error_state(DOCA_ERROR_IO_FAILED);
        return DOCA_SUCCESS;
    }
    attach_channel(std::move(channel));
    send_handshake(RdmaFrame::kRequest);
    set_deadline(std::chrono::milliseconds(hca_.properties().connection_request_timeout));
    return DOCA_SUCCESS;
}

void QueuePair::handle_request(std::unique_ptr<link::Channel> channel, const RdmaFrame& request,
                               const HandshakeInfo& info, uint16_t port) {
    attach_channel(std::move(channel));
    address.port = port;
    qp_.managed = true;
    qp_.peer_permissions = request.value;
    qp_.peer_process = info.process;
    qp_.state = State::kRequested;
    hca_.push_event(SoftHca::CmEvent::kRequest, *this);
}

Status QueuePair::accept() {
    if (state() == State::kError) return fail(DOCA_ERROR_CONNECTION_ABORTED, "the client has gone");
    if (state() != State::kRequested) return fail(DOCA_ERROR_BAD_STATE, "the connection is not waiting to be accepted");
    send_handshake(RdmaFrame::kAccept);
    become_open();
    advance();
    return DOCA_SUCCESS;
}

void QueuePair::become_open() {
    qp_.state = State::kOpen;
    qp_.deadline = kNever;
    if (managed()) hca_.push_event(SoftHca::CmEvent::kEstablished, *this);
}

void QueuePair::post(RdmaWorkRequest& wr) {
    if (state() == State::kError || (state() != State::kOpen && (state() != State::kConnecting || managed()))) {
        const bool lost = state() == State::kError;
        return hca_.finish(wr, fail(lost ? DOCA_ERROR_IO_FAILED : DOCA_ERROR_BAD_STATE, "connection {} is {}", id,
                                    lost ? "broken, by a failed task or the peer's end" : "not connected"));
    }
    if (state() == State::kConnecting) set_deadline(kConnectTimeout);
    qp_.send_queue.push(wr);
    if (qp_.unsent == nullptr) qp_.unsent = &wr;
}

void QueuePair::ring_doorbell() {
    // The acknowledgement of a new request would come behind a parked message.
    if (qp_.parked) return void(advance());
    acknowledge(false);
    progress_sends();
}

link::Deadline QueuePair::check_timeout(link::Deadline now) {
    if (now < qp_.deadline) return qp_.deadline;
    // A retry is in flight and may yet succeed, so look again soon.
    if (state() == State::kOpen && !qp_.paused) return now + std::chrono::milliseconds(1);
    if (state() == State::kOpen) {
        log_error(DOCA_ERROR_IO_FAILED,
                  "{} had no receive task for connection {} in {} retries; see doca_rdma_set_rnr_retry_count",
                  qp_.channel->peer_name(), id, hca_.properties().rnr_retry_count);
    } else if (managed()) {
        log_error(DOCA_ERROR_IO_FAILED,
                  "the server has not accepted connection {} in {} ms; see doca_rdma_set_connection_request_timeout",
                  id, hca_.properties().connection_request_timeout);
    } else {
        log_error(DOCA_ERROR_IO_FAILED, "the peer of connection {} has not called doca_rdma_connect in {} seconds", id,
                  kConnectTimeout.count());
    }
    enter_error_state(DOCA_ERROR_IO_FAILED);
    return kNever;
}

void QueuePair::flush_tasks(Status first) {
    if (qp_.receiving != nullptr) hca_.finish(*std::exchange(qp_.receiving, nullptr), DOCA_ERROR_IO_FAILED);
    hca_.receives.leave(waiter_);
    qp_.parked = false;
    qp_.unsent = nullptr;
    while (!qp_.send_queue.empty()) hca_.finish(qp_.send_queue.pop(), std::exchange(first, DOCA_ERROR_IO_FAILED));
}

void QueuePair::enter_error_state(Status status, bool by_peer) {
    acknowledge(true);
    const bool was_open = std::exchange(qp_.state, State::kError) == State::kOpen;
    qp_.deadline = kNever;
    qp_.channel.reset();
    flush_tasks(status);
    if (managed())
        hca_.push_event(was_open && by_peer ? SoftHca::CmEvent::kDisconnected : SoftHca::CmEvent::kFailed, *this);
}

void QueuePair::handle_peer_close() {
    if (state() == State::kConnecting && managed()) {
        log_error(DOCA_ERROR_CONNECTION_ABORTED, "the server on RDMA port {} refused the connection, or is full",
                  address.port);
    } else if (!qp_.send_queue.empty() || qp_.receiving != nullptr) {
        log_error(DOCA_ERROR_IO_FAILED, "the peer of connection {}, {}, has closed it or ended", id,
                  qp_.channel->peer_name());
    }
    // The program has not called doca_rdma_connect yet. Its first task will report the loss.
    if (state() == State::kExported) return qp_.channel.reset();
    enter_error_state(DOCA_ERROR_IO_FAILED, true);
}

void QueuePair::close() {
    acknowledge(true);
    flush_tasks(DOCA_ERROR_IO_FAILED);
    qp_ = {};
}

}  // namespace softdpu::rdma
