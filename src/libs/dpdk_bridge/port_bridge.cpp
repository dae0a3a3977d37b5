// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/port_bridge.hpp"

#include <rte_errno.h>
#include <rte_flow.h>
#include <rte_net.h>

#include <algorithm>
#include <span>
#include <thread>
#include <utility>

#include "runtime/diag/finding.hpp"

namespace softdpu::dpdk {
namespace {

constexpr size_t kBurst = 32;

uint32_t metadata_of(rte_mbuf* mbuf) {
    const bool has_metadata = rte_flow_dynf_metadata_avail() && (mbuf->ol_flags & RTE_MBUF_DYNFLAG_TX_METADATA) != 0;
    return has_metadata ? *RTE_FLOW_DYNF_METADATA(mbuf) : 0;
}

void transmit(doca_flow_port* flow, std::span<rte_mbuf*> mbufs) {
    std::array<softdpu_flow_packet, kBurst> packets;
    // One byte more than the limit, so that Flow sees and counts a chain that is too long.
    std::array<uint8_t, SOFTDPU_FLOW_MAX_FRAME + 1> joined;
    size_t count = 0;
    for (rte_mbuf* mbuf : mbufs) {
        const uint32_t length = std::min<uint32_t>(mbuf->pkt_len, joined.size());
        const auto* data = static_cast<const uint8_t*>(rte_pktmbuf_read(mbuf, 0, length, joined.data()));
        packets[count++] = {data != nullptr ? data : joined.data(), data != nullptr ? length : 0, metadata_of(mbuf), 0,
                            0};
        if (count == kBurst || data == joined.data()) {
            std::ignore = softdpu_flow_port_transmit(flow, packets.data(), std::exchange(count, 0));
        }
    }
    if (count > 0) std::ignore = softdpu_flow_port_transmit(flow, packets.data(), count);
}

bool is_mempool(const void* candidate) {
    const auto look = [](rte_mempool* pool, void* sought) {
        if (pool == *static_cast<const void**>(sought)) *static_cast<const void**>(sought) = nullptr;
    };
    if (candidate == nullptr) return false;
    rte_mempool_walk(look, static_cast<void*>(&candidate));
    return candidate == nullptr;
}

}  // namespace

Status fail_inherited() {
    diag::report(diag::Rule::kInheritedHandle, {}, "a forked child used its parent's DPDK ports");
    return fail(DOCA_ERROR_BAD_STATE, "the DPDK ports are the parent process's; fork before rte_eal_init, or exec");
}

bool PortBridge::is_inherited(QueueHook& queue) const {
    if (origin_.inherited() && !std::exchange(queue.refused, true)) std::ignore = fail_inherited();
    return origin_.inherited();
}

Status PortBridge::attach(doca_flow_port* flow) {
    if (origin_.inherited()) return fail_inherited();
    if (flow_ != nullptr) return fail(DOCA_ERROR_IN_USE, "DPDK port {} already serves another Flow port", id_);
    rte_eth_dev_info info{};
    if (rte_eth_dev_info_get(id_, &info) != 0) {
        return fail(DOCA_ERROR_DRIVER, "cannot read the configuration of DPDK port {}", id_);
    }
    SOFTDPU_TRY(add_callbacks(info.nb_rx_queues, info.nb_tx_queues));
    SOFTDPU_TRY(softdpu_flow_port_set_sink(flow, SOFTDPU_FLOW_EXIT_QUEUES, on_queued, this));
    flow_ = flow;
    return DOCA_SUCCESS;
}

/// DPDK keeps a queue's callbacks when either port restarts, so this first removes those of an earlier attachment.
Status PortBridge::add_callbacks(uint16_t rx_count, uint16_t tx_count) {
    while (rx_.size() < rx_count) rx_.emplace_back(*this);
    while (tx_.size() < tx_count) tx_.emplace_back(*this);
    rx_count_ = rx_count;
    const auto refuse = [&](uint16_t index) {
        return fail(DOCA_ERROR_DRIVER, "cannot hook queue {} of DPDK port {}: {}", index, id_, rte_strerror(rte_errno));
    };
    for (uint16_t index = 0; index < rx_count; ++index) {
        RxQueue& queue = rx_[index];
        if (queue.callback != nullptr) rte_eth_remove_rx_callback(id_, index, queue.callback);
        // Ours must run first, so that the program's own callbacks see the packets.
        queue.callback = rte_eth_add_first_rx_callback(id_, index, on_receive, &queue);
        if (queue.callback == nullptr) return refuse(index);
    }
    for (uint16_t index = 0; index < tx_count; ++index) {
        TxQueue& queue = tx_[index];
        if (queue.callback != nullptr) rte_eth_remove_tx_callback(id_, index, queue.callback);
        queue.callback = rte_eth_add_tx_callback(id_, index, on_transmit, &queue);
        if (queue.callback == nullptr) return refuse(index);
    }
    return DOCA_SUCCESS;
}

void PortBridge::detach() {
    doca_flow_port* flow = flow_.exchange(nullptr);
    for (const TxQueue& queue : tx_) {
        while (queue.in_flow) std::this_thread::yield();
    }
    std::ignore = softdpu_flow_port_set_sink(flow, SOFTDPU_FLOW_EXIT_QUEUES, nullptr, nullptr);
}

size_t PortBridge::on_queued(void* cookie, const softdpu_flow_packet* packets, size_t count) {
    auto& bridge = *static_cast<PortBridge*>(cookie);
    size_t taken = 0;
    for (const softdpu_flow_packet& packet : std::span(packets, count)) {
        if (packet.queue < bridge.rx_count_ && bridge.rx_[packet.queue].frames.push(packet)) ++taken;
    }
    return taken;
}

/// net_null does not report a queue's mempool. This reads the second word of its queue, and checks that it is a pool.
bool PortBridge::find_pool(RxQueue& queue, uint16_t index) const {
    rte_mempool* pool = static_cast<rte_mempool* const*>(rte_eth_fp_ops[id_].rxq.data[index])[1];
    if (pool != queue.pool) queue.pool = is_mempool(pool) ? pool : nullptr;
    return queue.pool != nullptr;
}

rte_mbuf* PortBridge::make_mbuf(RxQueue& queue, const softdpu_flow_packet& packet) const {
    rte_mbuf* mbuf = rte_pktmbuf_alloc(queue.pool);
    if (mbuf == nullptr) {
        std::ignore = queue.log_once(DOCA_ERROR_NO_MEMORY, "DPDK port {} drops packets: the pool of queue {} is empty",
                                     id_, packet.queue);
        return nullptr;
    }
    char* data = rte_pktmbuf_append(mbuf, static_cast<uint16_t>(packet.length));
    if (data == nullptr) {
        std::ignore = queue.log_once(DOCA_ERROR_TOO_BIG, "DPDK port {} drops a packet of {} bytes: its mbufs hold {}",
                                     id_, packet.length, rte_pktmbuf_tailroom(mbuf));
        rte_pktmbuf_free(mbuf);
        return nullptr;
    }
    std::memcpy(data, packet.data, packet.length);
    mbuf->port = id_;
    mbuf->packet_type = rte_net_get_ptype(mbuf, nullptr, RTE_PTYPE_ALL_MASK);
    mbuf->hash.rss = packet.hash;
    mbuf->ol_flags |= RTE_MBUF_F_RX_RSS_HASH;
    if (rte_flow_dynf_metadata_avail()) {
        *RTE_FLOW_DYNF_METADATA(mbuf) = packet.meta;
        if (packet.meta != 0) mbuf->ol_flags |= RTE_MBUF_DYNFLAG_RX_METADATA;
    }
    return mbuf;
}

uint16_t PortBridge::on_receive(uint16_t id, uint16_t index, rte_mbuf** mbufs, uint16_t count, uint16_t room,
                                void* cookie) {
    const CallScope scope("rte_eth_rx_burst");
    auto& queue = *static_cast<RxQueue*>(cookie);
    PortBridge& bridge = queue.owner;
    if (bridge.is_inherited(queue)) return count;
    const auto deliver = [&](const softdpu_flow_packet& packet) {
        if (!bridge.find_pool(queue, index)) {
            std::ignore =
                queue.log_once(DOCA_ERROR_DRIVER, "cannot find the pool of queue {} of DPDK port {}", index, id);
        } else if (rte_mbuf* mbuf = bridge.make_mbuf(queue, packet)) {
            mbufs[count++] = mbuf;
        }
    };
    for (int left = room - count; left > 0 && queue.frames.pop(deliver);) --left;
    return count;
}

uint16_t PortBridge::on_transmit(uint16_t id, uint16_t /*index*/, rte_mbuf** mbufs, uint16_t count, void* cookie) {
    const CallScope scope("rte_eth_tx_burst");
    auto& queue = *static_cast<TxQueue*>(cookie);
    if (queue.owner.is_inherited(queue)) return 0;
    queue.in_flow = true;
    doca_flow_port* flow = queue.owner.flow_;
    if (flow != nullptr) transmit(flow, {mbufs, count});
    queue.in_flow.store(false, std::memory_order_release);
    if (flow != nullptr || count == 0) return count;
    std::ignore = queue.log_once(DOCA_ERROR_BAD_STATE, "DPDK port {} cannot send: its Flow port has stopped", id);
    return 0;
}

}  // namespace softdpu::dpdk
