// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/hairpin.hpp"

#include <set>

namespace softdpu::dpdk {

size_t Hairpins::Receiver::deliver(std::span<const netdev::Frame> frames) {
    if (netdev::Nic* bound = exit) {
        bound->output(netdev::Exit::kWire, frames);
    } else {
        nic_.drops.count(netdev::Drop::kNoQueue, frames.size(), "a hairpin queue that is not bound");
    }
    return frames.size();
}

Status Hairpins::check(const rte_eth_hairpin_conf& conf) const {
    if (conf.peers[0].port == port_id_ || (conf.manual_bind != 0 && conf.tx_explicit != 0)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "a hairpin between the ports {} and {} needs manual_bind and tx_explicit",
                port_id_, conf.peers[0].port);
}

Status Hairpins::add_receiver(uint16_t queue, const rte_eth_hairpin_conf& conf) {
    SOFTDPU_TRY(check(conf));
    receivers.try_emplace(queue, nic_, conf.peers[0]);
    return DOCA_SUCCESS;
}

Status Hairpins::add_sender(uint16_t queue, const rte_eth_hairpin_conf& conf) {
    SOFTDPU_TRY(check(conf));
    senders[queue] = conf;
    return DOCA_SUCCESS;
}

std::vector<uint16_t> Hairpins::peer_ports(bool of_senders) const {
    std::set<uint16_t> ports;
    if (of_senders) {
        for (const auto& [queue, conf] : senders) ports.insert(conf.peers[0].port);
    } else {
        for (const auto& [queue, receiver] : receivers) ports.insert(receiver.peer.port);
    }
    return {ports.begin(), ports.end()};
}

Status Hairpins::bind(Hairpins& other, bool is_automatic) {
    std::vector<Receiver*> peers;
    for (const auto& [queue, conf] : senders) {
        const rte_eth_hairpin_peer& peer = conf.peers[0];
        if (peer.port != other.port_id_ || (is_automatic && conf.manual_bind != 0)) continue;
        const auto found = other.receivers.find(peer.queue);
        if (found == other.receivers.end() || found->second.peer.port != port_id_ ||
            found->second.peer.queue != queue) {
            return fail(
                DOCA_ERROR_INVALID_VALUE,
                "the peer of hairpin queue {} of port {} is queue {} of port {}, which does not lead back to it", queue,
                port_id_, peer.queue, peer.port);
        }
        peers.push_back(&found->second);
    }
    for (Receiver* receiver : peers) receiver->exit = &nic_;
    return DOCA_SUCCESS;
}

void Hairpins::unbind(Hairpins& other) const {
    for (auto& [queue, receiver] : other.receivers) {
        if (receiver.peer.port == port_id_) receiver.exit = nullptr;
    }
}

}  // namespace softdpu::dpdk
