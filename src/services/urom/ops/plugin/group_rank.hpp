// SPDX-License-Identifier: Apache-2.0
// The worker's side of a rank. It orders the rank's operations, and fails them when the group fails.
#pragma once

#include <functional>

#include "services/urom/ops/plugin/exchange.hpp"
#include "services/urom/ops/plugin/one_sided.hpp"

namespace softdpu::urom::ops {

class GroupRank {
public:
    /// Answers the command that had `context`.
    using ReplyFunction = std::function<void(uint64_t context, Status status, link::Bytes body)>;

    GroupRank(Communicator comm, GroupBuffers buffers, ReplyFunction reply);

    /// Throws an Error to reject this operation alone. An Error in later processing fails the whole group.
    void submit(uint64_t context, const OpCommand& operation);
    softdpu_urom_counters counters() const;
    /// Replies once the other ranks have received all of this rank's messages.
    void leave(uint64_t context);
    void host_gone();
    void worker_stopping();
    bool has_left() const { return has_left_; }

    bool accepts(const AmHeader& header) const { return comm_.accepts(header); }
    void deliver(AmMessage message);
    /// Whether anything happened.
    bool progress();
    /// Whether `progress` is due within Communicator::kTickMilliseconds.
    bool needs_tick() const { return !failure_ && comm_.needs_tick(); }

private:
    /// The state that is destroyed when the group fails.
    struct Engines {
        Engines(Communicator& comm, GroupBuffers& buffers) : exchange(comm, buffers), rma(comm, buffers) {}

        SegmentExchange exchange;
        RmaEngine rma;
        std::deque<PendingOp*> collectives;
        std::optional<Coroutine> running;  ///< Runs the first of `collectives`.
    };

    template <class Body>
    void guarded(Body&& body);
    void abort_group(const Error& failure, bool notify_peers);
    bool start_ops();
    bool advance_collective();
    void reply_to_finished();

    Communicator comm_;
    GroupBuffers buffers_;
    ReplyFunction reply_;
    std::list<PendingOp> queued_;  ///< Not started yet, as behind a fence.
    std::list<PendingOp> active_;
    std::optional<Engines> engines_;
    std::optional<OpCommand> latest_collective_;
    std::optional<Error> failure_;  ///< The error that the host receives.
    std::string cause_;             ///< The message that the other ranks receive.
    std::optional<uint64_t> leaving_;
    bool has_left_ = false;
};

}  // namespace softdpu::urom::ops
