// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_ethdev.h>

#include <vector>

#include "libs/dpdk_bridge/driver/counters.hpp"
#include "libs/dpdk_bridge/driver/queue_context.hpp"

namespace softdpu::dpdk {

/// A receive queue. As on a card, the program's thread posts empty mbufs in a ring of descriptors, and frames are
/// copied into those. So the threads that deliver never touch the pool.
class RxRing final : public netdev::RxQueue {
public:
    /// `conf` has all of the queue's offloads, also those of its port.
    RxRing(QueueContext& context, QueueCounters& counters, uint16_t size, const rte_eth_rxconf& conf,
           rte_mempool& pool);

    /// INVALID_VALUE unless the queue can take a frame as long as the MTU allows.
    Status check_mtu(uint32_t mtu) const;
    /// Posts an mbuf in every descriptor. NO_MEMORY if the pool has too few.
    Status fill();
    /// Gives the mbufs back to the pool, and counts the frames that were never read. Until the next `fill`, the queue
    /// takes no frame, so a replay waits for it.
    void drain();

    size_t deliver(std::span<const netdev::Frame> frames) override;
    void count_missed(size_t frames) override {
        if (is_open()) counters_.missed.fetch_add(frames, std::memory_order_relaxed);
    }
    netdev::Drop shortage() const override;
    size_t unread() const override;

    uint16_t receive(rte_mbuf** mbufs, uint16_t room);
    uint32_t used_descriptors() const { return static_cast<uint32_t>(claimed_ - consumed_); }
    int descriptor_status(uint16_t offset) const;
    void describe(rte_eth_rxq_info& info) const;
    bool starts_deferred() const { return conf_.rx_deferred_start != 0; }

private:
    /// A frame that needs several mbufs is described in the first of its descriptors.
    struct alignas(32) Descriptor {
        rte_mbuf* mbuf;
        uint8_t* data;
        std::atomic<uint16_t> length;  ///< 0 until the frame is complete.
        uint16_t flags;
        uint32_t packet_type;
        uint32_t hash;
        uint32_t meta;
    };

    Descriptor& at(uint64_t position) { return descriptors_[position & mask_]; }
    bool is_open() const { return is_filled_ && context_.is_link_up; }
    bool scatters() const { return (conf_.offloads & RTE_ETH_RX_OFFLOAD_SCATTER) != 0; }
    uint32_t longest_frame() const { return scatters() ? mbuf_room_ * size_ : mbuf_room_; }
    uint32_t descriptors_for(uint32_t length) const { return length <= mbuf_room_ ? 1 : (length - 1) / mbuf_room_ + 1; }
    void write(uint64_t position, const netdev::Frame& frame);
    rte_mbuf* take_mbuf(uint32_t length);
    rte_mbuf* take_frame(Descriptor& head, uint32_t length);
    /// Returns the number of descriptors that are left without an mbuf.
    uint32_t refill();

    QueueContext& context_;
    QueueCounters& counters_;
    const rte_eth_rxconf conf_;
    rte_mempool& pool_;
    const uint32_t size_;
    const uint32_t mbuf_room_;
    std::vector<Descriptor> descriptors_;
    const size_t mask_;

    // Positions in the ring, which only grow: consumed <= claimed <= posted <= consumed + size.
    alignas(kCacheLine) std::atomic<uint64_t> claimed_{0};
    alignas(kCacheLine) std::atomic<uint64_t> posted_{0};
    std::atomic<bool> lacks_mbufs_{false};
    std::atomic<bool> is_filled_{false};
    uint64_t consumed_ = 0;
};

}  // namespace softdpu::dpdk
