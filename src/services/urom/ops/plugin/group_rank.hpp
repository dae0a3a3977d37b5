// SPDX-License-Identifier: Apache-2.0
// The worker's side of a rank. It orders the rank's operations, and fails them when the group fails.
#pragma once

#include <functional>

#include "services/urom/ops/plugin/exchange.hpp"
#include "services/urom/ops/plugin/locks.hpp"
#include "services/urom/ops/plugin/one_sided.hpp"

namespace softdpu::urom::ops {

/// Answers the command that had `context`.
using ReplyFunction = std::function<void(uint64_t context, Status status, link::Bytes body)>;

class GroupRank {
public:
    GroupRank(Communicator comm, GroupBuffers buffers, HostMemory& memory, const ReplyFunction& reply);

    uint32_t size() const { return comm_.size(); }
    uint64_t subgroup() const { return comm_.subgroup(); }
    uint32_t exposed() const { return comm_.exposed(); }

    /// Throws an Error to refuse this operation alone. An Error in later processing fails the whole group.
    void submit(PendingOp pending);
    /// Gives a refused collective its place in the sequence, so that the rank's next one cannot stand in for it.
    void count_refused(const OpCommand& operation, const Error& refusal);
    softdpu_urom_counters counters() const;
    /// Replies once the other ranks have received all of this rank's messages.
    void leave(uint64_t context);
    bool has_left() const { return has_left_; }
    /// Fails the group, unless this rank is leaving it.
    void abort(const Error& failure);
    const std::optional<Error>& failure() const { return failure_; }

    void deliver(AmMessage message);
    /// Whether anything happened.
    bool progress();
    /// After a `progress` in which nothing happened: whether no other is due until a command or a message comes. A rank
    /// without operations gives up its staging memory.
    bool rest_if_idle();

private:
    /// The state that is destroyed when the group fails.
    struct Engines {
        Engines(Communicator& comm, GroupBuffers& buffers, HostMemory& memory)
            : exchange(comm, memory), rma(comm, buffers, memory), locks(comm) {}

        SegmentExchange exchange;
        RmaEngine rma;
        LockEngine locks;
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
    HostMemory& memory_;
    const ReplyFunction& reply_;
    std::list<PendingOp> queued_;  ///< Not started yet, as behind a fence.
    std::list<PendingOp> active_;
    std::optional<Engines> engines_;
    std::optional<OpCommand> latest_collective_;
    std::string latest_refusal_;    ///< Why the latest collective was refused, if it was.
    std::optional<Error> failure_;  ///< The error that the host receives.
    std::string cause_;             ///< The message that the other ranks receive.
    std::optional<uint64_t> leaving_;
    bool has_left_ = false;
};

}  // namespace softdpu::urom::ops
