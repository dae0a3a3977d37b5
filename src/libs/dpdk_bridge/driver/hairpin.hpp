// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_ethdev.h>

#include <map>

#include "runtime/netdev/nic.hpp"

namespace softdpu::dpdk {

/// The hairpin queues of a port. Frames for a receiving one leave by the wire of its peer's port, unseen by the
/// program.
class Hairpins {
public:
    class Receiver final : public netdev::RxQueue {
    public:
        Receiver(netdev::Nic& nic, const rte_eth_hairpin_peer& sender) : peer(sender), nic_(nic) {}

        size_t deliver(std::span<const netdev::Frame> frames) override;

        const rte_eth_hairpin_peer peer;
        /// Null until the queue is bound.
        std::atomic<netdev::Nic*> exit{nullptr};

    private:
        netdev::Nic& nic_;
    };

    Hairpins(netdev::Nic& nic, uint16_t port_id) : nic_(nic), port_id_(port_id) {}

    Status add_receiver(uint16_t queue, const rte_eth_hairpin_conf& conf);
    Status add_sender(uint16_t queue, const rte_eth_hairpin_conf& conf);
    /// The ports that the senders, or the receivers, lead to.
    std::vector<uint16_t> peer_ports(bool of_senders) const;

    /// Connects this port's senders to their receivers in `other`. With `is_automatic`, only those without manual_bind.
    Status bind(Hairpins& other, bool is_automatic);
    void unbind(Hairpins& other) const;

    std::map<uint16_t, Receiver> receivers;
    std::map<uint16_t, rte_eth_hairpin_conf> senders;

private:
    Status check(const rte_eth_hairpin_conf& conf) const;

    netdev::Nic& nic_;
    uint16_t port_id_;
};

}  // namespace softdpu::dpdk
