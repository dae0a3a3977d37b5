// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/tx_ring.hpp"

#include <netinet/in.h>
#include <rte_flow.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "libs/dpdk_bridge/driver/mbuf_pools.hpp"
#include "runtime/netdev/offload.hpp"

namespace softdpu::dpdk {
namespace {

using netdev::Drop;
using netdev::Layers;

constexpr uint64_t kOuterRequests = RTE_MBUF_F_TX_OUTER_IP_CKSUM | RTE_MBUF_F_TX_OUTER_UDP_CKSUM;
constexpr uint64_t kChecksumRequests = RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK | kOuterRequests;
constexpr uint64_t kAllRequests =
    kChecksumRequests | RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_UDP_SEG | RTE_MBUF_F_TX_VLAN | RTE_MBUF_F_TX_QINQ;

/// As on a card, any offload of a kind turns on all of that kind.
uint64_t requests_allowed_by(uint64_t offloads) {
    if ((offloads & TxRing::kSegmentationOffloads) != 0) return kChecksumRequests | RTE_MBUF_F_TX_TCP_SEG;
    return (offloads & TxRing::kChecksumOffloads) != 0 ? kChecksumRequests : 0;
}

uint32_t metadata_of(const rte_mbuf& mbuf) {
    if ((mbuf.ol_flags & RTE_MBUF_DYNFLAG_TX_METADATA) == 0) return 0;
    return *RTE_MBUF_DYNFIELD(&mbuf, rte_flow_dynf_metadata_offs, const uint32_t*);
}

/// Fails if the segments hold less than `pkt_len`.
bool copy_packet(const rte_mbuf& mbuf, uint8_t* to) {
    uint32_t copied = 0;
    for (const rte_mbuf* segment = &mbuf; segment != nullptr && copied < mbuf.pkt_len; segment = segment->next) {
        const uint32_t size = std::min<uint32_t>(segment->data_len, mbuf.pkt_len - copied);
        std::memcpy(to + copied, rte_pktmbuf_mtod(segment, const uint8_t*), size);
        copied += size;
    }
    return copied == mbuf.pkt_len;
}

/// The IP packet that an mbuf's requests mean, and the tunnel around it.
struct OffloadTarget {
    /// A card finds the first IP header by itself, so the mbuf's lengths count only if they lead beyond that.
    OffloadTarget(std::span<const uint8_t> frame, const rte_mbuf& mbuf) : packet(netdev::find_layers(frame)) {
        constexpr uint64_t kInTunnel = RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IPV6 | RTE_MBUF_F_TX_TUNNEL_MASK;
        const size_t l3 = mbuf.l2_len + ((mbuf.ol_flags & kInTunnel) != 0 ? mbuf.outer_l2_len + mbuf.outer_l3_len : 0);
        if (packet && l3 >= packet->l4) tunnel = std::exchange(packet, netdev::find_layers_at(frame, l3));
    }

