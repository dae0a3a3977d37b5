// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/rx_ring.hpp"

#include <rte_flow.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "libs/dpdk_bridge/driver/classify.hpp"
#include "libs/dpdk_bridge/driver/mbuf_pools.hpp"

namespace softdpu::dpdk {

RxRing::RxRing(QueueContext& context, QueueCounters& counters, uint16_t size, const rte_eth_rxconf& conf,
               rte_mempool& pool)
    : context_(context),
      counters_(counters),
      conf_(conf),
      pool_(pool),
      size_(size),
      mbuf_room_(rte_pktmbuf_data_room_size(&pool) - RTE_PKTMBUF_HEADROOM),
      descriptors_(std::bit_ceil(size_)),
      mask_(descriptors_.size() - 1) {}

Status RxRing::check_mtu(uint32_t mtu) const {
    if (mtu + RTE_ETHER_HDR_LEN <= longest_frame()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the MTU of port {} is {}, and the queue takes frames of {} bytes; {}",
                context_.port_id, mtu, longest_frame(),
                scatters() ? "give it more descriptors" : "use larger mbufs, or RTE_ETH_RX_OFFLOAD_SCATTER");
}

Status RxRing::fill() {
    const uint32_t lacking = refill();
    is_filled_ = lacking == 0;
    if (is_filled_) return DOCA_SUCCESS;
    drain();
    return fail(DOCA_ERROR_NO_MEMORY,
                "a receive queue of port {} has {} descriptors, and its pool '{}' has {} mbufs left", context_.port_id,
                size_, pool_.name, size_ - lacking);
}

void RxRing::drain() {
    if (is_filled_.exchange(false)) rcu_synchronize();
    const bool has_pool = is_live_pool(&pool_);
    uint32_t unread = 0;
    for (; consumed_ != posted_; ++consumed_) {
        Descriptor& descriptor = at(consumed_);
        if (descriptor.length.exchange(0) != 0) ++unread;
        if (has_pool) rte_mempool_put(&pool_, descriptor.mbuf);
    }
    claimed_ = consumed_;
    counters_.missed += unread;
    context_.nic.drops.count(netdev::Drop::kPortStopped, unread, "a receive queue that the program had not emptied");
}

uint32_t RxRing::refill() {
    const uint64_t end = consumed_ + size_;
    uint64_t posted = posted_.load(std::memory_order_relaxed);
    void* mbufs[netdev::kBurst];
    // The pool gives all that is asked for or nothing.
    for (size_t most = netdev::kBurst; posted != end && most > 0;) {
        const size_t count = std::min<size_t>(most, end - posted);
        if (rte_mempool_get_bulk(&pool_, mbufs, static_cast<unsigned>(count)) != 0) {
            most = count / 2;
            continue;
        }
        for (void* mbuf : std::span(mbufs, count)) {
            Descriptor& descriptor = at(posted++);
            descriptor.mbuf = static_cast<rte_mbuf*>(mbuf);
            descriptor.data = static_cast<uint8_t*>(descriptor.mbuf->buf_addr) + RTE_PKTMBUF_HEADROOM;
        }
        posted_.store(posted, std::memory_order_release);
    }
    // An idle poll writes nothing that the delivering threads read.
    if (lacks_mbufs_.load(std::memory_order_relaxed) != (posted != end)) lacks_mbufs_ = posted != end;
    return static_cast<uint32_t>(end - posted);
}

size_t RxRing::deliver(std::span<const netdev::Frame> frames) {
    if (!is_open()) [[unlikely]]
        return 0;
    const uint32_t longest = std::min(context_.mtu.load(std::memory_order_relaxed) + kFrameOverhead, longest_frame());
    const auto fits = [&](const netdev::Frame& frame) { return frame.length != 0 && frame.length <= longest; };
    uint64_t position = claimed_.load(std::memory_order_acquire);
    uint64_t end = 0;
    size_t taken = 0;
    do {
        const uint64_t posted = posted_.load(std::memory_order_acquire);
        for (end = position, taken = 0; taken < frames.size(); ++taken) {
            const uint32_t needed = fits(frames[taken]) ? descriptors_for(frames[taken].length) : 0;
            if (end + needed > posted) break;
            end += needed;
        }
    } while (end != position && !claimed_.compare_exchange_weak(position, end));

    for (const netdev::Frame& frame : frames.first(taken)) {
        if (fits(frame)) [[likely]] {
            write(position, frame);
            position += descriptors_for(frame.length);
        } else {
            counters_.errors.fetch_add(1, std::memory_order_relaxed);
            context_.nic.drops.count(netdev::Drop::kTooLongForQueue, 1);
        }
    }
    return taken;
}

netdev::Drop RxRing::shortage() const {
    return !is_open() ? netdev::Drop::kNoQueue : lacks_mbufs_ ? netdev::Drop::kNoBuffer : netdev::Drop::kQueueFull;
}

size_t RxRing::unread() const {
    return std::ranges::count_if(descriptors_, [](const Descriptor& each) { return each.length != 0; });
}

void RxRing::write(uint64_t position, const netdev::Frame& frame) {
    Descriptor& head = at(position);
    for (uint32_t offset = 0; offset < frame.length; offset += mbuf_room_)
        std::memcpy(at(position++).data, frame.data + offset, std::min(mbuf_room_, frame.length - offset));
    const Classification found =
        classify({frame.data, frame.length}, (conf_.offloads & RTE_ETH_RX_OFFLOAD_CHECKSUM) != 0);
    head.packet_type = found.packet_type;
    head.flags = frame.hash != 0 ? found.flags | RTE_MBUF_F_RX_RSS_HASH : found.flags;
    head.hash = frame.hash;
    head.meta = frame.meta;
    if (frame.tag != 0) {
        head.flags |= RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID;
        head.mbuf->hash.fdir.hi = frame.tag - 1;
    }
    head.length.store(static_cast<uint16_t>(frame.length), std::memory_order_release);
}

inline rte_mbuf* RxRing::take_mbuf(uint32_t length) {
    rte_mbuf* mbuf = at(consumed_++).mbuf;
    rte_pktmbuf_reset(mbuf);
    mbuf->data_len = static_cast<uint16_t>(std::min(length, mbuf_room_));
    return mbuf;
}

inline rte_mbuf* RxRing::take_frame(Descriptor& head, uint32_t length) {
    rte_mbuf* mbuf = take_mbuf(length);
    rte_mbuf* last = mbuf;
    for (uint32_t offset = mbuf_room_; offset < length; offset += mbuf_room_, ++mbuf->nb_segs)
        last = last->next = take_mbuf(length - offset);
    mbuf->pkt_len = length;
    mbuf->port = context_.port_id;
    mbuf->packet_type = head.packet_type;
    mbuf->hash.rss = head.hash;
    // The mlx5 driver gives the tag less one, also where there is none, and NVIDIA's programs count on that.
    if ((head.flags & RTE_MBUF_F_RX_FDIR_ID) == 0) mbuf->hash.fdir.hi = UINT32_MAX;
    mbuf->ol_flags |= head.flags;
    if (rte_flow_dynf_metadata_avail() != 0) {
        *RTE_FLOW_DYNF_METADATA(mbuf) = head.meta;
        if (head.meta != 0) mbuf->ol_flags |= RTE_MBUF_DYNFLAG_RX_METADATA;
    }
    head.length.store(0, std::memory_order_relaxed);
    return mbuf;
}

uint16_t RxRing::receive(rte_mbuf** mbufs, uint16_t room) {
    if (context_.refuses_child("rte_eth_rx_burst") || !is_filled_) return 0;
    context_.nic.note_poll();
    uint16_t count = 0;
    uint64_t bytes = 0;
    for (; count < room; ++count) {
        Descriptor& head = at(consumed_);
        const uint32_t length = head.length.load(std::memory_order_acquire);
        if (length == 0) break;
        mbufs[count] = take_frame(head, length);
        bytes += length;
    }
    const uint32_t lacking = refill();
    if (count == 0) return 0;
    QueueCounters::add(counters_.packets, count);
    QueueCounters::add(counters_.bytes, bytes);
    if (lacking != 0) QueueCounters::add(counters_.failed_refills, std::min<uint32_t>(lacking, count));
    return count;
}

int RxRing::descriptor_status(uint16_t offset) const {
    if (offset >= size_) return -EINVAL;
    if (offset < used_descriptors()) return RTE_ETH_RX_DESC_DONE;
    return consumed_ + offset < posted_ ? RTE_ETH_RX_DESC_AVAIL : RTE_ETH_RX_DESC_UNAVAIL;
}

void RxRing::describe(rte_eth_rxq_info& info) const {
    info.mp = &pool_;
    info.conf = conf_;
    info.scattered_rx = scatters() ? 1 : 0;
    info.nb_desc = static_cast<uint16_t>(size_);
    info.rx_buf_size = static_cast<uint16_t>(mbuf_room_);
}

}  // namespace softdpu::dpdk
