// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/rdma/address.hpp"
#include "libs/rdma/frame.hpp"
#include "libs/rdma/receive_queue.hpp"
#include "runtime/link/net/socket.hpp"

struct doca_rdma_connection : softdpu::Handle<doca_rdma_connection, softdpu::rdma::QueuePair> {};

namespace softdpu::rdma {

class SoftHca;

/// One end of a reliable connection. It occupies a slot of its HCA, whose lock guards it.
///
/// Work requests complete in order. Messages are pipelined, and complete when the peer acknowledges them. A message
/// that finds no receive is parked: it stays in the channel. If that could hold up an acknowledgement behind it, or the
/// peer counts its retries, it is discarded with an RNR NAK instead, and sent again.
class QueuePair : public doca_rdma_connection {
public:
    enum class State : uint8_t {
        kFree,
        kExported,    ///< Until doca_rdma_connect.
        kConnecting,  ///< Until the peer's kHello or kAccept.
        kRequested,   ///< Until the program accepts the client.
        kOpen,
        kError,  ///< Until the program disconnects.
    };

    QueuePair(SoftHca& hca, uint32_t number) : id(number), hca_(hca) {}

    SoftHca& hca() const { return hca_; }
    State state() const { return qp_.state; }
    /// Whether the connection manager made the connection, in which case the program gets its events.
    bool managed() const { return qp_.managed; }
    const link::Token& token() const { return qp_.own; }

    // Setting up.
    link::Bytes begin_export(const link::Token& hca_token);
    Status connect(link::Bytes peer_descriptor);
    Status connect_to_address(const CmAddress& server, doca_data data);
    void handle_request(std::unique_ptr<link::Channel> channel, const RdmaFrame& request, const HandshakeInfo& info,
                        uint16_t port);
    void handle_hello(std::unique_ptr<link::Channel> channel, const RdmaFrame& hello, const HandshakeInfo& info);
    Status accept();
    /// Flushes the work requests and frees the slot.
    void close();

    /// Queues the request. It begins at the next `ring_doorbell` or `advance`.
    void post(RdmaWorkRequest& wr);
    void ring_doorbell();
    /// Returns whether it did anything.
    bool advance();
    /// This queue pair's turn for a receive has come: takes its parked message, or tells the peer to retry.
    void on_receive_free();
    /// Enters the error state if the deadline has passed. Returns when to check again.
    link::Deadline check_timeout(link::Deadline now);

    const uint32_t id;
    doca_data user_data{};
    CmAddress address;
    /// The requests since the last doorbell, which the HCA counts.
    uint32_t held = 0;

private:
    static constexpr link::Deadline kNever = link::Deadline::max();

    /// The state that is reset when the slot is freed.
    struct QpContext {
        State state = State::kFree;
        bool managed = false;
        link::Token own{};
        link::Token peer{};
        link::NodeRoute route;
        std::vector<uint8_t> descriptor;
        std::unique_ptr<link::Channel> channel;
        uint32_t peer_permissions = 0;
        link::Token peer_process{};
        link::Deadline deadline = kNever;

        IntrusiveQueue<RdmaWorkRequest> send_queue;
        RdmaWorkRequest* unsent = nullptr;  ///< The first in the send queue that is not fully sent.
        uint32_t sent = 0;
        uint32_t acknowledged = 0;
        bool paused = false;
        /// For the head of the send queue, if it must reserve a receive before it writes.
        enum class Reservation : uint8_t { kNone, kSent, kGranted } reservation = Reservation::kNone;

        RdmaWorkRequest* receiving = nullptr;
        uint32_t received = 0;
        uint32_t ack_sent = 0;
        bool parked = false;
        size_t handled = 0;  ///< The bytes of the channel's next message that are in front of the parked frame.
    };

    void attach_channel(std::unique_ptr<link::Channel> channel);
    void become_open();
    void set_deadline(std::chrono::milliseconds time);
    /// Completes the first work request with `status` and flushes the rest. `by_peer` means that the peer disconnected.
    void enter_error_state(Status status, bool by_peer = false);
    void flush_tasks(Status first);
    void handle_peer_close();

    // These return AGAIN if a frame is parked.
    Status handle_message(link::Bytes message);
    /// Takes the frame off the front of `rest`.
    Status handle_frame(link::Bytes& rest);
    Status handle_data(const RdmaFrame& frame, link::Bytes bytes);
    /// Leaves `receiving` null if the frame is to be discarded.
    Status match_receive(const RdmaFrame& frame);
    Status handle_control(const RdmaFrame& frame);
    Status fail_out_of_turn(const RdmaFrame& frame) const;
    bool send(const RdmaFrame& frame, link::Bytes body = {}) const;
    void send_handshake(RdmaFrame::Kind kind);
    void send_control(RdmaFrame::Kind kind, uint64_t length = 0);
    /// Acknowledgements are cumulative, so one that a full channel refuses is dropped, unless it is the `last`.
    void acknowledge(bool last);
    bool reserve_receive(const RdmaWorkRequest& wr);
    bool progress_sends();
    RdmaFrame frame_for(RdmaFrame::Kind kind, const RdmaWorkRequest& wr, uint32_t sequence) const;
    bool send_fragment(RdmaWorkRequest& wr);
    /// The bytes of a send that is worth copying into one message with others.
    std::optional<link::Bytes> packable(const RdmaWorkRequest* wr) const;
    bool send_packed();

    SoftHca& hca_;
    QpContext qp_;
    ReceiveQueue::Waiter waiter_{*this};
};

}  // namespace softdpu::rdma
