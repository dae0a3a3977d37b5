// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_ethdev.h>

#include <deque>
#include <string>
#include <vector>

#include "libs/dpdk_bridge/driver/counters.hpp"
#include "runtime/netdev/drop.hpp"

namespace softdpu::dpdk {

/// A port's counters, in DPDK's forms. A reset only remembers their values, so it may come during a burst.
class PortStatistics {
public:
    PortStatistics(const netdev::DropCounters& drops, const std::atomic<uint64_t>& filtered)
        : drops_(drops), filtered_(filtered) {}

    /// Makes the counters of a queue number at their first use.
    QueueCounters& rx(uint16_t queue) { return counters_of(rx_, queue); }
    QueueCounters& tx(uint16_t queue) { return counters_of(tx_, queue); }

    void get(rte_eth_stats& stats);
    void reset() { at_reset_ = totals(); }

    static std::vector<std::string> extended_names();
    std::vector<uint64_t> extended();
    void reset_extended();

private:
    static constexpr size_t kDropCauses = static_cast<size_t>(netdev::Drop::kCount);

    static QueueCounters& counters_of(std::deque<QueueCounters>& all, uint16_t queue);
    uint64_t dropped(netdev::Drop cause) const { return drops_.total(cause); }
    rte_eth_stats totals();
    std::vector<uint64_t> extended_totals();

    const netdev::DropCounters& drops_;
    const std::atomic<uint64_t>& filtered_;
    std::deque<QueueCounters> rx_;
    std::deque<QueueCounters> tx_;
    rte_eth_stats at_reset_ = totals();
    std::vector<uint64_t> extended_at_reset_ = extended_totals();
};

}  // namespace softdpu::dpdk
