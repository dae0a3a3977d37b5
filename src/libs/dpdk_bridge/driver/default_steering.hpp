// SPDX-License-Identifier: Apache-2.0
// What a port does with arriving frames while no Flow port steers them: it filters by address, and spreads by RSS.
#pragma once

#include <rte_ethdev.h>

#include <array>
#include <map>
#include <vector>

#include "runtime/netdev/nic.hpp"
#include "runtime/netdev/toeplitz.hpp"

namespace softdpu::dpdk {

struct MacFilter {
    bool accepts(const rte_ether_addr& destination) const;

    bool is_promiscuous = false;
    bool takes_all_multicast = false;
    /// By DPDK's index. The first is the port's own.
    std::map<uint32_t, rte_ether_addr> addresses;
    std::vector<rte_ether_addr> groups;
};

struct RssSetting {
    static constexpr uint64_t kTypes = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_L3_SRC_ONLY |
                                       RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | RTE_ETH_RSS_L4_DST_ONLY;
    static constexpr uint16_t kTableSize = 512;

    /// Takes the types, and the key if there is one.
    Status set_hash(const rte_eth_rss_conf& conf);
    Status set_queues(const rte_eth_rss_reta_entry64* groups, uint16_t size);
    Status get_queues(rte_eth_rss_reta_entry64* groups, uint16_t size) const;
    /// 0 for a frame of none of the types.
    uint32_t hash(std::span<const uint8_t> frame) const;

    uint64_t types = 0;
    netdev::RssKey key = netdev::kDefaultRssKey;
    netdev::Toeplitz toeplitz{key};
    /// The redirection table, which the hash's low bits index.
    std::array<uint16_t, kTableSize> queues{};
};

class DefaultSteering final : public netdev::RxQueue {
public:
    DefaultSteering(netdev::Nic& nic, uint16_t port_id);

    size_t deliver(std::span<const netdev::Frame> frames) override;
    /// Logs how many frames the filter has refused since the last call, if any.
    void summarize();

    /// Changed by `update`.
    RcuPointer<MacFilter> filter;
    RcuPointer<RssSetting> rss;
    /// The frames that the filter has refused.
    std::atomic<uint64_t> filtered{0};

private:
    netdev::Nic& nic_;
    uint16_t port_id_;
    uint64_t summarized_ = 0;
};

/// Replaces the setting by a copy that `change` has changed, unless that fails.
template <class Setting, class Change>
Status update(RcuPointer<Setting>& setting, Change&& change) {
    auto copy = std::make_unique<Setting>(*setting.get());
    if constexpr (std::is_void_v<decltype(change(*copy))>) {
        change(*copy);
    } else {
        SOFTDPU_TRY(change(*copy));
    }
    setting.replace(copy.release());
    return DOCA_SUCCESS;
}

}  // namespace softdpu::dpdk
