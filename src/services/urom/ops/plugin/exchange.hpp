// SPDX-License-Identifier: Apache-2.0
// The primitives of the collective algorithms: ordered, flow-controlled segments between ranks, and host memory.
#pragma once

#include <list>

#include "services/urom/ops/plugin/communicator.hpp"
#include "services/urom/ops/plugin/coroutine.hpp"
#include "services/urom/ops/plugin/host_memory.hpp"

namespace softdpu::urom::ops {

/// How many segments an algorithm may send before it waits for one.
inline constexpr size_t kPipelineDepth = 2;

class SegmentExchange {
public:
    SegmentExchange(Communicator& comm, HostMemory& memory) : comm_(comm), memory_(memory), peers_(comm.size()) {}

    uint32_t rank() const { return comm_.rank(); }
    uint32_t size() const { return comm_.size(); }
    uint64_t steps() const { return steps_; }
    size_t staging_bytes() const { return staging_.bytes(); }

    void release_staging() { staging_.release(); }

    /// Does not wait. The slot must not change afterwards. The receiver must give the same `whole`, which is for sizes
    /// that the collective's signature does not cover.
    void send(uint32_t to, Slot slot, size_t bytes, uint64_t whole = 0);
    bool has_sent_all();
    /// For kCollectiveData and kCredit.
    void deliver(AmMessage message);
    /// Throws if data has come for a collective that this rank has passed.
    void check_nothing_left_behind() const;

    // Awaiting any of these three yields a slot.
    Until<Slot> take() {
        return until([this] { return staging_.take(); });
    }
    /// Unless `to_keep` is set, the slot may be the sender's own: only read it, and drop it before the next wait.
    Until<Slot> receive(uint32_t from, size_t bytes, bool to_keep = true, uint64_t whole = 0) {
        return until([=, this] { return try_receive(from, bytes, to_keep, whole); });
    }
    Until<Slot> borrow(uint32_t from, size_t bytes, uint64_t whole = 0) { return receive(from, bytes, false, whole); }

    void load(uint64_t from, const Slot& slot, size_t bytes) { memory_.read(from, slot.get(), bytes); }
    void store(const Slot& slot, uint64_t to, size_t bytes) { memory_.write(slot.get(), to, bytes); }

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
        uint64_t whole;
    };

    void send_deferred();
    Slot try_receive(uint32_t from, size_t bytes, bool to_keep, uint64_t whole);

    Communicator& comm_;
    HostMemory& memory_;
    SlotPool staging_{comm_.arena(), 2 * kPipelineDepth + 4};
    std::vector<PeerQueue> peers_;
    std::deque<DeferredSend> deferred_;  ///< Sends that wait for credit.
    Slot filling_;
    TransferRef fetch_;
    uint64_t steps_ = 0;
};

}  // namespace softdpu::urom::ops
