// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <list>
#include <map>

#include "libs/rdma/connection.hpp"
#include "libs/rdma/properties.hpp"

namespace softdpu::rdma {

/// What the card does for one context: its connections, its listeners and the receives that they share. It never calls
/// the program. Every use holds the lock of the context's AsyncProgress.
class Adapter {
public:
    struct Event {
        enum Kind : uint8_t { kRequest, kEstablished, kFailed, kDisconnected };
        Kind kind;
        Connection* connection;
    };

    Adapter(Context& context, const Properties& properties, link::Poller& poller)
        : context_(context), properties_(properties), poller_(poller) {}

    static std::string service_of(const link::Token& adapter) { return "rdma/" + link::hex(adapter); }

    // For the context.
    Status export_connection(link::Bytes& descriptor, Connection*& made);
    Status dial(const Address& server, doca_data data);
    Status listen(uint16_t port);
    Status stop_listening(uint16_t port);
    Status disconnect(Connection& connection);
    void post(Work& work);
    /// Closes everything. The handles of connections stay in memory.
    void close();

    /// Returns whether it did anything.
    bool advance();
    bool has_news() const { return !finished.empty() || !events.empty(); }
    link::Deadline next_deadline() const { return next_time_; }

    IntrusiveQueue<Work> finished;
    std::deque<Event> events;

    // For connections.
    Context& context() const { return context_; }
    const Properties& properties() const { return properties_; }
    const link::Route& route() const { return route_; }
    std::span<uint8_t> stage() { return {stage_.get(), kMaxPiece}; }
    void watch(link::Channel& channel);
    void wake_by(link::Deadline time) { next_time_ = std::min(next_time_, time); }
    Work* take_receive() { return receives_.empty() ? nullptr : &receives_.pop(); }
    void note_starved() { any_starved_ = true; }
    void finish(Work& work, Status status) {
        work.outcome = status;
        finished.push(work);
    }
    void tell(Event::Kind kind, Connection& connection) { events.push_back({kind, &connection}); }

private:
    /// A channel that has yet to say what it wants.
    struct Caller {
        std::unique_ptr<link::Channel> channel;
        /// At which it came in; 0 for the listener of exported connections.
        uint16_t port;
    };

    Status find_slot(Connection*& slot);
    bool attend(link::Endpoint* endpoint);
    bool hear(std::list<Caller>::iterator caller);

    Context& context_;
    const Properties& properties_;
    link::Poller& poller_;
    link::Token token_{};
    link::Route route_;
    std::map<uint16_t, std::unique_ptr<link::Listener>> listeners_;
    std::list<Caller> callers_;
    std::deque<Connection> connections_;
    IntrusiveQueue<Work> receives_;
    bool any_starved_ = false;
    link::Deadline next_time_ = link::Deadline::max();
    std::unique_ptr<uint8_t[]> stage_ = std::make_unique_for_overwrite<uint8_t[]>(kMaxPiece);
};

}  // namespace softdpu::rdma
