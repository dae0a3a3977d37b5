// SPDX-License-Identifier: Apache-2.0
// Readers-writer locks, at origin and target. The target's worker keeps those that wait, so nobody polls.
#pragma once

#include <list>
#include <set>

#include "services/urom/ops/plugin/communicator.hpp"
#include "services/urom/ops/plugin/pending_op.hpp"

namespace softdpu::urom::ops {

class LockEngine {
public:
    explicit LockEngine(Communicator& comm) : comm_(comm) {}

    /// Throws unless the arguments are valid.
    static void check(uint64_t lock, uint32_t action);
    /// `pending` must stay alive until it is done or this engine is destroyed.
    void begin(PendingOp& pending);
    /// For kLockRequest and kLockReply.
    void deliver(const AmHeader& header);
    /// Keeps watch on the ranks that somebody waits for. Returns whether an operation has ended since the last call.
    bool progress();

private:
    struct RankLock {
        std::set<uint32_t> holders;
        bool is_exclusive = false;
        std::list<AmHeader> waiting;
    };

    void serve(const AmHeader& request);
    void answer(const AmHeader& request, Status status);

    Communicator& comm_;
    std::map<uint64_t, RankLock> locks_;    ///< Only those that are held.
    std::map<uint32_t, PendingOp*> asked_;  ///< By the ticket that the reply has as its `lane`.
    uint32_t last_ticket_ = 0;
    bool has_ended_one_ = false;
};

}  // namespace softdpu::urom::ops
