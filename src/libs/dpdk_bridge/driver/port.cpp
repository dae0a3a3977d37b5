// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/port.hpp"

#include "libs/dpdk_bridge/driver/operations.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::dpdk {
namespace {

constexpr uint16_t kDefaultDescriptors = 256;
constexpr uint64_t kRxOffloads = RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_RSS_HASH;
constexpr uint64_t kTxOffloads = TxRing::kChecksumOffloads | TxRing::kSegmentationOffloads |
                                 RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;

/// Null unless that is an open port of this driver's.
DpdkPort* find_port(uint16_t id) {
    const bool is_ours = id < RTE_MAX_ETHPORTS && rte_eth_devices[id].dev_ops == &ethdev_operations();
    return is_ours ? &DpdkPort::of(rte_eth_devices[id]) : nullptr;
}

}  // namespace

Status fail_inherited() {
    diag::report(diag::Rule::kInheritedHandle, {}, "a forked child used its parent's DPDK ports");
    return fail(DOCA_ERROR_BAD_STATE, "the DPDK ports are the parent process's; fork before rte_eal_init, or exec");
}

DpdkPort::DpdkPort(rte_eth_dev& ethdev, const PciFunction& function, bool is_representor)
    : context{netdev::Nic::of(function), ethdev.data->port_id, is_representor},
      steering(context.nic, context.port_id),
      statistics(context.nic.drops, steering.filtered),
      hairpins(context.nic, context.port_id),
      ethdev_(ethdev),
      data_(*ethdev.data) {}

void DpdkPort::describe(rte_eth_dev_info& info) const {
    info.min_mtu = RTE_ETHER_MIN_MTU;
    info.max_mtu = kMaxMtu;
    info.min_rx_bufsize = 32;
    info.max_rx_pktlen = netdev::kMaxFrame;
    info.max_rx_queues = info.max_tx_queues = std::min<uint16_t>(netdev::Nic::kMaxQueues, RTE_MAX_QUEUES_PER_PORT);
    info.max_mac_addrs = kMacAddresses;
    info.rx_offload_capa = info.rx_queue_offload_capa = kRxOffloads;
    info.tx_offload_capa = info.tx_queue_offload_capa = kTxOffloads;
    info.reta_size = RssSetting::kTableSize;
    info.hash_key_size = sizeof(netdev::RssKey);
    info.flow_type_rss_offloads = RssSetting::kTypes;
    info.rx_desc_lim.nb_max = info.tx_desc_lim.nb_max = kMaxDescriptors;
    info.speed_capa = RTE_ETH_LINK_SPEED_100G;
    info.default_rxportconf = info.default_txportconf = {netdev::kBurst, kDefaultDescriptors, 1};
    info.switch_info.name = data_.name;
    info.switch_info.domain_id = context.is_representor ? data_.backer_port_id : data_.port_id;
    info.switch_info.port_id = context.is_representor ? data_.representor_id : UINT16_MAX;
}

Status DpdkPort::configure() {
    const rte_eth_conf& conf = data_.dev_conf;
    if (conf.intr_conf.rxq != 0) return unsupported("receive interrupts");
    if ((conf.rxmode.mq_mode & ~RTE_ETH_MQ_RX_RSS_FLAG) != 0 || conf.txmode.mq_mode != RTE_ETH_MQ_TX_NONE)
        return unsupported("DCB and VMDq");
    SOFTDPU_TRY(update(steering.rss, [&](RssSetting& rss) {
        rss = {};
        return conf.rxmode.mq_mode == RTE_ETH_MQ_RX_RSS ? rss.set_hash(conf.rx_adv_conf.rss_conf) : DOCA_SUCCESS;
    }));
    context.mtu = data_.mtu;
    has_own_redirection_ = false;
    return spread_over_queues();
}

