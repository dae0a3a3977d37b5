// SPDX-License-Identifier: Apache-2.0
// Puts, gets and atomics, at both ends. An operation goes in pieces, each a request to the target's worker and a reply.
// If the target's buffer is shared memory on the same node, the origin's worker does the piece itself.
#pragma once

#include "services/urom/ops/plugin/buffers.hpp"
#include "services/urom/ops/plugin/job.hpp"
#include "services/urom/ops/plugin/mesh.hpp"
#include "services/urom/ops/plugin/routine.hpp"

namespace softdpu::urom::ops {

class OneSided {
public:
    OneSided(Mesh& mesh, Buffers& buffers);

    /// Throws unless the arguments are sound.
    void check(const Operation& operation) const;
    /// The job must last until it is done, or this object's end.
    void begin(Job& job);
    /// For kRequest and kReply.
    void deliver(Message message);
    /// Whether anything happened.
    bool progress();
    size_t staging_bytes() const { return for_origin_.bytes() + for_target_.bytes(); }

private:
    /// How many pieces are under way at once.
    static constexpr uint32_t kOriginLanes = 8;
    static constexpr uint32_t kTargetLanes = 4;

    size_t copy_directly(Job& job, uint8_t* remote);
    Until<Slot> slot_for_piece();
    Until<Slot> slot_for_request();
    Until<bool> replied(uint32_t lane, uint32_t rank);
    Routine originate(uint32_t lane);
    Routine serve();
    Status admit(const Message& request) const;

    Mesh& mesh_;
    Buffers& buffers_;
    // A piece has its slot before it is requested, so a reply can always be taken, and so no two ranks wait for each
    // other.
    Staging for_origin_{mesh_.arena(), kOriginLanes};
    Staging for_target_{mesh_.arena(), kTargetLanes};
    std::deque<std::pair<Job*, uint8_t*>> direct_;
    std::deque<Job*> waiting_;
    std::deque<Message> requests_;
    std::array<std::optional<Message>, kOriginLanes> replies_;
    std::vector<Routine> lanes_;
};

}  // namespace softdpu::urom::ops
