// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_ethdev.h>
#include <softdpu/flow.h>

#include <atomic>
#include <deque>

#include "libs/dpdk_bridge/frame_queue.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::dpdk {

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