Status DpdkPort::spread_over_queues() {
    std::vector<uint16_t> queues;
    for (uint16_t queue = 0; queue < data_.nb_rx_queues; ++queue) {
        if (!hairpins.receivers.contains(queue)) queues.push_back(queue);
    }
    if (has_own_redirection_ || queues.empty()) return DOCA_SUCCESS;
    return update(steering.rss, [&](RssSetting& rss) {
        for (size_t i = 0; i < rss.queues.size(); ++i) rss.queues[i] = queues[i % queues.size()];
    });
}

Status DpdkPort::set_redirection(const rte_eth_rss_reta_entry64* groups, uint16_t size) {
    SOFTDPU_TRY(update(steering.rss, [&](RssSetting& rss) { return rss.set_queues(groups, size); }));
    has_own_redirection_ = true;
    return DOCA_SUCCESS;
}

Status DpdkPort::set_mtu(uint16_t mtu) {
    // A stopped port may yet get other queues, and `start` checks those.
    if (is_started_) {
        for (const auto& [queue, ring] : rx_) SOFTDPU_TRY(ring.check_mtu(mtu));
    }
    context.mtu = mtu;
    return DOCA_SUCCESS;
}

/// The queues come first, since a FIFO or a cable delivers as soon as the Nic starts.
Status DpdkPort::start() {
    is_started_ = true;
    Status status = start_queues();
    if (status == DOCA_SUCCESS) status = context.nic.start(context.port_id);
    is_started_ = status == DOCA_SUCCESS;
    if (!is_started_) stop_queues();
    publish_link();
    return status;
}

Status DpdkPort::start_queues() {
    for (auto& [queue, ring] : rx_) {
        if (!ring.starts_deferred()) SOFTDPU_TRY(start_rx(queue));
        SOFTDPU_TRY(attach(queue, ring));
    }
    for (const auto& [queue, ring] : tx_) {
        if (!ring.starts_deferred()) start_tx(queue);
    }
    for (auto& [queue, receiver] : hairpins.receivers) SOFTDPU_TRY(attach(queue, receiver));
    SOFTDPU_TRY(hairpins.bind(hairpins, true));
    SOFTDPU_TRY(spread_over_queues());
    context.nic.set_default_queue(&steering);
    return DOCA_SUCCESS;
}

void DpdkPort::stop() {
    if (!std::exchange(is_started_, false)) return;
    context.nic.stop([this] { stop_queues(); });
    publish_link();
}

void DpdkPort::stop_queues() {
    unbind_hairpins(RTE_MAX_ETHPORTS);
    context.nic.set_default_queue(nullptr);
    steering.summarize();
    for (const auto& [queue, receiver] : hairpins.receivers) detach(queue);
    for (const auto& [queue, ring] : rx_) {
        detach(queue);
        stop_rx(queue);
    }
    for (const auto& [queue, ring] : tx_) stop_tx(queue);
}

void DpdkPort::set_link(bool is_up) {
    if (context.is_link_up.exchange(is_up) == is_up) return;
    publish_link();
    if (is_started_ && data_.dev_conf.intr_conf.lsc != 0)
        rte_eth_dev_callback_process(&ethdev_, RTE_ETH_EVENT_INTR_LSC, nullptr);
}

void DpdkPort::publish_link() {
    const bool is_up = is_started_ && context.is_link_up;
    rte_eth_link link{};
    link.link_speed = is_up ? RTE_ETH_SPEED_NUM_100G : RTE_ETH_SPEED_NUM_NONE;
    link.link_duplex = RTE_ETH_LINK_FULL_DUPLEX;
    link.link_autoneg = RTE_ETH_LINK_AUTONEG;
    link.link_status = is_up ? RTE_ETH_LINK_UP : RTE_ETH_LINK_DOWN;
    rte_eth_linkstatus_set(&ethdev_, &link);
}

Status DpdkPort::set_up_rx(uint16_t queue, uint16_t size, rte_eth_rxconf conf, rte_mempool& pool) {
    conf.offloads |= data_.dev_conf.rxmode.offloads;
    RxRing& ring = rx_.try_emplace(queue, context, statistics.rx(queue), size, conf, pool).first->second;
    if (const Status status = ring.check_mtu(context.mtu); status != DOCA_SUCCESS) {
        rx_.erase(queue);
        return status;
    }
    data_.rx_queues[queue] = &ring;
    return DOCA_SUCCESS;
}

