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

/// DPDK keeps its ports and pools in memory that a forked child shares with its parent, so the child must keep off.
Status refuse_inherited();

/// Joins the queues of a DPDK port to a Flow port. The driver, net_null, receives nothing and frees what is sent;
/// callbacks on each queue do the work. It is never destroyed, since DPDK may call those at any time until EAL ends.
class Datapath {
public:
    explicit Datapath(uint16_t id) : id_(id) {}

    /// Serves the queues that the DPDK port has now.
    Status attach(doca_flow_port* flow);
    /// Calls no DPDK function. When it returns, no burst is using the Flow port.
    void detach();
    bool is_attached_to(const doca_flow_port* flow) const { return flow_ == flow; }

private:
    /// What the callback of one queue needs. DPDK gives a queue to one thread at a time.
    struct alignas(kCacheLine) Queue {
        explicit Queue(Datapath& datapath) : owner(datapath) {}

        Datapath& owner;
        const rte_eth_rxtx_callback* callback = nullptr;
        FailOnce complain;
        bool refused = false;
    };
    struct TxQueue : Queue {
        using Queue::Queue;
        std::atomic<bool> in_flow{false};
    };
    struct RxQueue : Queue {
        using Queue::Queue;
        FrameQueue frames;
        rte_mempool* pool = nullptr;
    };

    static size_t on_queued(void* cookie, const softdpu_flow_packet* packets, size_t count);
    static uint16_t on_receive(uint16_t id, uint16_t index, rte_mbuf** mbufs, uint16_t count, uint16_t room,
                               void* cookie);
    static uint16_t on_transmit(uint16_t id, uint16_t index, rte_mbuf** mbufs, uint16_t count, void* cookie);

    /// In a forked child.
    bool refuses(Queue& queue) const;
    Status add_callbacks(uint16_t rx_count, uint16_t tx_count);
    bool find_pool(RxQueue& queue, uint16_t index) const;
    rte_mbuf* make_mbuf(RxQueue& queue, const softdpu_flow_packet& packet) const;

    uint16_t id_;
    Origin origin_;
    std::atomic<doca_flow_port*> flow_{nullptr};
    std::deque<RxQueue> rx_;
    std::deque<TxQueue> tx_;
    uint16_t rx_count_ = 0;
};

}  // namespace softdpu::dpdk
