// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comm_channel.h>

#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/base/api.hpp"
#include "runtime/link/channel/channel.hpp"

namespace softdpu::comm_channel {
class CommEndpoint;
struct CommPeer;
}  // namespace softdpu::comm_channel

struct doca_comm_channel_addr_t : softdpu::Handle<doca_comm_channel_addr_t, softdpu::comm_channel::CommPeer> {};

namespace softdpu::comm_channel {

/// The other end of one connection.
struct CommPeer : doca_comm_channel_addr_t, QueueLinks<CommPeer> {
    enum class State : uint8_t {
        kConnecting,
        kPending,  ///< On a service: accepted at the program's next receive.
        kConnected,
        kGone,  ///< Its last messages can still be received.
    };
    struct PeerCounters {
        uint64_t sent_messages = 0;
        uint64_t sent_bytes = 0;
        uint64_t received_messages = 0;
        uint64_t received_bytes = 0;
        uint64_t in_flight = 0;
    };

    explicit CommPeer(CommEndpoint& owner) : endpoint(owner) {}

    CommEndpoint& endpoint;
    std::unique_ptr<link::Channel> channel;  ///< Null once it has ended and has been read to the end.
    State state = State::kConnecting;
    bool accepted = false;
    bool exposed = false;  ///< The program has been given the handle.
    bool ready = false;    ///< In the ready list, with a message or a disconnection to report.
    size_t queued = 0;     ///< Messages in the channel's send queue, at the last count.
    PeerCounters counters;
    PeerCounters snapshot;
    uint64_t user_data = 0;
};

/// An endpoint's peers, and the protocol with them. Not thread-safe.
class PeerTable {
public:
    PeerTable(CommEndpoint& owner, link::Poller& poller) : owner_(owner), poller_(poller) {}

    bool is_service() const { return listener_ != nullptr; }
    bool is_active() const { return is_service() || !peers_.empty(); }

    Status listen(const std::string& name, size_t max_clients);
    /// Connects to the first of the names on which somebody listens.
    Status connect(const std::vector<std::string>& names, doca_comm_channel_addr_t*& peer);
    void set_queue_size(size_t messages) { queue_size_ = messages; }
    /// Null unless `handle`, which may be stale, is one of this endpoint's.
    CommPeer* find(const doca_comm_channel_addr_t* handle) const;
    /// Disconnects and frees `only`, or all the peers if it is null.
    void disconnect(CommPeer* only);
    /// Called at exit. Waits for the data on its way to other machines, and sends no more.
    void finish();

    /// Accepts, sends what is queued, and notes what has arrived or ended.
    void progress();
    Status send(CommPeer& peer, link::Bytes message);
    Status receive(void* message, size_t& length, doca_comm_channel_addr_t*& from);
    Status take_snapshot(CommPeer& peer);
    /// Lists the connected peers for the program, and resets `have_changed`.
    void list(std::vector<doca_comm_channel_addr_t*>& connected, uint32_t& pending);

    bool can_send() const;
    bool can_receive() const { return next_ready_ < ready_.size() || pending_ > 0; }
    bool have_changed() const { return changed_; }

private:
    CommPeer& add(std::unique_ptr<link::Channel> channel);
    void remove(CommPeer& peer);
    void set_state(CommPeer& peer, CommPeer::State state);
    void progress_peer(CommPeer& peer);
    bool queue_request(CommPeer& peer);
    void accept_pending();
    void flush_peer(CommPeer& peer);
    void handle_control(CommPeer& peer);
    void end(CommPeer& peer, bool report);
    void mark_ready(CommPeer& peer);
    void count_queued(CommPeer& peer);

    CommEndpoint& owner_;
    link::Poller& poller_;
    std::unique_ptr<link::Listener> listener_;
    std::unordered_map<const doca_comm_channel_addr_t*, std::unique_ptr<CommPeer>> peers_;
    /// The peers with something to receive, served round robin.
    std::vector<CommPeer*> ready_;
    size_t next_ready_ = 0;
    size_t queued_ = 0;
    size_t queue_size_ = 0;
    size_t max_clients_ = 0;
    IntrusiveQueue<CommPeer> pending_peers_;
    uint32_t pending_ = 0;
    uint32_t connected_ = 0;
    bool changed_ = false;
    FailOnce queue_full_;
    FailOnce service_full_;
};

}  // namespace softdpu::comm_channel