void DpdkPort::set_up_tx(uint16_t queue, uint16_t size, rte_eth_txconf conf) {
    conf.offloads |= data_.dev_conf.txmode.offloads;
    data_.tx_queues[queue] = &tx_.try_emplace(queue, context, statistics.tx(queue), size, conf).first->second;
}

Status DpdkPort::set_up_rx_hairpin(uint16_t queue, const rte_eth_hairpin_conf& conf) {
    SOFTDPU_TRY(hairpins.add_receiver(queue, conf));
    data_.rx_queues[queue] = &hairpin_mark;
    return DOCA_SUCCESS;
}

Status DpdkPort::set_up_tx_hairpin(uint16_t queue, const rte_eth_hairpin_conf& conf) {
    SOFTDPU_TRY(hairpins.add_sender(queue, conf));
    data_.tx_queues[queue] = &hairpin_mark;
    return DOCA_SUCCESS;
}

void DpdkPort::release_rx(uint16_t queue) {
    detach(queue);
    rx_.erase(queue);
    hairpins.receivers.erase(queue);
    data_.rx_queue_state[queue] = RTE_ETH_QUEUE_STATE_STOPPED;
}

void DpdkPort::release_tx(uint16_t queue) {
    tx_.erase(queue);
    hairpins.senders.erase(queue);
    data_.tx_queue_state[queue] = RTE_ETH_QUEUE_STATE_STOPPED;
}

Status DpdkPort::attach(uint16_t queue, netdev::RxQueue& receiver) {
    SOFTDPU_TRY(context.nic.attach_queue(queue, receiver));
    attached_.insert(queue);
    return DOCA_SUCCESS;
}

void DpdkPort::detach(uint16_t queue) {
    if (attached_.erase(queue) != 0) context.nic.detach_queue(queue);
}

Status DpdkPort::start_rx(uint16_t queue) {
    RxRing& ring = rx_.at(queue);
    SOFTDPU_TRY(ring.check_mtu(context.mtu));
    SOFTDPU_TRY(ring.fill());
    data_.rx_queue_state[queue] = RTE_ETH_QUEUE_STATE_STARTED;
    return DOCA_SUCCESS;
}

void DpdkPort::stop_rx(uint16_t queue) {
    rx_.at(queue).drain();
    data_.rx_queue_state[queue] = RTE_ETH_QUEUE_STATE_STOPPED;
}

void DpdkPort::start_tx(uint16_t queue) {
    tx_.at(queue).start();
    data_.tx_queue_state[queue] = RTE_ETH_QUEUE_STATE_STARTED;
}

void DpdkPort::stop_tx(uint16_t queue) {
    tx_.at(queue).stop();
    data_.tx_queue_state[queue] = RTE_ETH_QUEUE_STATE_STOPPED;
}

Status DpdkPort::bind_hairpins(uint16_t rx_port) {
    for (const uint16_t id : hairpins.peer_ports(true)) {
        if (rx_port != RTE_MAX_ETHPORTS && rx_port != id) continue;
        DpdkPort* peer = find_port(id);
        if (peer == nullptr)
            return fail(DOCA_ERROR_NOT_FOUND, "the hairpin's peer, port {}, is no port of softdpu's", id);
        if (!peer->is_started_) return fail(DOCA_ERROR_IN_USE, "the hairpin's peer, port {}, is not started", id);
        SOFTDPU_TRY(hairpins.bind(peer->hairpins, false));
    }
    return DOCA_SUCCESS;
}

void DpdkPort::unbind_hairpins(uint16_t rx_port) const {
    for (const uint16_t id : hairpins.peer_ports(true)) {
        DpdkPort* peer = find_port(id);
        if (peer != nullptr && (rx_port == RTE_MAX_ETHPORTS || rx_port == id)) hairpins.unbind(peer->hairpins);
    }
}

}  // namespace softdpu::dpdk
