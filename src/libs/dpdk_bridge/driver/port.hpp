// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <ethdev_driver.h>

#include <map>
#include <set>

#include "libs/dpdk_bridge/driver/default_steering.hpp"
#include "libs/dpdk_bridge/driver/hairpin.hpp"
#include "libs/dpdk_bridge/driver/rx_ring.hpp"
#include "libs/dpdk_bridge/driver/statistics.hpp"
#include "libs/dpdk_bridge/driver/tx_ring.hpp"

namespace softdpu::dpdk {

/// The driver's state of one ethdev: its queues, and their life cycle. DPDK's rules for threads hold: one at a time
/// configures a port, and not a queue that is in a burst.
class DpdkPort {
public:
    static constexpr uint16_t kMaxMtu = netdev::kMaxFrame - kFrameOverhead;
    static constexpr uint32_t kMacAddresses = RTE_ETH_NUM_RECEIVE_MAC_ADDR;
    static constexpr uint16_t kMaxDescriptors = 32768;

    static DpdkPort& of(const rte_eth_dev& ethdev) { return *static_cast<DpdkPort*>(ethdev.process_private); }

    DpdkPort(rte_eth_dev& ethdev, const PciFunction& function, bool is_representor);
    DpdkPort(const DpdkPort&) = delete;
    DpdkPort& operator=(const DpdkPort&) = delete;
    ~DpdkPort() { stop(); }

    void describe(rte_eth_dev_info& info) const;
    Status configure();
    Status set_mtu(uint16_t mtu);
    Status start();
    void stop();
    void set_link(bool is_up);
    void publish_link();

    Status set_up_rx(uint16_t queue, uint16_t size, rte_eth_rxconf conf, rte_mempool& pool);
    void set_up_tx(uint16_t queue, uint16_t size, rte_eth_txconf conf);
    Status set_up_rx_hairpin(uint16_t queue, const rte_eth_hairpin_conf& conf);
    Status set_up_tx_hairpin(uint16_t queue, const rte_eth_hairpin_conf& conf);
    void release_rx(uint16_t queue);
    void release_tx(uint16_t queue);
    Status start_rx(uint16_t queue);
    void stop_rx(uint16_t queue);
    void start_tx(uint16_t queue);
    void stop_tx(uint16_t queue);

    /// Each takes RTE_MAX_ETHPORTS for all ports.
    Status bind_hairpins(uint16_t rx_port);
    void unbind_hairpins(uint16_t rx_port) const;
    Status set_redirection(const rte_eth_rss_reta_entry64* groups, uint16_t size);

    QueueContext context;
    DefaultSteering steering;
    PortStatistics statistics;
    Hairpins hairpins;

private:
    Status start_queues();
    void stop_queues();
    Status attach(uint16_t queue, netdev::RxQueue& receiver);
    void detach(uint16_t queue);
    Status spread_over_queues();

    rte_eth_dev& ethdev_;
    rte_eth_dev_data& data_;
    std::map<uint16_t, RxRing> rx_;
    std::map<uint16_t, TxRing> tx_;
    /// The receive queues that are started.
    std::set<uint16_t> attached_;
    bool is_started_ = false;
    bool has_own_redirection_ = false;
};

}  // namespace softdpu::dpdk
