// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/rdma/address.hpp"
#include "libs/rdma/frame.hpp"
#include "libs/rdma/work.hpp"
#include "runtime/link/net/socket.hpp"

struct doca_rdma_connection : softdpu::Handle<doca_rdma_connection, softdpu::rdma::Connection> {};

namespace softdpu::rdma {

class Adapter;

/// One end of a reliable connection, in a slot of its adapter, whose lock guards it.
///
/// Tasks end in order. Messages go out without waiting for each other, and end when the peer acknowledges them. One
/// that finds no receive is discarded and sent again, so that it never holds up the acknowledgements behind it.
class Connection : public doca_rdma_connection {
public:
    enum class State : uint8_t {
        kFree,
        kExported,   ///< Until doca_rdma_connect.
        kJoining,    ///< Until the peer's greeting or welcome.
        kRequested,  ///< Until the program accepts the client.
        kOpen,
        kBroken,  ///< Until the program disconnects.
    };

    Connection(Adapter& adapter, uint32_t number) : id(number), adapter_(adapter) {}

    Adapter& adapter() const { return adapter_; }
    State state() const { return wire_.state; }
    /// Whether the connection manager made it, and so the program hears of its events.
    bool managed() const { return wire_.managed; }
    const link::Token& token() const { return wire_.own; }

    // Setting up.
    link::Bytes begin_export(const link::Token& adapter_token);
    Status connect(link::Bytes peer_descriptor);
    Status dial(const Address& server, doca_data data);
    void take_request(std::unique_ptr<link::Channel> channel, const Frame& request, const Greeting& greeting,
                      uint16_t port);
    void take_hello(std::unique_ptr<link::Channel> channel, const Frame& hello, const Greeting& greeting);
    Status accept();
    /// Flushes its tasks and frees the slot.
    void close();

    void post(Work& work);
    /// Returns whether it did anything.
    bool advance();
    /// A receive was posted.
    void offer_receive();
    /// Returns when to call again.
    link::Deadline check_time(link::Deadline now);

    const uint32_t id;
    doca_data user_data{};
    Address address;

private:
    static constexpr link::Deadline kNever = link::Deadline::max();

    /// All that starts afresh with each use of the slot.
    struct Wire {
        State state = State::kFree;
        bool managed = false;
        link::Token own{};
        link::Token peer{};
        link::Route route;
        std::vector<uint8_t> descriptor;
        std::unique_ptr<link::Channel> channel;
        uint32_t peer_permissions = 0;
        link::Token peer_process{};
        link::Deadline deadline = kNever;

        IntrusiveQueue<Work> outbox;
        Work* unsent = nullptr;  ///< The first of the outbox that is not all out.
        uint32_t sent = 0;
        uint32_t acknowledged = 0;
        bool paused = false;
        /// Of the first of the outbox, if it must have a receive before it writes.
        enum class Claim : uint8_t { kNone, kSent, kGranted } claim = Claim::kNone;

        Work* filling = nullptr;
        uint32_t received = 0;
        uint32_t reported = 0;
        bool starved = false;
    };

    void adopt(std::unique_ptr<link::Channel> channel);
    void become_open();
    void set_deadline(std::chrono::milliseconds time);
    /// Ends the first task with `status` and flushes the rest. `by_peer` says that the peer closed it.
    void break_off(Status status, bool by_peer = false);
    void flush_tasks(Status first);
    void lose_peer();

    Status take(link::Bytes message);
    Status take_data(const Frame& frame, link::Bytes bytes);
    Status take_report(const Frame& frame);
    Status fail_out_of_turn(const Frame& frame) const;
    bool send(const Frame& frame, link::Bytes body = {}) const;
    void greet(Frame::Kind kind);
    void report(Frame::Kind kind, uint64_t length = 0);
    /// Acknowledgements add up, so only the `last` one waits in the send queue.
    void acknowledge(bool last);
    bool has_claimed_receive(const Work& work);
    bool send_work();
    bool send_piece(Work& work);

    Adapter& adapter_;
    Wire wire_;
};

}  // namespace softdpu::rdma
