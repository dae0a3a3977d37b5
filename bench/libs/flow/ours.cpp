// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/ours.hpp"

#include <arpa/inet.h>
#include <doca_dev.h>

namespace softdpu::bench {
namespace {

doca_flow_match five_tuple(const Tuple& tuple, doca_flow_l4_type_ext ports) {
    doca_flow_match match{};
    match.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    match.outer.ip4.src_ip = tuple.source;
    match.outer.ip4.dst_ip = tuple.destination;
    match.outer.ip4.next_proto = static_cast<uint8_t>(tuple.protocol);
    match.outer.l4_type_ext = ports;
    match.outer.transport = {tuple.source_port, tuple.destination_port};
    return match;
}

}  // namespace

Forwarder::Forwarder(size_t counters, bool has_wires) {
    doca_flow_cfg* cfg = nullptr;
    ok(doca_flow_cfg_create(&cfg));
    ok(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
    ok(doca_flow_cfg_set_pipe_queues(cfg, 1));
    ok(doca_flow_cfg_set_nr_counters(cfg, static_cast<uint32_t>(counters)));
    ok(doca_flow_init(cfg));
    ok(doca_flow_cfg_destroy(cfg));
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    if (count < 2) throw std::runtime_error("two devices are needed");
    for (uint16_t id = 0; id < 2; ++id) {
        ok(doca_dev_open(list[id], &devices_[id]));
        doca_flow_port_cfg* port = nullptr;
        ok(doca_flow_port_cfg_create(&port));
        ok(doca_flow_port_cfg_set_port_id(port, id));
        ok(doca_flow_port_cfg_set_dev(port, devices_[id]));
        ok(doca_flow_port_start(port, &ports_[id]));
        ok(doca_flow_port_cfg_destroy(port));
    }
    ok(doca_devinfo_destroy_list(list));
    ok(doca_flow_port_pair(ports_[0], ports_[1]));
    ok(doca_flow_port_update_default_miss(ports_[0], DOCA_FLOW_PORT_DEFAULT_MISS_DROP, false));
    if (has_wires) return;
    const auto take_all = [](void*, const softdpu_flow_packet*, size_t packets) { return packets; };
    ok(softdpu_flow_port_set_sink(ports_[1], SOFTDPU_FLOW_EXIT_WIRE, take_all, nullptr));
}

Forwarder::~Forwarder() {
    doca_flow_destroy();
    for (doca_dev* device : devices_) doca_dev_close(device);
}

doca_flow_pipe* Forwarder::make_pipe(doca_flow_pipe_type type, const doca_flow_match& match, size_t size,
                                     doca_flow_pipe* next) {
    doca_flow_pipe_cfg* cfg = nullptr;
    ok(doca_flow_pipe_cfg_create(&cfg, ports_[0]));
    ok(doca_flow_pipe_cfg_set_name(cfg, "bench"));
    ok(doca_flow_pipe_cfg_set_type(cfg, type));
    ok(doca_flow_pipe_cfg_set_is_root(cfg, type != DOCA_FLOW_PIPE_LPM));
    ok(doca_flow_pipe_cfg_set_nr_entries(cfg, static_cast<uint32_t>(size)));
    ok(doca_flow_pipe_cfg_set_match(cfg, &match, nullptr));
    doca_flow_monitor monitor{};
    monitor.counter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    if (type != DOCA_FLOW_PIPE_ACL && next == nullptr) ok(doca_flow_pipe_cfg_set_monitor(cfg, &monitor));
    doca_flow_fwd fwd{};
    fwd.type = next != nullptr ? DOCA_FLOW_FWD_PIPE : DOCA_FLOW_FWD_PORT;
    if (next != nullptr) {
        fwd.next_pipe = next;
    } else {
        fwd.port_id = 1;
    }
    doca_flow_pipe* pipe = nullptr;
    ok(doca_flow_pipe_create(cfg, &fwd, nullptr, &pipe));
    ok(doca_flow_pipe_cfg_destroy(cfg));
    return pipe;
}

template <class Rule, class Add>
void Forwarder::add_all(std::span<const Rule> rules, Add add) {
    for (size_t i = 0; i < rules.size(); ++i) {
        const bool last = (i + 1) % kBurst == 0 || i + 1 == rules.size();
        ok(add(rules[i], last ? DOCA_FLOW_ENTRY_FLAGS_NO_WAIT : DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH));
        if (last) ok(doca_flow_entries_process(ports_[0], 0, 0, 0));
    }
}

void Forwarder::load(std::span<const Tuple> tuples) {
    doca_flow_match match =
        five_tuple({UINT32_MAX, UINT32_MAX, UINT16_MAX, UINT16_MAX, UINT8_MAX}, DOCA_FLOW_L4_TYPE_EXT_TRANSPORT);
    doca_flow_pipe* pipe = make_pipe(DOCA_FLOW_PIPE_BASIC, match, tuples.size());
    add_all(tuples, [&](const Tuple& tuple, uint32_t flags) {
        match.outer.ip4.src_ip = htonl(tuple.source);
        match.outer.ip4.dst_ip = htonl(tuple.destination);
        match.outer.ip4.next_proto = static_cast<uint8_t>(tuple.protocol);
        match.outer.transport = {htons(tuple.source_port), htons(tuple.destination_port)};
        return doca_flow_pipe_basic_add_entry(0, pipe, &match, 0, nullptr, nullptr, nullptr, flags, nullptr, nullptr);
    });
}

void Forwarder::load(std::span<const Prefix> prefixes) {
    doca_flow_match match = five_tuple({0, UINT32_MAX, 0, 0, 0}, DOCA_FLOW_L4_TYPE_EXT_NONE);
    doca_flow_match mask = match;
    doca_flow_pipe* pipe = make_pipe(DOCA_FLOW_PIPE_LPM, match, prefixes.size());
    add_all(prefixes, [&](const Prefix& prefix, uint32_t flags) {
        match.outer.ip4.dst_ip = htonl(prefix.address);
        mask.outer.ip4.dst_ip = htonl(prefix.mask());
        return doca_flow_pipe_lpm_add_entry(0, pipe, &match, &mask, 0, nullptr, nullptr, nullptr, flags, nullptr,
                                            nullptr);
    });
    const doca_flow_match all{};
    ok(doca_flow_pipe_basic_add_entry(0, make_pipe(DOCA_FLOW_PIPE_BASIC, all, 1, pipe), &all, 0, nullptr, nullptr,
                                      nullptr, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, nullptr, nullptr));
    ok(doca_flow_entries_process(ports_[0], 0, 0, 0));
}

void Forwarder::load(std::span<const AclRule> rules) {
    doca_flow_match match = five_tuple({UINT32_MAX, UINT32_MAX, UINT16_MAX, UINT16_MAX, 0}, DOCA_FLOW_L4_TYPE_EXT_TCP);
    doca_flow_match mask = match;
    doca_flow_pipe* pipe = make_pipe(DOCA_FLOW_PIPE_ACL, match, rules.size());
    uint32_t priority = 0;
    add_all(rules, [&](const AclRule& rule, uint32_t flags) {
        match.outer.ip4.src_ip = htonl(rule.source.address);
        match.outer.ip4.dst_ip = htonl(rule.destination.address);
        match.outer.tcp.l4_port = {0, htons(rule.first_port)};
        mask.outer.ip4.src_ip = htonl(rule.source.mask());
        mask.outer.ip4.dst_ip = htonl(rule.destination.mask());
        mask.outer.tcp.l4_port = {0, htons(rule.last_port)};
        return doca_flow_pipe_acl_add_entry(0, pipe, &match, &mask, 0, nullptr, priority++, nullptr, flags, nullptr,
                                            nullptr);
    });
}

uint64_t Forwarder::forwarded() {
    softdpu_flow_port_counters counters{};
    ok(softdpu_flow_port_get_counters(ports_[1], &counters));
    return counters.sent[SOFTDPU_FLOW_EXIT_WIRE];
}

Contender Forwarder::forwarding(const Traffic& traffic) {
    return [this, cursor = Cursor(traffic.packets())](size_t bursts) mutable {
        const uint64_t before = forwarded();
        for (size_t i = 0; i < bursts; ++i) ok(softdpu_flow_port_receive(ports_[0], cursor.next(), kBurst));
        if (forwarded() - before != bursts * kBurst) throw std::runtime_error("a packet missed");
    };
}

}  // namespace softdpu::bench
