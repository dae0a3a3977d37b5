// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <softdpu/flow.h>

#include <cstring>
#include <memory>

#include "runtime/base/mpmc_ring.hpp"

namespace softdpu::dpdk {

/// A multi-producer, multi-consumer queue of packet copies. It holds no DPDK memory, so Flow may go on filling it while
/// the program closes its ports and frees its pools.
class FrameQueue {
public:
    static constexpr size_t kDepth = 1024;

    FrameQueue() {
        for (QueuedFrame& frame : *frames_) free_.try_push(&frame);
    }

    bool push(const softdpu_flow_packet& packet) {
        QueuedFrame* frame = nullptr;
        if (packet.length > SOFTDPU_FLOW_MAX_FRAME || !free_.try_pop(frame)) return false;
        std::memcpy(frame->bytes.data(), packet.data, packet.length);
        frame->packet = packet;
        frame->packet.data = frame->bytes.data();
        put(ready_, frame);
        return true;
    }

    /// Passes the oldest packet to `visit` and removes it. Returns false if the queue is empty.
    template <class Visit>
    bool pop(Visit&& visit) {
        QueuedFrame* frame = nullptr;
        if (!ready_.try_pop(frame)) return false;
        visit(frame->packet);
        put(free_, frame);
        return true;
    }

private:
    struct QueuedFrame {
        softdpu_flow_packet packet;
        std::array<uint8_t, SOFTDPU_FLOW_MAX_FRAME> bytes;
    };
    using Ring = MpmcRing<QueuedFrame*, kDepth>;

    /// A ring has a slot for every frame, but another thread may be halfway through popping that slot.
    static void put(Ring& ring, QueuedFrame* frame) {
        while (!ring.try_push(frame)) cpu_relax();
    }

    std::unique_ptr<std::array<QueuedFrame, kDepth>> frames_ =
        std::make_unique_for_overwrite<std::array<QueuedFrame, kDepth>>();
    Ring free_;
    Ring ready_;
};

}  // namespace softdpu::dpdk
