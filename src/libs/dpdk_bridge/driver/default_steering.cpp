// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/default_steering.hpp"

#include <fmt/format.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/netdev/offload.hpp"

namespace softdpu::dpdk {
namespace {

constexpr uint64_t kIp4Types = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER;
constexpr uint64_t kIp6Types = RTE_ETH_RSS_IP & ~kIp4Types;

/// The types that make the hash cover this packet's ports.
uint64_t transport_types(const netdev::Layers& layers) {
    if (layers.has_transport() && layers.protocol == IPPROTO_TCP)
        return layers.is_ip4 ? RTE_ETH_RSS_NONFRAG_IPV4_TCP : RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_IPV6_TCP_EX;
    if (layers.has_transport() && layers.protocol == IPPROTO_UDP)
        return layers.is_ip4 ? RTE_ETH_RSS_NONFRAG_IPV4_UDP : RTE_ETH_RSS_NONFRAG_IPV6_UDP | RTE_ETH_RSS_IPV6_UDP_EX;
    return 0;
}

/// The half of `pair`, a source and then a destination, that `types` selects, or both.
std::span<const uint8_t> select_ends(std::span<const uint8_t> pair, uint64_t types, uint64_t source,
                                     uint64_t destination) {
    if ((types & (source | destination)) == source) return pair.first(pair.size() / 2);
    if ((types & (source | destination)) == destination) return pair.last(pair.size() / 2);
    return pair;
}

/// Calls `visit` with the index and the queue of each entry that the groups' masks select.
template <class Group, class Visit>
Status for_selected(Group* groups, uint16_t size, Visit&& visit) {
    if (size != RssSetting::kTableSize)
        return fail(DOCA_ERROR_INVALID_VALUE, "the redirection table has {} entries, not {}", RssSetting::kTableSize,
                    size);
    for (size_t index = 0; index < size; ++index) {
        Group& group = groups[index / RTE_ETH_RETA_GROUP_SIZE];
        const size_t entry = index % RTE_ETH_RETA_GROUP_SIZE;
        if ((group.mask >> entry & 1) != 0) visit(index, group.reta[entry]);
    }
    return DOCA_SUCCESS;
}

}  // namespace

bool MacFilter::accepts(const rte_ether_addr& destination) const {
    const auto is_it = [&](const rte_ether_addr& other) { return rte_is_same_ether_addr(&destination, &other) != 0; };
    return is_promiscuous || rte_is_broadcast_ether_addr(&destination) != 0 ||
           (takes_all_multicast && rte_is_multicast_ether_addr(&destination) != 0) ||
           std::ranges::any_of(addresses, [&](const auto& entry) { return is_it(entry.second); }) ||
           std::ranges::any_of(groups, is_it);
}

Status RssSetting::set_hash(const rte_eth_rss_conf& conf) {
    if (conf.rss_key != nullptr) {
        if (conf.rss_key_len != key.size())
            return fail(DOCA_ERROR_INVALID_VALUE, "the RSS key has {} bytes; it must have {}", conf.rss_key_len,
                        key.size());
        std::copy_n(conf.rss_key, key.size(), key.begin());
        toeplitz = netdev::Toeplitz(key);
    }
    types = conf.rss_hf;
    return DOCA_SUCCESS;
}

Status RssSetting::set_queues(const rte_eth_rss_reta_entry64* groups, uint16_t size) {
    return for_selected(groups, size, [&](size_t index, uint16_t queue) { queues[index] = queue; });
}

Status RssSetting::get_queues(rte_eth_rss_reta_entry64* groups, uint16_t size) const {
    return for_selected(groups, size, [&](size_t index, uint16_t& queue) { queue = queues[index]; });
}

uint32_t RssSetting::hash(std::span<const uint8_t> frame) const {
    const std::optional<netdev::Layers> layers = types != 0 ? netdev::find_layers(frame) : std::nullopt;
    if (!layers) return 0;
    const bool covers_ports = (types & transport_types(*layers)) != 0;
    if (!covers_ports && (types & (layers->is_ip4 ? kIp4Types : kIp6Types)) == 0) return 0;
    const auto addresses =
        select_ends(layers->is_ip4 ? frame.subspan(layers->l3 + 12, 8) : frame.subspan(layers->l3 + 8, 32), types,
                    RTE_ETH_RSS_L3_SRC_ONLY, RTE_ETH_RSS_L3_DST_ONLY);
    const uint32_t sum = toeplitz.hash(addresses.data(), addresses.size());
    if (!covers_ports) return sum;
    const auto ports =
        select_ends(frame.subspan(layers->l4, 4), types, RTE_ETH_RSS_L4_SRC_ONLY, RTE_ETH_RSS_L4_DST_ONLY);
    return sum ^ toeplitz.hash(ports.data(), ports.size(), addresses.size());
}

DefaultSteering::DefaultSteering(netdev::Nic& nic, uint16_t port_id) : nic_(nic), port_id_(port_id) {
    filter.replace(new MacFilter);
    rss.replace(new RssSetting);
}

void DefaultSteering::summarize() {
    const uint64_t all = filtered;
    if (const uint64_t frames = all - std::exchange(summarized_, all); frames != 0)
        warn("port {} has filtered out {} frames for other addresses", port_id_, frames);
}

size_t DefaultSteering::deliver(std::span<const netdev::Frame> frames) {
    const MacFilter& addresses = *filter.get();
    const RssSetting& spread = *rss.get();
    netdev::Frame accepted[netdev::kBurst];
    size_t count = 0;
    for (netdev::Frame frame : frames) {
        rte_ether_addr destination{};
        std::memcpy(&destination, frame.data, std::min<size_t>(sizeof(destination), frame.length));
        if (addresses.accepts(destination)) {
            frame.hash = spread.hash({frame.data, frame.length});
            frame.queue = spread.queues[frame.hash % RssSetting::kTableSize];
            accepted[count++] = frame;
        } else if (filtered.fetch_add(1, std::memory_order_relaxed) == 0) {
            warn(
                "port {} filters out frames for other addresses, first {:02x}; rte_eth_promiscuous_enable lets them in",
                port_id_, fmt::join(destination.addr_bytes, ":"));
        }
    }
    // The port accounts for each queue by itself, so that a full one costs the others nothing.
    nic_.output(netdev::Exit::kQueues, {accepted, count});
    return frames.size();
}

}  // namespace softdpu::dpdk
