// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/statistics.hpp"

namespace softdpu::dpdk {

QueueCounters& PortStatistics::counters_of(std::deque<QueueCounters>& all, uint16_t queue) {
    while (all.size() <= queue) all.emplace_back();
    return all[queue];
}

rte_eth_stats PortStatistics::totals() {
    rte_eth_stats sums{};
    sums.imissed = dropped(netdev::Drop::kKernelOverflow);
    for (size_t queue = 0; queue < rx_.size(); ++queue) {
        const QueueCounters& counters = rx_[queue];
        sums.ipackets += counters.packets;
        sums.ibytes += counters.bytes;
        sums.imissed += counters.missed;
        sums.ierrors += counters.errors;
        sums.rx_nombuf += counters.failed_refills;
        if (queue >= RTE_ETHDEV_QUEUE_STAT_CNTRS) continue;
        sums.q_ipackets[queue] = counters.packets;
        sums.q_ibytes[queue] = counters.bytes;
        sums.q_errors[queue] = counters.missed + counters.errors;
    }
    for (size_t queue = 0; queue < tx_.size(); ++queue) {
        const QueueCounters& counters = tx_[queue];
        sums.opackets += counters.packets;
        sums.obytes += counters.bytes;
        sums.oerrors += counters.errors;
        if (queue >= RTE_ETHDEV_QUEUE_STAT_CNTRS) continue;
        sums.q_opackets[queue] = counters.packets;
        sums.q_obytes[queue] = counters.bytes;
    }
    return sums;
}

void PortStatistics::get(rte_eth_stats& stats) {
    using Stats = rte_eth_stats;
    stats = totals();
    for (const auto sum : {&Stats::ipackets, &Stats::opackets, &Stats::ibytes, &Stats::obytes, &Stats::imissed,
                           &Stats::ierrors, &Stats::oerrors, &Stats::rx_nombuf})
        stats.*sum -= at_reset_.*sum;
    for (const auto each :
         {&Stats::q_ipackets, &Stats::q_opackets, &Stats::q_ibytes, &Stats::q_obytes, &Stats::q_errors}) {
        for (size_t queue = 0; queue < RTE_ETHDEV_QUEUE_STAT_CNTRS; ++queue)
            (stats.*each)[queue] -= (at_reset_.*each)[queue];
    }
}

std::vector<std::string> PortStatistics::extended_names() {
    std::vector<std::string> names{"rx_filtered_packets"};
    for (size_t cause = 0; cause < kDropCauses; ++cause)
        names.push_back(std::string("dropped_") + name_of(static_cast<netdev::Drop>(cause)));
    return names;
}

std::vector<uint64_t> PortStatistics::extended_totals() {
    std::vector<uint64_t> values{filtered_};
    for (size_t cause = 0; cause < kDropCauses; ++cause) values.push_back(dropped(static_cast<netdev::Drop>(cause)));
    return values;
}

std::vector<uint64_t> PortStatistics::extended() {
    std::vector<uint64_t> values = extended_totals();
    for (size_t i = 0; i < values.size(); ++i) values[i] -= extended_at_reset_[i];
    return values;
}

void PortStatistics::reset_extended() {
    reset();
    extended_at_reset_ = extended_totals();
}

}  // namespace softdpu::dpdk
