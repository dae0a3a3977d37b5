// SPDX-License-Identifier: Apache-2.0
// The primitives of the collective algorithms: ordered, flow-controlled segments between ranks, and host memory.
#pragma once

#include <list>

#include "services/urom/ops/plugin/buffers.hpp"
#include "services/urom/ops/plugin/communicator.hpp"
#include "services/urom/ops/plugin/coroutine.hpp"

namespace softdpu::urom::ops {

/// How many segments an algorithm may send before it waits for one.
inline constexpr size_t kPipelineDepth = 2;

class SegmentExchange {
public:
    SegmentExchange(Communicator& comm, GroupBuffers& buffers) : comm_(comm), buffers_(buffers), peers_(comm.size()) {}

    uint32_t rank() const { return comm_.rank(); }
    uint32_t size() const { return comm_.size(); }
    uint64_t steps() const { return steps_; }
    size_t staging_bytes() const { return staging_.bytes(); }

    /// Does not wait. The slot must not change afterwards.
    void send(uint32_t to, Slot slot, size_t bytes);
    bool has_sent_all();
    /// For kCollectiveData and kCredit.
    void deliver(AmMessage message);

    // Awaiting any of these three yields a slot.
    Until<Slot> take() {
        return until([this] { return staging_.take(); });
    }
    /// Unless `to_keep` is set, the slot may be the sender's own: only read it, and drop it before the next wait.
    Until<Slot> receive(uint32_t from, size_t bytes, bool to_keep = true) {
        return until([=, this] { return try_receive(from, bytes, to_keep); });
    }
    Until<Slot> borrow(uint32_t from, size_t bytes) { return receive(from, bytes, false); }

    void load(BufferLocation from, const Slot& slot, size_t bytes) { buffers_.read(from, slot.get(), bytes); }
    void store(const Slot& slot, BufferLocation to, size_t bytes) { buffers_.write(slot.get(), to, bytes); }

private:
    /// The credit window: how many unconsumed segments a rank may have at each peer.
    static constexpr uint32_t kWindow = 16;

    struct PeerQueue {
        std::list<AmMessage> inbox;
        uint32_t uncredited = 0;  ///< Segments sent and not yet credited.
        uint32_t consumed = 0;    ///< Segments consumed since the last credit.
    };
    struct DeferredSend {
        uint32_t to;
        Slot slot;
        size_t bytes;
    };

    void send_deferred();
    Slot try_receive(uint32_t from, size_t bytes, bool to_keep);

    Communicator& comm_;
    GroupBuffers& buffers_;
    SlotPool staging_{comm_.arena(), 2 * kPipelineDepth + 4};
    std::vector<PeerQueue> peers_;
    std::deque<DeferredSend> deferred_;  ///< Sends that wait for credit.
    Slot filling_;
    TransferRef fetch_;
    uint64_t steps_ = 0;
};

}  // namespace softdpu::urom::ops
