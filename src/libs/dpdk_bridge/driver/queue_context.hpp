// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_ether.h>

#include <atomic>

#include "runtime/base/life_cycle.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::dpdk {

/// What a frame may have beyond the MTU: an Ethernet header and two VLAN tags.
inline constexpr uint32_t kFrameOverhead = RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN;

/// Fails a call in a forked child, which shares the memory of DPDK's ports and pools with its parent.
Status fail_inherited();

/// What the queues of a port share.
struct QueueContext {
    /// Whether this is a forked child, which must not use the queues. Logs the first such use.
    bool refuses_child(const char* call) {
        if (!origin.inherited()) [[likely]]
            return false;
        const CallScope scope(call);
        if (!has_refused.exchange(true)) std::ignore = fail_inherited();
        return true;
    }

    netdev::Nic& nic;
    const uint16_t port_id;
    const bool is_representor;
    std::atomic<uint32_t> mtu{RTE_ETHER_MTU};
    std::atomic<bool> is_link_up{true};
    OwnerProcess origin{};
    std::atomic<bool> has_refused{false};
};

}  // namespace softdpu::dpdk