    std::optional<Layers> packet;
    std::optional<Layers> tunnel;
};

void set_checksums(std::span<uint8_t> frame, const OffloadTarget& target, uint64_t requests) {
    if (target.packet && (requests & RTE_MBUF_F_TX_IP_CKSUM) != 0) set_ip_checksum(frame, *target.packet);
    if (target.packet && (requests & RTE_MBUF_F_TX_L4_MASK) != 0) set_l4_checksum(frame, *target.packet);
    const std::optional<Layers>& outer = target.tunnel ? target.tunnel : target.packet;
    if (outer && (requests & RTE_MBUF_F_TX_OUTER_IP_CKSUM) != 0) set_ip_checksum(frame, *outer);
    if (outer && (requests & RTE_MBUF_F_TX_OUTER_UDP_CKSUM) != 0) set_l4_checksum(frame, *outer);
}

}  // namespace

TxRing::TxRing(QueueContext& context, QueueCounters& counters, uint16_t size, const rte_eth_txconf& conf)
    : context_(context),
      counters_(counters),
      conf_(conf),
      size_(size),
      allowed_requests_(requests_allowed_by(conf.offloads)) {
    held_.reserve(size);
}

void TxRing::stop() {
    is_started_ = false;
    if (!is_live_pool(held_pool_)) held_.clear();
    free_sent();
}

uint16_t TxRing::transmit(rte_mbuf** mbufs, uint16_t count) {
    if (context_.refuses_child("rte_eth_tx_burst") || !is_started_) return 0;
    const CallScope scope("rte_eth_tx_burst");
    free_sent();
    if (!context_.is_link_up.load(std::memory_order_relaxed)) {
        drop(Drop::kWireRefused, count);
    } else {
        for (const rte_mbuf* mbuf : std::span(mbufs, count)) send(*mbuf);
        flush();
    }
    for (rte_mbuf* mbuf : std::span(mbufs, count)) hold(mbuf);
    held_packets_ = count;
    return count;
}

inline uint64_t TxRing::requests_of(const rte_mbuf& mbuf) {
    if (const uint64_t refused = mbuf.ol_flags & kAllRequests & ~allowed_requests_; refused != 0) [[unlikely]] {
        std::ignore = not_set_up_(DOCA_ERROR_INVALID_VALUE,
                                  "port {} ignores the flags {:#x} of an mbuf, since the queue's offloads are {:#x}",
                                  context_.port_id, refused, conf_.offloads);
    }
    return mbuf.ol_flags & allowed_requests_;
}

inline void TxRing::add(const uint8_t* data, uint32_t length, uint32_t meta, uint16_t headroom) {
    frames_[frame_count_++] = {.data = data, .length = length, .meta = meta, .headroom = headroom};
    frame_bytes_ += length;
    if (frame_count_ == frames_.size()) flush();
}

inline void TxRing::send(const rte_mbuf& mbuf) {
    const uint64_t requests = requests_of(mbuf);
    const uint32_t meta = metadata_of(mbuf);
    if ((requests & RTE_MBUF_F_TX_TCP_SEG) != 0) return send_segments(mbuf, requests, meta);
    if (mbuf.pkt_len < netdev::kMinFrame || mbuf.pkt_len > netdev::kMaxFrame) return drop(Drop::kBadSize);
    if (requests != 0 || mbuf.pkt_len > mbuf.data_len) return send_copy(mbuf, requests, meta);
    add(rte_pktmbuf_mtod(&mbuf, const uint8_t*), mbuf.pkt_len, meta, 0);
}

void TxRing::send_copy(const rte_mbuf& mbuf, uint64_t requests, uint32_t meta) {
    const std::span frame(reserve(mbuf.pkt_len), mbuf.pkt_len);
    if (!copy_packet(mbuf, frame.data())) return drop(Drop::kBadSize);
    if (requests != 0) set_checksums(frame, OffloadTarget(frame, mbuf), requests);
    add(frame.data(), mbuf.pkt_len, meta, kHeadroom);
}

void TxRing::send_segments(const rte_mbuf& mbuf, uint64_t requests, uint32_t meta) {
    if (mbuf.pkt_len > kLongestChain || mbuf.tso_segsz == 0 || !copy_packet(mbuf, joined_.get()))
        return drop(Drop::kBadSize);
    const std::span frame(joined_.get(), mbuf.pkt_len);
    const OffloadTarget target(frame, mbuf);
    if (!target.packet || !target.packet->has_transport() || target.packet->protocol != IPPROTO_TCP)
        return drop(Drop::kMissingHeader);
    // Segments get an outer UDP checksum if the whole has one.
    if (target.tunnel && (requests & RTE_MBUF_F_TX_OUTER_UDP_CKSUM) != 0) set_l4_checksum(frame, *target.tunnel);
    const netdev::Segmenter segmenter(frame, *target.packet, mbuf.tso_segsz, target.tunnel);
    if (segmenter.length(0) > netdev::kMaxFrame) return drop(Drop::kBadSize);
    for (uint32_t index = 0; index < segmenter.count(); ++index) {
        uint8_t* segment = reserve(segmenter.length(index));
        add(segment, segmenter.write(index, segment), meta, kHeadroom);
    }
}

uint8_t* TxRing::reserve(uint32_t length) {
    const size_t size = RTE_ALIGN_CEIL(size_t{kHeadroom} + length, kCacheLine);
    if (arena_used_ + size > kArenaSize) flush();
    return &arena_[std::exchange(arena_used_, arena_used_ + size) + kHeadroom];
}

void TxRing::flush() {
    context_.nic.transmit({frames_.data(), frame_count_});
    QueueCounters::add(counters_.packets, std::exchange(frame_count_, 0));
    QueueCounters::add(counters_.bytes, std::exchange(frame_bytes_, 0));
    arena_used_ = 0;
}

void TxRing::drop(Drop cause, uint64_t frames) {
    counters_.errors.fetch_add(frames, std::memory_order_relaxed);
    context_.nic.drops.count(cause, frames);
}

inline void TxRing::hold(rte_mbuf* mbuf) {
    if (held_.empty()) held_pool_ = mbuf->pool;
    while (mbuf != nullptr) {
        rte_mbuf* segment = std::exchange(mbuf, mbuf->next);
        if (rte_mbuf_refcnt_read(segment) == 1 && RTE_MBUF_DIRECT(segment) && segment->pool == held_pool_ &&
            held_.size() < size_) [[likely]] {
            rte_mbuf_refcnt_set(segment, 2);
            segment->next = nullptr;
            segment->nb_segs = 1;
            held_.push_back(segment);
        } else {
            rte_pktmbuf_free_seg(segment);
        }
    }
}

uint32_t TxRing::free_sent() {
    for (rte_mbuf* segment : held_) {
        if (rte_mbuf_refcnt_read(segment) != 2) [[unlikely]] {
            std::ignore = freed_twice_(DOCA_ERROR_INVALID_VALUE,
                                       "the program has freed or shared an mbuf after rte_eth_tx_burst gave it to port "
                                       "{}; on a card that corrupts the pool",
                                       context_.port_id);
        }
        rte_mbuf_refcnt_set(segment, 1);
    }
    if (!held_.empty())
        rte_mempool_put_bulk(held_pool_, reinterpret_cast<void**>(held_.data()), static_cast<unsigned>(held_.size()));
    held_.clear();
    return std::exchange(held_packets_, 0);
}

void TxRing::describe(rte_eth_txq_info& info) const {
    info.conf = conf_;
    info.nb_desc = size_;
}

}  // namespace softdpu::dpdk
