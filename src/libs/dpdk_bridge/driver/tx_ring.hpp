// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_ethdev.h>

#include <memory>
#include <vector>

#include "libs/dpdk_bridge/driver/counters.hpp"
#include "libs/dpdk_bridge/driver/queue_context.hpp"

namespace softdpu::dpdk {

/// A transmit queue. Frames pass the port inside the burst. Like a card, it never writes to an mbuf's data, and frees
/// mbufs only later: at the next burst.
class TxRing {
public:
    static constexpr uint64_t kChecksumOffloads = RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |
                                                  RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM |
                                                  RTE_ETH_TX_OFFLOAD_OUTER_UDP_CKSUM;
    static constexpr uint64_t kSegmentationOffloads =
        RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO |
        RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO | RTE_ETH_TX_OFFLOAD_IP_TNL_TSO | RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO;

    /// `conf` has all of the queue's offloads, also those of its port.
    TxRing(QueueContext& context, QueueCounters& counters, uint16_t size, const rte_eth_txconf& conf);

    void start() { is_started_ = true; }
    void stop();

    /// Takes every mbuf, unless the queue is stopped.
    uint16_t transmit(rte_mbuf** mbufs, uint16_t count);
    /// Frees the mbufs that were sent, and returns the number of their packets.
    int clean_up() {
        return context_.refuses_child("rte_eth_tx_done_cleanup") ? -EPERM : static_cast<int>(free_sent());
    }
    int descriptor_status(uint16_t offset) const { return offset < size_ ? RTE_ETH_TX_DESC_DONE : -EINVAL; }
    void describe(rte_eth_txq_info& info) const;
    bool starts_deferred() const { return conf_.tx_deferred_start != 0; }

private:
    static constexpr size_t kLongestChain = size_t{256} << 10;
    static constexpr size_t kArenaSize = size_t{64} << 10;
    /// In front of each frame in the arena, so that the steering need not copy it again.
    static constexpr uint16_t kHeadroom = 128;

    void send(const rte_mbuf& mbuf);
    void send_copy(const rte_mbuf& mbuf, uint64_t requests, uint32_t meta);
    void send_segments(const rte_mbuf& mbuf, uint64_t requests, uint32_t meta);
    /// The offloads that the mbuf asks for, without those that the queue was not set up for.
    uint64_t requests_of(const rte_mbuf& mbuf);
    uint8_t* reserve(uint32_t length);
    void add(const uint8_t* data, uint32_t length, uint32_t meta, uint16_t headroom);
    void flush();
    void drop(netdev::Drop cause, uint64_t frames = 1);
    void hold(rte_mbuf* mbuf);
    uint32_t free_sent();

    QueueContext& context_;
    QueueCounters& counters_;
    const rte_eth_txconf conf_;
    const uint16_t size_;
    const uint64_t allowed_requests_;
    bool is_started_ = false;

    std::array<netdev::Frame, netdev::kBurst> frames_;
    size_t frame_count_ = 0;
    uint64_t frame_bytes_ = 0;
    /// Holds those of `frames_` that are not an mbuf's own bytes.
    std::unique_ptr<uint8_t[]> arena_ = std::make_unique_for_overwrite<uint8_t[]>(kArenaSize);
    size_t arena_used_ = 0;
    std::unique_ptr<uint8_t[]> joined_ = std::make_unique_for_overwrite<uint8_t[]>(kLongestChain);

    /// Sent segments that the queue alone owns. Each has a second reference, which absorbs a program's mistaken free.
    std::vector<rte_mbuf*> held_;
    /// The pool of all of those.
    rte_mempool* held_pool_ = nullptr;
    uint32_t held_packets_ = 0;
    FailOnce freed_twice_;
    FailOnce not_set_up_;
};

}  // namespace softdpu::dpdk
