// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comm_channel.h>

#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/base/api.hpp"
#include "runtime/link/channel/channel.hpp"

namespace softdpu::comm_channel {
class Endpoint;
struct Peer;
}  // namespace softdpu::comm_channel

struct doca_comm_channel_addr_t : softdpu::Handle<doca_comm_channel_addr_t, softdpu::comm_channel::Peer> {};

namespace softdpu::comm_channel {

struct Peer : doca_comm_channel_addr_t {
    enum class State : uint8_t {
        kConnecting,
        kPending,  ///< On a service: waits for the program's next receive.
        kConnected,
        kGone,  ///< Its last messages can still be received.
    };
    struct Counters {
        uint64_t sent_messages = 0;
        uint64_t sent_bytes = 0;
        uint64_t received_messages = 0;
        uint64_t received_bytes = 0;
        uint64_t in_flight = 0;
    };

    explicit Peer(Endpoint& owner) : endpoint(owner) {}

    Endpoint& endpoint;
    std::unique_ptr<link::Channel> channel;  ///< Null once it has ended and has been read to the end.
    State state = State::kConnecting;
    bool admitted = false;
    bool known = false;  ///< The program has its handle.
    bool ready = false;  ///< It has a message or its end to report.
    size_t queued = 0;   ///< In its channel, when that was last looked at.
    Counters counters;
    Counters snapshot;
    uint64_t user_data = 0;
};

/// An endpoint's peers, and the protocol with them. Not thread-safe.
class Connections {
public:
    Connections(Endpoint& owner, link::Poller& poller) : owner_(owner), poller_(poller) {}

    bool is_service() const { return listener_ != nullptr; }
    bool is_active() const { return is_service() || !peers_.empty(); }

    Status listen(const std::string& name, size_t max_clients);
    Status connect(const std::string& name, doca_comm_channel_addr_t*& peer);
    void set_queue_size(size_t messages) { queue_size_ = messages; }
    /// Null unless `handle`, which may be stale, is one of this endpoint's.
    Peer* find(const doca_comm_channel_addr_t* handle) const;
    /// Says goodbye to `only`, or to all, and frees them.
    void disconnect(Peer* only);
    /// For `exit`: waits for what is on its way to other machines, and sends no more.
    void finish();

    /// Accepts, sends what is queued, and notes what has arrived or ended.
    void progress();
    Status send(Peer& peer, link::Bytes message);
    Status receive(void* message, size_t& length, doca_comm_channel_addr_t*& from);
    Status take_snapshot(Peer& peer);
    /// Hands the connected peers to the program, and forgets that they have changed.
    void list(std::vector<doca_comm_channel_addr_t*>& connected, uint32_t& pending);

    bool can_send() const;
    bool can_receive() const { return next_ready_ < ready_.size() || pending_ > 0; }
    bool have_changed() const { return changed_; }

private:
    Peer& add(std::unique_ptr<link::Channel> channel);
    void remove(Peer& peer);
    void set_state(Peer& peer, Peer::State state);
    void attend(Peer& peer);
    bool knock(Peer& peer);
    void admit();
    void push(Peer& peer);
    void read(Peer& peer);
    void end(Peer& peer, bool report);
    void mark_ready(Peer& peer);
    void count_queued(Peer& peer);

    Endpoint& owner_;
    link::Poller& poller_;
    std::unique_ptr<link::Listener> listener_;
    std::unordered_map<const doca_comm_channel_addr_t*, std::unique_ptr<Peer>> peers_;
    /// One round: each of these gets a turn before any gets a second.
    std::vector<Peer*> ready_;
    size_t next_ready_ = 0;
    size_t queued_ = 0;
    size_t queue_size_ = 0;
    size_t max_clients_ = 0;
    uint32_t pending_ = 0;
    uint32_t connected_ = 0;
    bool changed_ = false;
    FailOnce queue_full_;
    FailOnce service_full_;
};

}  // namespace softdpu::comm_channel
