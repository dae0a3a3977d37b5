// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/operations.hpp"

#include <rte_version.h>

#include <algorithm>

#include "libs/dpdk_bridge/driver/classify.hpp"
#include "libs/dpdk_bridge/driver/port.hpp"

namespace softdpu::dpdk {
namespace {

/// Runs `body` on the port for DPDK's function `call`, and returns as that does.
template <class Body>
int on_port(const char* call, const rte_eth_dev* ethdev, Body&& body) {
    DpdkPort& port = DpdkPort::of(*ethdev);
    if (port.context.refuses_child(call)) return -EPERM;
    return as_errno(api({call, "", 0}, [&] { return body(port); }));
}

template <class Change>
int on_filter(const char* call, const rte_eth_dev* ethdev, Change&& change) {
    return on_port(call, ethdev, [&](DpdkPort& port) { return update(port.steering.filter, change); });
}

/// Null for a hairpin queue, and for one that was never set up.
template <class Ring>
Ring* as_ring(void* queue) {
    return queue != &hairpin_mark ? static_cast<Ring*>(queue) : nullptr;
}

void add_life_cycle(eth_dev_ops& ops) {
    ops.dev_infos_get = [](rte_eth_dev* dev, rte_eth_dev_info* info) {
        DpdkPort::of(*dev).describe(*info);
        return 0;
    };
    ops.dev_configure = [](rte_eth_dev* dev) {
        return on_port("rte_eth_dev_configure", dev, [](DpdkPort& port) { return port.configure(); });
    };
    ops.dev_start = [](rte_eth_dev* dev) {
        return on_port("rte_eth_dev_start", dev, [](DpdkPort& port) { return port.start(); });
    };
    ops.dev_stop = [](rte_eth_dev* dev) {
        return on_port("rte_eth_dev_stop", dev, [](DpdkPort& port) { port.stop(); });
    };
    ops.dev_close = [](rte_eth_dev* dev) {
        return on_port("rte_eth_dev_close", dev, [](DpdkPort& port) { delete &port; });
    };
    ops.mtu_set = [](rte_eth_dev* dev, uint16_t mtu) {
        return on_port("rte_eth_dev_set_mtu", dev, [&](DpdkPort& port) { return port.set_mtu(mtu); });
    };
    ops.link_update = [](rte_eth_dev* dev, int /*waits*/) {
        return on_port("rte_eth_link_get", dev, [](DpdkPort& port) { port.publish_link(); });
    };
    ops.dev_set_link_up = [](rte_eth_dev* dev) {
        return on_port("rte_eth_dev_set_link_up", dev, [](DpdkPort& port) { port.set_link(true); });
    };
    ops.dev_set_link_down = [](rte_eth_dev* dev) {
        return on_port("rte_eth_dev_set_link_down", dev, [](DpdkPort& port) { port.set_link(false); });
    };
#if RTE_VERSION >= RTE_VERSION_NUM(24, 3, 0, 0)
    ops.dev_supported_ptypes_get = [](rte_eth_dev* /*dev*/, size_t* count) {
        *count = packet_types().size() - 1;
        return packet_types().data();
    };
#else
    ops.dev_supported_ptypes_get = [](rte_eth_dev* /*dev*/) { return packet_types().data(); };
#endif
}

void add_rx_queues(eth_dev_ops& ops) {
    ops.rx_queue_setup = [](rte_eth_dev* dev, uint16_t queue, uint16_t size, unsigned /*socket*/,
                            const rte_eth_rxconf* conf, rte_mempool* pool) {
        return on_port("rte_eth_rx_queue_setup", dev, [&](DpdkPort& port) {
            return pool != nullptr ? port.set_up_rx(queue, size, *conf, *pool)
                                   : unsupported("several pools in a queue");
        });
    };
    ops.rx_queue_release = [](rte_eth_dev* dev, uint16_t queue) {
        on_port("rte_eth_rx_queue_setup", dev, [&](DpdkPort& port) { port.release_rx(queue); });
    };
    ops.rx_queue_start = [](rte_eth_dev* dev, uint16_t queue) {
        return on_port("rte_eth_dev_rx_queue_start", dev, [&](DpdkPort& port) { return port.start_rx(queue); });
    };
    ops.rx_queue_stop = [](rte_eth_dev* dev, uint16_t queue) {
        return on_port("rte_eth_dev_rx_queue_stop", dev, [&](DpdkPort& port) { port.stop_rx(queue); });
    };
    ops.rxq_info_get = [](rte_eth_dev* dev, uint16_t queue, rte_eth_rxq_info* info) {
        if (const auto* ring = as_ring<RxRing>(dev->data->rx_queues[queue])) ring->describe(*info);
    };
}

void add_tx_queues(eth_dev_ops& ops) {
    ops.tx_queue_setup = [](rte_eth_dev* dev, uint16_t queue, uint16_t size, unsigned /*socket*/,
                            const rte_eth_txconf* conf) {
        return on_port("rte_eth_tx_queue_setup", dev, [&](DpdkPort& port) { port.set_up_tx(queue, size, *conf); });
    };
    ops.tx_queue_release = [](rte_eth_dev* dev, uint16_t queue) {
        on_port("rte_eth_tx_queue_setup", dev, [&](DpdkPort& port) { port.release_tx(queue); });
    };
    ops.tx_queue_start = [](rte_eth_dev* dev, uint16_t queue) {
        return on_port("rte_eth_dev_tx_queue_start", dev, [&](DpdkPort& port) { port.start_tx(queue); });
    };
    ops.tx_queue_stop = [](rte_eth_dev* dev, uint16_t queue) {
        return on_port("rte_eth_dev_tx_queue_stop", dev, [&](DpdkPort& port) { port.stop_tx(queue); });
    };
    ops.txq_info_get = [](rte_eth_dev* dev, uint16_t queue, rte_eth_txq_info* info) {
        if (const auto* ring = as_ring<TxRing>(dev->data->tx_queues[queue])) ring->describe(*info);
    };
    ops.tx_done_cleanup = [](void* queue, uint32_t /*most*/) {
        auto* ring = as_ring<TxRing>(queue);
        return ring != nullptr ? ring->clean_up() : -EINVAL;
    };
}

void add_hairpins(eth_dev_ops& ops) {
    ops.hairpin_cap_get = [](rte_eth_dev* dev, rte_eth_hairpin_cap* cap) {
        cap->max_nb_queues = UINT16_MAX;
        cap->max_rx_2_tx = cap->max_tx_2_rx = 1;
        cap->max_nb_desc = DpdkPort::kMaxDescriptors;
        return DpdkPort::of(*dev).context.is_representor ? -ENOTSUP : 0;
    };
    ops.rx_hairpin_queue_setup = [](rte_eth_dev* dev, uint16_t queue, uint16_t /*size*/,
                                    const rte_eth_hairpin_conf* conf) {
        return on_port("rte_eth_rx_hairpin_queue_setup", dev,
                       [&](DpdkPort& port) { return port.set_up_rx_hairpin(queue, *conf); });
    };
    ops.tx_hairpin_queue_setup = [](rte_eth_dev* dev, uint16_t queue, uint16_t /*size*/,
                                    const rte_eth_hairpin_conf* conf) {
        return on_port("rte_eth_tx_hairpin_queue_setup", dev,
                       [&](DpdkPort& port) { return port.set_up_tx_hairpin(queue, *conf); });
    };
    ops.hairpin_bind = [](rte_eth_dev* dev, uint16_t rx_port) {
        return on_port("rte_eth_hairpin_bind", dev, [&](DpdkPort& port) { return port.bind_hairpins(rx_port); });
    };
    ops.hairpin_unbind = [](rte_eth_dev* dev, uint16_t rx_port) {
        return on_port("rte_eth_hairpin_unbind", dev, [&](DpdkPort& port) { port.unbind_hairpins(rx_port); });
    };
    ops.hairpin_get_peer_ports = [](rte_eth_dev* dev, uint16_t* ports, size_t room, uint32_t of_senders) {
        std::vector<uint16_t> peers;
        const int error = on_port("rte_eth_hairpin_get_peer_ports", dev,
                                  [&](DpdkPort& port) { peers = port.hairpins.peer_ports(of_senders != 0); });
        if (error != 0 || peers.size() > room) return error != 0 ? error : -ERANGE;
        std::ranges::copy(peers, ports);
        return static_cast<int>(peers.size());
    };
}

void add_filters(eth_dev_ops& ops) {
    ops.promiscuous_enable = [](rte_eth_dev* dev) {
        return on_filter("rte_eth_promiscuous_enable", dev, [](MacFilter& filter) { filter.is_promiscuous = true; });
    };
    ops.promiscuous_disable = [](rte_eth_dev* dev) {
        return on_filter("rte_eth_promiscuous_disable", dev, [](MacFilter& filter) { filter.is_promiscuous = false; });
    };
    ops.allmulticast_enable = [](rte_eth_dev* dev) {
        return on_filter("rte_eth_allmulticast_enable", dev,
                         [](MacFilter& filter) { filter.takes_all_multicast = true; });
    };
    ops.allmulticast_disable = [](rte_eth_dev* dev) {
        return on_filter("rte_eth_allmulticast_disable", dev,
                         [](MacFilter& filter) { filter.takes_all_multicast = false; });
    };
    ops.mac_addr_set = [](rte_eth_dev* dev, rte_ether_addr* address) {
        return on_filter("rte_eth_dev_default_mac_addr_set", dev,
                         [&](MacFilter& filter) { filter.addresses[0] = *address; });
    };
    ops.mac_addr_add = [](rte_eth_dev* dev, rte_ether_addr* address, uint32_t index, uint32_t /*pool*/) {
        return on_filter("rte_eth_dev_mac_addr_add", dev,
                         [&](MacFilter& filter) { filter.addresses[index] = *address; });
    };
    ops.mac_addr_remove = [](rte_eth_dev* dev, uint32_t index) {
        on_filter("rte_eth_dev_mac_addr_remove", dev, [&](MacFilter& filter) { filter.addresses.erase(index); });
    };
    ops.set_mc_addr_list = [](rte_eth_dev* dev, rte_ether_addr* groups, uint32_t count) {
        return on_filter("rte_eth_dev_set_mc_addr_list", dev,
                         [&](MacFilter& filter) { filter.groups.assign(groups, groups + count); });
    };
}

void add_rss(eth_dev_ops& ops) {
    ops.rss_hash_update = [](rte_eth_dev* dev, rte_eth_rss_conf* conf) {
        return on_port("rte_eth_dev_rss_hash_update", dev, [&](DpdkPort& port) {
            return update(port.steering.rss, [&](RssSetting& rss) { return rss.set_hash(*conf); });
        });
    };
    ops.rss_hash_conf_get = [](rte_eth_dev* dev, rte_eth_rss_conf* conf) {
        const RssSetting& rss = *DpdkPort::of(*dev).steering.rss.get();
        if (conf->rss_key != nullptr && conf->rss_key_len < rss.key.size()) return -EINVAL;
        if (conf->rss_key != nullptr) std::ranges::copy(rss.key, conf->rss_key);
        conf->rss_key_len = sizeof(rss.key);
        conf->rss_hf = rss.types;
        return 0;
    };
    ops.reta_update = [](rte_eth_dev* dev, rte_eth_rss_reta_entry64* groups, uint16_t size) {
        return on_port("rte_eth_dev_rss_reta_update", dev,
                       [&](DpdkPort& port) { return port.set_redirection(groups, size); });
    };
    ops.reta_query = [](rte_eth_dev* dev, rte_eth_rss_reta_entry64* groups, uint16_t size) {
        return on_port("rte_eth_dev_rss_reta_query", dev,
                       [&](DpdkPort& port) { return port.steering.rss.get()->get_queues(groups, size); });
    };
}

/// Fills `to` if it has room for all, and returns the number that it needs, as each of DPDK's calls for xstats does.
template <class To, class Get, class Convert>
int list_xstats(const char* call, const rte_eth_dev* ethdev, To* to, unsigned room, Get&& get, Convert&& convert) {
    size_t count = 0;
    const int error = on_port(call, ethdev, [&](DpdkPort& port) {
        const auto all = get(port.statistics);
        count = all.size();
        for (size_t i = 0; to != nullptr && room >= count && i < count; ++i) convert(to[i], i, all[i]);
    });
    return error != 0 ? error : static_cast<int>(count);
}

void add_statistics(eth_dev_ops& ops) {
    ops.stats_get = [](rte_eth_dev* dev, rte_eth_stats* stats) {
        return on_port("rte_eth_stats_get", dev, [&](DpdkPort& port) { port.statistics.get(*stats); });
    };
    ops.stats_reset = [](rte_eth_dev* dev) {
        return on_port("rte_eth_stats_reset", dev, [](DpdkPort& port) { port.statistics.reset(); });
    };
    ops.xstats_reset = [](rte_eth_dev* dev) {
        return on_port("rte_eth_xstats_reset", dev, [](DpdkPort& port) { port.statistics.reset_extended(); });
    };
    ops.xstats_get = [](rte_eth_dev* dev, rte_eth_xstat* stats, unsigned room) {
        return list_xstats(
            "rte_eth_xstats_get", dev, stats, room, [](PortStatistics& all) { return all.extended(); },
            [](rte_eth_xstat& to, size_t id, uint64_t value) { to = {id, value}; });
    };
    ops.xstats_get_names = [](rte_eth_dev* dev, rte_eth_xstat_name* names, unsigned room) {
        return list_xstats(
            "rte_eth_xstats_get_names", dev, names, room,
            [](const PortStatistics& /*all*/) { return PortStatistics::extended_names(); },
            [](rte_eth_xstat_name& to, size_t /*id*/, const std::string& name) {
                to.name[name.copy(to.name, sizeof(to.name) - 1)] = '\0';
            });
    };
}

}  // namespace

const eth_dev_ops& ethdev_operations() {
    static const eth_dev_ops table = [] {
        eth_dev_ops ops{};
        for (const auto add :
             {add_life_cycle, add_rx_queues, add_tx_queues, add_hairpins, add_filters, add_rss, add_statistics})
            add(ops);
        return ops;
    }();
    return table;
}

void set_burst_functions(rte_eth_dev& ethdev) {
    ethdev.rx_pkt_burst = [](void* queue, rte_mbuf** mbufs, uint16_t room) {
        auto* ring = as_ring<RxRing>(queue);
        return ring != nullptr ? ring->receive(mbufs, room) : uint16_t{0};
    };
    ethdev.tx_pkt_burst = [](void* queue, rte_mbuf** mbufs, uint16_t count) {
        auto* ring = as_ring<TxRing>(queue);
        return ring != nullptr ? ring->transmit(mbufs, count) : uint16_t{0};
    };
    ethdev.rx_queue_count = [](void* queue) {
        const auto* ring = as_ring<RxRing>(queue);
        return ring != nullptr ? ring->used_descriptors() : 0;
    };
    ethdev.rx_descriptor_status = [](void* queue, uint16_t offset) {
        const auto* ring = as_ring<RxRing>(queue);
        return ring != nullptr ? ring->descriptor_status(offset) : -EINVAL;
    };
    ethdev.tx_descriptor_status = [](void* queue, uint16_t offset) {
        const auto* ring = as_ring<TxRing>(queue);
        return ring != nullptr ? ring->descriptor_status(offset) : -EINVAL;
    };
}

int as_errno(Status status) {
    switch (status) {
        case DOCA_SUCCESS:
            return 0;
        case DOCA_ERROR_INVALID_VALUE:
            return -EINVAL;
        case DOCA_ERROR_NO_MEMORY:
            return -ENOMEM;
        case DOCA_ERROR_NOT_SUPPORTED:
            return -ENOTSUP;
        case DOCA_ERROR_NOT_FOUND:
            return -ENODEV;
        case DOCA_ERROR_ALREADY_EXIST:
            return -EEXIST;
        case DOCA_ERROR_IN_USE:
            return -EBUSY;
        default:
            return -EIO;
    }
}

}  // namespace softdpu::dpdk
