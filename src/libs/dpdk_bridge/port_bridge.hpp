// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_ethdev.h>
#include <softdpu/flow.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <memory>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"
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

/// Fails a call in a forked child, which shares the memory of DPDK's ports and pools with its parent.
Status fail_inherited();

/// Connects the queues of a DPDK port to a Flow port. The net_null driver receives nothing and frees what is sent, so
/// queue callbacks move the packets. A bridge is never destroyed, since DPDK may call it until EAL ends.
class PortBridge {
public:
    explicit PortBridge(uint16_t id) : id_(id) {}

    /// Hooks the queues that the DPDK port has at this moment.
    Status attach(doca_flow_port* flow);
    /// Calls no DPDK function. When it returns, no burst is using the Flow port.
    void detach();
    bool is_attached_to(const doca_flow_port* flow) const { return flow_ == flow; }

private:
    /// The state of one queue's callback. DPDK allows only one thread at a time on a queue.
    struct alignas(kCacheLine) QueueHook {
        explicit QueueHook(PortBridge& bridge) : owner(bridge) {}

        PortBridge& owner;
        const rte_eth_rxtx_callback* callback = nullptr;
        FailOnce log_once;
        bool refused = false;
    };
    struct TxQueue : QueueHook {
        using QueueHook::QueueHook;
        std::atomic<bool> in_flow{false};
    };
    struct RxQueue : QueueHook {
        using QueueHook::QueueHook;
        FrameQueue frames;
        rte_mempool* pool = nullptr;
    };

    static size_t on_queued(void* cookie, const softdpu_flow_packet* packets, size_t count);
    static uint16_t on_receive(uint16_t id, uint16_t index, rte_mbuf** mbufs, uint16_t count, uint16_t room,
                               void* cookie);
    static uint16_t on_transmit(uint16_t id, uint16_t index, rte_mbuf** mbufs, uint16_t count, void* cookie);

    /// Whether this is a forked child, which must not use the queue. Logs the first such use.
    bool is_inherited(QueueHook& queue) const;
    Status add_callbacks(uint16_t rx_count, uint16_t tx_count);
    bool find_pool(RxQueue& queue, uint16_t index) const;
    rte_mbuf* make_mbuf(RxQueue& queue, const softdpu_flow_packet& packet) const;

    uint16_t id_;
    OwnerProcess origin_;
    std::atomic<doca_flow_port*> flow_{nullptr};
    std::deque<RxQueue> rx_;
    std::deque<TxQueue> tx_;
    uint16_t rx_count_ = 0;
};

}  // namespace softdpu::dpdk
