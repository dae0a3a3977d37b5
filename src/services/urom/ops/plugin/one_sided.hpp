// SPDX-License-Identifier: Apache-2.0
// Puts, gets, atomics and accumulates, at origin and target. An operation is split into fragments, each a request to
// the target's worker and a reply. If the target buffer is shared memory on this node, the origin's worker accesses it
// directly, except to accumulate: that is atomic because the target's worker alone does it.
#pragma once

#include "services/urom/ops/plugin/communicator.hpp"
#include "services/urom/ops/plugin/coroutine.hpp"
#include "services/urom/ops/plugin/group_buffers.hpp"
#include "services/urom/ops/plugin/pending_op.hpp"

namespace softdpu::urom::ops {

class RmaEngine {
public:
    RmaEngine(Communicator& comm, GroupBuffers& buffers, HostMemory& memory);

    /// Throws unless the arguments are valid.
    void check(const PendingOp& pending) const;
    /// `pending` must stay alive until it is done or this engine is destroyed.
    void begin(PendingOp& pending);
    /// For kRequest and kReply.
    void deliver(AmMessage message);
    /// Whether anything happened.
    bool progress();
    size_t staging_bytes() const { return origin_slots_.bytes() + target_slots_.bytes(); }
    void release_staging();

private:
    /// Each lane is a coroutine with one fragment in flight.
    static constexpr uint32_t kOriginLanes = 8;
    static constexpr uint32_t kTargetLanes = 4;

    void check_local(const PendingOp& pending, std::string_view role, uint64_t address, uint64_t length,
                     uint32_t right) const;
    size_t copy_directly(PendingOp& pending, uint8_t* buffer);
    Until<Slot> slot_for_fragment();
    Until<Slot> slot_for_request();
    Until<bool> replied(uint32_t lane, uint32_t rank);
    Until<bool> turn_of(uint64_t accumulate);
    Coroutine origin_lane(uint32_t lane);
    Coroutine target_lane();
    Status validate_request(const AmMessage& request) const;
    void copy_fragment(link::Direction direction, const AmHeader& request, uint8_t* fragment);
    void accumulate(const AmHeader& request, const uint8_t* operands, uint8_t* former);

    Communicator& comm_;
    GroupBuffers& buffers_;
    HostMemory& memory_;
    // A fragment gets its slot before its request is sent. A reply can therefore always be received, and two ranks
    // cannot deadlock.
    SlotPool origin_slots_{comm_.arena(), kOriginLanes};
    SlotPool target_slots_{comm_.arena(), kTargetLanes};
    std::deque<std::pair<PendingOp*, uint8_t*>> direct_;
    std::deque<PendingOp*> waiting_;
    std::deque<AmMessage> requests_;
    // Accumulates take effect in the order of their requests, even if a later one's data arrives first.
    uint64_t accumulates_begun_ = 0;
    uint64_t accumulates_done_ = 0;
    std::array<std::optional<AmMessage>, kOriginLanes> replies_;
    std::vector<Coroutine> lanes_;  ///< Empty until the first operation.
};

}  // namespace softdpu::urom::ops
