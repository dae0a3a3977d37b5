// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_rdma.h>

#include <deque>
#include <list>
#include <map>

#include "libs/rdma/queue_pair.hpp"

namespace softdpu::rdma {

/// What a program sets while the context is idle.
struct RdmaProperties {
    uint32_t permissions = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE;
    uint32_t send_queue_size = 0;
    uint32_t recv_queue_size = 0;
    uint32_t send_list_length = 1;
    uint32_t receive_list_length = 1;
    uint16_t max_num_connections = 1;
    uint8_t rnr_retry_count = 7;
    uint16_t connection_request_timeout = 30000;  ///< How long a client waits to be accepted, in milliseconds.

    // These tune a network, and are only remembered.
    doca_mtu_size mtu = DOCA_MTU_SIZE_1K_BYTES;
    uint32_t gid_index = 0;
    uint32_t sl = 0;
    uint8_t grh_enabled = 1;

    doca_rdma_connection_request_cb_t on_request = nullptr;
    doca_rdma_connection_established_cb_t on_established = nullptr;
    doca_rdma_connection_failure_cb_t on_failure = nullptr;
    doca_rdma_connection_disconnection_cb_t on_disconnection = nullptr;
};

/// The software HCA of one context: its queue pairs, its connection manager's listeners, and the shared receive queue.
/// It never calls the program. Callers hold the lock of the context's AsyncProgress.
class SoftHca {
public:
    /// An event of the connection manager, queued for the program's callback.
    struct CmEvent {
        enum Kind : uint8_t { kRequest, kEstablished, kFailed, kDisconnected };
        Kind kind;
        QueuePair* connection;
    };

    SoftHca(Context& context, const RdmaProperties& properties, link::Poller& poller)
        : context_(context), properties_(properties), poller_(poller) {}

    static std::string service_of(const link::Token& hca) { return "rdma/" + link::hex(hca); }

    // For the context.
    Status export_connection(const void*& descriptor, size_t& size, doca_rdma_connection*& made);
    Status connect_to_address(const CmAddress& server, doca_data data);
    Status listen(uint16_t port);
    Status stop_listening(uint16_t port);
    Status disconnect(QueuePair& connection);
    /// With `hold`, a send, read or write waits for more, with which it can share a system call or a message.
    void post(RdmaWorkRequest& wr, bool hold);
    /// Begins the requests that are held. Returns whether there were any.
    bool ring_doorbells();
    /// Closes every listener and queue pair. The program's connection handles stay valid.
    void close();

    /// Returns whether it did anything.
    bool advance();
    bool has_reports() const { return !completions.empty() || !events.empty(); }
    /// Whether `advance` has work of which the poller knows nothing.
    bool has_deferred_work() const { return !holding_.empty() || receives.can_serve(); }
    link::Deadline next_deadline() const { return next_deadline_; }

    IntrusiveQueue<RdmaWorkRequest> completions;
    std::deque<CmEvent> events;

    // For queue pairs.
    ReceiveQueue receives;
    Context& context() const { return context_; }
    const RdmaProperties& properties() const { return properties_; }
    const link::NodeRoute& route() const { return route_; }
    std::span<uint8_t> bounce_buffer() { return {bounce_buffer_.get(), kMaxFragment}; }
    void watch(link::Channel& channel);
    void add_deadline(link::Deadline time) { next_deadline_ = std::min(next_deadline_, time); }
    void finish(RdmaWorkRequest& wr, Status status) {
        wr.outcome = status;
        completions.push(wr);
    }
    void push_event(CmEvent::Kind kind, QueuePair& connection) { events.push_back({kind, &connection}); }

private:
    /// An accepted channel whose first frame has yet to come.
    struct IncomingChannel {
        std::unique_ptr<link::Channel> channel;
        /// The port that accepted it; 0 for the listener of exported connections.
        uint16_t port;
    };

    Status find_slot(QueuePair*& slot);
    void check_timeouts();
    bool progress_pollable(link::Pollable* pollable);
    bool handle_first_frame(std::list<IncomingChannel>::iterator incoming);

    Context& context_;
    const RdmaProperties& properties_;
    link::Poller& poller_;
    link::Token token_{};
    link::NodeRoute route_;
    std::map<uint16_t, std::unique_ptr<link::Listener>> listeners_;
    std::list<IncomingChannel> incoming_;
    std::deque<QueuePair> connections_;
    /// The queue pairs that hold requests. It has room for all.
    std::vector<QueuePair*> holding_;
    size_t turns_since_sweep_ = 0;
    link::Deadline next_deadline_ = link::Deadline::max();
    std::unique_ptr<uint8_t[]> bounce_buffer_ = std::make_unique_for_overwrite<uint8_t[]>(kMaxFragment);
};

}  // namespace softdpu::rdma
