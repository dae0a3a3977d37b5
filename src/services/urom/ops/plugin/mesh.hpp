// SPDX-License-Identifier: Apache-2.0
// One rank's view of the others: messages to them, and whether they are still there.
//
// A rank may wait for another's host for any time, but not for its worker. So whoever waits calls `expect`, a worker
// that is expected and silent is pinged, and one that stays silent is lost. Nothing is sent while nothing is expected.
#pragma once

#include "services/urom/ops/plugin/fabric.hpp"
#include "services/urom/ops/plugin/routine.hpp"

namespace softdpu::urom::ops {

class Mesh {
public:
    static constexpr int kTickMilliseconds = 100;

    /// Throws unless the workers can reach each other.
    Mesh(Fabric& fabric, const Join& join, std::vector<std::shared_ptr<Endpoint>> endpoints);

    uint32_t rank() const { return join_.rank; }
    uint32_t size() const { return join_.size; }
    bool is_for_me(const Header& header) const;
    /// The operations that every rank's daemon allows.
    uint32_t exposed() const { return exposed_; }
    bool shares_memory_with(uint32_t rank) const;
    Arena& arena() { return fabric_.arena(); }
    uint64_t bytes_sent() const { return bytes_sent_; }

    /// Each message carries it, so that ranks notice when their collectives differ.
    Position position;
    const Position& position_of(uint32_t rank) const { return peers_[rank].position; }
    [[noreturn]] void disagree(uint32_t other) const;

    /// Throws if the rank has gone. Call it each time that something from there is found missing.
    void expect(uint32_t rank);
    /// For a message that the receiver needs. Failures come from here or from `progress`.
    void send(uint32_t to, const Header& header, Slot slot = {}, size_t size = 0);
    bool has_sent(Topic topic) const;
    /// For a message whose loss does not matter here.
    void tell(uint32_t to, Topic topic);
    Flight fetch(Message message, Slot slot) { return fabric_.fetch(std::move(message), std::move(slot)); }
    /// The flight must outlast the wait.
    Until<bool> fetched(const Flight& flight) {
        return until([&] { return has_fetched(flight); });
    }
    bool has_fetched(const Flight& flight);

    /// Notes a message's sender, and deals with the topics from kPing on.
    void hear(const Message& message);
    void progress();
    /// Whether `progress` must be called again within a tick.
    bool watches() const { return watches_; }

    /// Tells one rank, or all, that the group has failed.
    void abort(uint32_t to, Status status, std::string_view why);
    void abort_all(Status status, std::string_view why);
    /// Begins to leave. `has_left` once the others have all that this rank sent.
    void say_goodbye();
    bool has_left();
    /// Answers a message for a rank that this worker does not have.
    static void turn_away(Fabric& fabric, const Header& header);

private:
    struct Peer {
        std::shared_ptr<Endpoint> endpoint;
        Position position;
        bool met = false;  ///< A message has gone either way.
        bool has_spoken = false;
        bool left = false;
        bool timed_out = false;
        bool owes_answer = false;  ///< To a goodbye.
        // Since the last tick:
        bool expected = false;
        bool heard = false;
        uint32_t silent_ticks = 0;

        ucs_status_t status() const { return timed_out ? UCS_ERR_TIMED_OUT : endpoint->status; }
    };

    Flight post(uint32_t to, Header header, Slot slot = {}, size_t size = 0);
    [[noreturn]] void lose(uint32_t rank, ucs_status_t why) const;
    void tick();

    Fabric& fabric_;
    Join join_;
    std::vector<Peer> peers_;
    std::vector<Flight> sending_;
    uint32_t exposed_ = ~0U;
    uint64_t bytes_sent_ = 0;
    bool watches_ = false;
    int64_t next_tick_ = 0;
};

}  // namespace softdpu::urom::ops
