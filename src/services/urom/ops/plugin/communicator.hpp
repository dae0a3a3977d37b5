// SPDX-License-Identifier: Apache-2.0
// One rank's messaging to the other ranks of its group, with failure detection.
//
// A rank may wait without limit for another rank's host, but not for its worker. Code that waits calls `expect`. An
// expected worker that is silent gets a ping, and is declared lost if it stays silent. An idle group sends nothing.
#pragma once

#include "services/urom/ops/plugin/am_transport.hpp"
#include "services/urom/ops/plugin/coroutine.hpp"

namespace softdpu::urom::ops {

/// A rank's place in its first group or in a subgroup.
struct Membership {
    JoinArguments join;
    uint64_t subgroup = 0;
    std::vector<uint32_t> members;  ///< The ranks as the first group numbers them.
};

class Communicator {
public:
    static constexpr int kTickMilliseconds = 100;

    /// `endpoints` has those of the first group. Throws unless the workers can reach each other.
    Communicator(AmTransport& transport, const Membership& membership,
                 std::span<const std::shared_ptr<AmEndpoint>> endpoints);

    uint32_t rank() const { return join_.rank; }
    uint32_t size() const { return join_.size; }
    uint64_t subgroup() const { return subgroup_; }
    /// Whether a message for this group names the same two ranks in both numberings.
    bool accepts(const AmHeader& header) const;
    /// The operations that every rank's daemon allows.
    uint32_t exposed() const { return exposed_; }
    bool shares_memory_with(uint32_t rank) const;
    AmTransport& transport() { return transport_; }
    SlotArena& arena() { return transport_.arena(); }
    uint64_t bytes_sent() const { return bytes_sent_; }

    /// Sent with each message, so that ranks detect mismatched collectives.
    CollectiveSeq sequence;
    const CollectiveSeq& sequence_of(uint32_t rank) const { return peers_[rank].sequence; }
    [[noreturn]] void fail_mismatch(uint32_t other) const;

    /// Throws if the rank has gone. Call it each time that a poll for the rank's message finds nothing.
    void expect(uint32_t rank);
    /// Sends a message that the receiver needs. A failure is thrown here or from `progress`.
    void send(uint32_t to, const AmHeader& header, Slot slot = {}, size_t size = 0);
    bool has_sent(AmType type) const;
    /// Sends a message without data, and ignores a failure.
    void send_control(uint32_t to, AmType type);
    TransferRef fetch(AmMessage message, Slot slot) { return transport_.fetch(std::move(message), std::move(slot)); }
    /// `transfer` must outlive the wait.
    Until<bool> fetched(const TransferRef& transfer) {
        return until([&] { return has_fetched(transfer); });
    }
    bool has_fetched(const TransferRef& transfer);

    /// Records that the sender is alive, and handles the control messages (kPing and later types).
    void on_message(const AmMessage& message);
    void progress();
    /// Whether `progress` must be called again within a tick.
    bool needs_tick() const { return needs_tick_; }

    /// Tells a rank that the group has failed.
    void abort(uint32_t to, Status status, std::string_view why);
    /// Starts to leave the group. `has_left` is true once the others have received all of this rank's messages.
    void begin_leave();
    bool has_left();
    /// Answers a message for a rank that this worker does not have, or does not have yet.
    static void answer_for_absent(AmTransport& transport, const AmHeader& header, AmType answer);

private:
    struct PeerRank {
        std::shared_ptr<AmEndpoint> endpoint;
        uint32_t member = 0;
        CollectiveSeq sequence;
        bool contacted = false;  ///< A message has been sent to or received from the peer.
        bool ever_received = false;
        bool left = false;
        bool timed_out = false;
        bool leave_ack_pending = false;
        // Since the last tick:
        bool expected = false;
        bool received = false;
        uint32_t silent_ticks = 0;

        ucs_status_t status() const { return timed_out ? UCS_ERR_TIMED_OUT : endpoint->status; }
    };

    TransferRef post(uint32_t to, AmHeader header, Slot slot = {}, size_t size = 0);
    [[noreturn]] void fail_peer(uint32_t rank, ucs_status_t why) const;
    void tick();

    AmTransport& transport_;
    JoinArguments join_;
    uint64_t subgroup_;
    std::vector<PeerRank> peers_;
    std::vector<TransferRef> sending_;
    uint32_t exposed_ = ~0U;
    uint64_t bytes_sent_ = 0;
    bool needs_tick_ = false;
    int64_t next_tick_ = 0;
};

}  // namespace softdpu::urom::ops
