// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/actions.hpp"

#include <arpa/inet.h>
#include <malloc.h>
#include <unistd.h>

#include <cstring>

#include "libs/flow/ours.hpp"

namespace softdpu::bench {
namespace {

struct Variant {
    const char* name;
    /// Changes the pipe of counted 5-tuples. It may make the pipes that follow it.
    std::function<void(PipeShape&, Forwarder&)> shape;
    Framing framing = Framing::kIp4;
};

doca_flow_actions& actions_of(PipeShape& shape) {
    std::memset(&shape.actions.emplace(), 0, sizeof(doca_flow_actions));
    return *shape.actions;
}

void add_encap(PipeShape& shape, uint32_t destination) {
    doca_flow_actions& actions = actions_of(shape);
    actions.encap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.encap_cfg.is_l2 = true;
    auto& [outer, tunnel] = actions.encap_cfg.encap;
    outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    outer.ip4.src_ip = 1;
    outer.ip4.dst_ip = destination;
    outer.ip4.ttl = 64;
    tunnel.type = DOCA_FLOW_TUN_VXLAN;
    tunnel.vxlan_tun_id = htonl(7);
}

void add_chain(PipeShape& shape, Forwarder& forwarder) {
    for (int i = 0; i < 4; ++i) {
        PipeShape next{.is_root = false, .fwd = shape.fwd};
        next.match.parser_meta.outer_l3_type = DOCA_FLOW_L3_META_IPV4;
        doca_flow_pipe* pipe = forwarder.make_pipe(next);
        forwarder.add_all(1, 0, 0, [&](size_t /*index*/, uint32_t flags) {
            return doca_flow_pipe_basic_add_entry(0, pipe, nullptr, 0, nullptr, nullptr, nullptr, flags, nullptr,
                                                  nullptr);
        });
        shape.fwd = to_pipe(pipe);
    }
}

std::vector<Variant> variants() {
    static uint16_t queues[] = {0, 1, 2, 3};
    return {
        {"count", [](PipeShape&, Forwarder&) {}},
        {"NAT",
         [](PipeShape& shape, Forwarder&) {
             doca_flow_header_format& outer = actions_of(shape).outer;
             outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
             outer.ip4.src_ip = UINT32_MAX;
             outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TRANSPORT;
             outer.transport.src_port = UINT16_MAX;
         }},
        {"encap", [](PipeShape& shape, Forwarder&) { add_encap(shape, 2); }},
        {"own encap", [](PipeShape& shape, Forwarder&) { add_encap(shape, UINT32_MAX); }},
        {"decap",
         [](PipeShape& shape, Forwarder&) {
             std::swap(shape.match.inner, shape.match.outer);
             actions_of(shape).decap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
             shape.actions->decap_cfg.is_l2 = true;
         },
         Framing::kVxlan},
        {"RSS",
         [](PipeShape& shape, Forwarder&) {
             doca_flow_fwd& fwd = shape.fwd.emplace();
             fwd.type = DOCA_FLOW_FWD_RSS;
             fwd.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
             fwd.rss = {DOCA_FLOW_RSS_IPV4 | DOCA_FLOW_RSS_TCP | DOCA_FLOW_RSS_UDP, 0, queues, std::size(queues), {}};
         }},
        {"own meter",
         [](PipeShape& shape, Forwarder&) {
             shape.monitor.meter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
             shape.monitor.non_shared_meter = {DOCA_FLOW_METER_LIMIT_TYPE_BYTES, 1'000'000, 10'000};
         }},
        {"aging", [](PipeShape& shape, Forwarder&) { shape.monitor.aging_sec = 3600; }},
        {"IPv6",
         [](PipeShape& shape, Forwarder&) {
             shape.match.outer.l3_type = DOCA_FLOW_L3_TYPE_IP6;
             shape.match.outer.ip6 = {{~0U, ~0U, ~0U, ~0U}, {~0U, ~0U, ~0U, ~0U}, 0, 0, 0, UINT8_MAX, 0};
         },
         Framing::kIp6},
        {"five pipes", add_chain},
    };
}

doca_flow_match match_of(const Tuple& tuple, Framing framing) {
    doca_flow_match match{};
    set_tuple(match, tuple);
    if (framing == Framing::kVxlan) std::swap(match.inner, match.outer);
    if (framing != Framing::kIp6) return match;
    const uint32_t prefix = htonl(kIp6Prefix);
    match.outer.ip6 = {{prefix, 0, 0, htonl(tuple.source)},
                       {prefix, 0, 0, htonl(tuple.destination)},
                       0,
                       0,
                       0,
                       static_cast<uint8_t>(tuple.protocol),
                       0};
    return match;
}

void time_variant(const Variant& variant, const std::vector<Tuple>& tuples) {
    const Traffic traffic(tuples, variant.framing);
    Forwarder forwarder(tuples.size());
    PipeShape shape = tuple_pipe(tuples.size());
    variant.shape(shape, forwarder);
    const auto before = static_cast<double>(resident_bytes());
    const double start = thread_seconds_now();
    doca_flow_pipe* pipe = forwarder.make_pipe(shape);
    doca_flow_actions own{};
    forwarder.add_all(tuples.size(), 0, 0, [&](size_t i, uint32_t flags) {
        const doca_flow_match match = match_of(tuples[i], variant.framing);
        own.outer.ip4.src_ip = own.encap_cfg.encap.outer.ip4.dst_ip = tuples[i].destination;
        own.outer.transport.src_port = tuples[i].destination_port;
        return doca_flow_pipe_basic_add_entry(0, pipe, &match, 0, &own, nullptr, nullptr, flags, nullptr, nullptr);
    });
    const auto count = static_cast<double>(tuples.size());
    const double adds = count / (thread_seconds_now() - start);
    const double bytes = (static_cast<double>(resident_bytes()) - before) / count;
    const double packets = kBurst / race({forwarder.forwarding(traffic)}, 9, 0.03, thread_seconds_now)[0];
    fmt::print("{:<12}{:>10}{:>12.2f}{:>12.2f}{:>14.0f}\n", variant.name, tuples.size(), packets * 1e-6, adds * 1e-6,
               bytes);
}

}  // namespace

size_t resident_bytes() {
    malloc_trim(0);
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
}

void time_actions(size_t entries) {
    const std::vector<Tuple> tuples = random_tuples(entries);
    for (const Variant& variant : variants()) time_variant(variant, tuples);
}

}  // namespace softdpu::bench
