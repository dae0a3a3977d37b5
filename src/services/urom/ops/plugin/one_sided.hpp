// SPDX-License-Identifier: Apache-2.0
// Puts, gets and atomics, at origin and target. An operation is split into fragments, each a request to the target's
// worker and a reply. If the target buffer is shared memory on this node, the origin's worker accesses it directly.
#pragma once

#include "services/urom/ops/plugin/buffers.hpp"
#include "services/urom/ops/plugin/communicator.hpp"
#include "services/urom/ops/plugin/coroutine.hpp"

namespace softdpu::urom::ops {

/// An operation, from its command to its reply.
struct PendingOp {
    uint64_t context = 0;  ///< The command's urom_context.
    OpCommand operation;
    uint64_t bytes_issued = 0;  ///< Counted only for one-sided operations.
    uint64_t bytes_done = 0;
    uint64_t old_value = 0;
    bool done = false;
};

class RmaEngine {
public:
    RmaEngine(Communicator& comm, GroupBuffers& buffers);

    /// Throws unless the arguments are valid.
    void check(const OpCommand& operation) const;
    /// `pending` must stay alive until it is done or this engine is destroyed.
    void begin(PendingOp& pending);
    /// For kRequest and kReply.
    void deliver(AmMessage message);
    /// Whether anything happened.
    bool progress();
    size_t staging_bytes() const { return origin_slots_.bytes() + target_slots_.bytes(); }

private:
    /// Each lane is a coroutine with one fragment in flight.
    static constexpr uint32_t kOriginLanes = 8;
    static constexpr uint32_t kTargetLanes = 4;

    size_t copy_directly(PendingOp& pending, uint8_t* remote);
    Until<Slot> slot_for_fragment();
    Until<Slot> slot_for_request();
    Until<bool> replied(uint32_t lane, uint32_t rank);
    Coroutine origin_lane(uint32_t lane);
    Coroutine target_lane();
    Status validate_request(const AmMessage& request) const;

    Communicator& comm_;
    GroupBuffers& buffers_;
    // A fragment gets its slot before its request is sent. A reply can therefore always be received, and two ranks
    // cannot deadlock.
    SlotPool origin_slots_{comm_.arena(), kOriginLanes};
    SlotPool target_slots_{comm_.arena(), kTargetLanes};
    std::deque<std::pair<PendingOp*, uint8_t*>> direct_;
    std::deque<PendingOp*> waiting_;
    std::deque<AmMessage> requests_;
    std::array<std::optional<AmMessage>, kOriginLanes> replies_;
    std::vector<Coroutine> lanes_;
};

}  // namespace softdpu::urom::ops
