// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/ours.hpp"

#include <arpa/inet.h>
#include <doca_dev.h>

#include "representor.hpp"

namespace softdpu::bench {
namespace {

doca_flow_match five_tuple(const Tuple& tuple, doca_flow_l4_type_ext ports) {
    doca_flow_match match{};
    match.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    match.outer.l4_type_ext = ports;
    set_tuple(match, tuple);
    return match;
}

}  // namespace

void set_tuple(doca_flow_match& match, const Tuple& tuple) {
    match.outer.ip4.src_ip = htonl(tuple.source);
    match.outer.ip4.dst_ip = htonl(tuple.destination);
    match.outer.ip4.next_proto = static_cast<uint8_t>(tuple.protocol);
    match.outer.transport = {htons(tuple.source_port), htons(tuple.destination_port)};
}

PipeShape tuple_pipe(size_t size) {
    PipeShape shape{.size = size,
                    .match = five_tuple({UINT32_MAX, UINT32_MAX, UINT16_MAX, UINT16_MAX, UINT8_MAX},
                                        DOCA_FLOW_L4_TYPE_EXT_TRANSPORT)};
    shape.monitor.counter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    return shape;
}

doca_flow_fwd to_port(uint16_t id) {
    doca_flow_fwd fwd{};
    fwd.type = DOCA_FLOW_FWD_PORT;
    fwd.port_id = id;
    return fwd;
}

doca_flow_fwd to_pipe(doca_flow_pipe* pipe) {
    doca_flow_fwd fwd{};
    fwd.type = DOCA_FLOW_FWD_PIPE;
    fwd.next_pipe = pipe;
    return fwd;
}

Forwarder::Forwarder(size_t resources, Mode mode, const std::function<void()>& before_ports) {
    doca_flow_cfg* cfg = nullptr;
    ok(doca_flow_cfg_create(&cfg));
    ok(doca_flow_cfg_set_mode_args(cfg, mode == Mode::kVnf ? "vnf,hws" : "switch,hws"));
    ok(doca_flow_cfg_set_pipe_queues(cfg, kQueues));
    ok(doca_flow_cfg_set_nr_counters(cfg, static_cast<uint32_t>(resources)));
    ok(doca_flow_cfg_set_nr_meters(cfg, static_cast<uint32_t>(resources)));
    ok(doca_flow_init(cfg));
    ok(doca_flow_cfg_destroy(cfg));
    if (before_ports) before_ports();
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    if (count < 2) throw std::runtime_error("two devices are needed");
    const auto take_all = [](void* total, const softdpu_flow_packet*, size_t packets) {
        *static_cast<size_t*>(total) += packets;
        return packets;
    };
    for (uint16_t id = 0; id < 2; ++id) {
        ok(doca_dev_open(list[id], &devices_[id]));
        doca_flow_port_cfg* port = nullptr;
        ok(doca_flow_port_cfg_create(&port));
        ok(doca_flow_port_cfg_set_port_id(port, id));
        if (mode == Mode::kSwitch && id == 1) {
            representor_ = open_first_representor(devices_[0]);
            ok(doca_flow_port_cfg_set_dev_rep(port, representor_));
        } else {
            ok(doca_flow_port_cfg_set_dev(port, devices_[id]));
        }
        ok(doca_flow_port_cfg_set_actions_mem_size(port, 1U << 31));
        ok(doca_flow_port_start(port, &ports_[id]));
        ok(doca_flow_port_cfg_destroy(port));
        ok(doca_flow_port_update_default_miss(ports_[id], DOCA_FLOW_PORT_DEFAULT_MISS_DROP, false));
        for (const auto exit : {SOFTDPU_FLOW_EXIT_WIRE, SOFTDPU_FLOW_EXIT_QUEUES})
            ok(softdpu_flow_port_set_sink(ports_[id], exit, take_all, &forwarded_));
    }
    ok(doca_devinfo_destroy_list(list));
    if (mode == Mode::kSwitch) return;
    ok(doca_flow_port_pair(ports_[0], ports_[1]));
    ok(doca_flow_port_pair(ports_[1], ports_[0]));
}

Forwarder::~Forwarder() {
    doca_flow_destroy();
    if (representor_ != nullptr) doca_dev_rep_close(representor_);
    for (doca_dev* device : devices_) doca_dev_close(device);
}

doca_flow_pipe* Forwarder::make_pipe(const PipeShape& shape) {
    doca_flow_pipe_cfg* cfg = nullptr;
    ok(doca_flow_pipe_cfg_create(&cfg, ports_[shape.port]));
    ok(doca_flow_pipe_cfg_set_name(cfg, "bench"));
    ok(doca_flow_pipe_cfg_set_type(cfg, shape.type));
    ok(doca_flow_pipe_cfg_set_is_root(cfg, shape.is_root));
    ok(doca_flow_pipe_cfg_set_nr_entries(cfg, static_cast<uint32_t>(shape.size)));
    ok(doca_flow_pipe_cfg_set_match(cfg, &shape.match, nullptr));
    ok(doca_flow_pipe_cfg_set_monitor(cfg, &shape.monitor));
    doca_flow_actions actions = shape.actions.value_or(doca_flow_actions{});
    doca_flow_actions* sets[] = {&actions};
    if (shape.actions) ok(doca_flow_pipe_cfg_set_actions(cfg, sets, nullptr, nullptr, 1));
    const doca_flow_fwd across = to_port(shape.port ^ 1);
    doca_flow_pipe* pipe = nullptr;
    ok(doca_flow_pipe_create(cfg, shape.fwd ? &*shape.fwd : &across, nullptr, &pipe));
    ok(doca_flow_pipe_cfg_destroy(cfg));
    return pipe;
}

void Forwarder::make_root(uint16_t port, doca_flow_pipe* next) {
    doca_flow_pipe* root = make_pipe({.port = port, .fwd = to_pipe(next)});
    add_all(1, port, 0, [&](size_t /*index*/, uint32_t flags) {
        return doca_flow_pipe_basic_add_entry(0, root, nullptr, 0, nullptr, nullptr, nullptr, flags, nullptr, nullptr);
    });
}

void Forwarder::add_tuples(doca_flow_pipe* pipe, std::span<const Tuple> tuples, uint16_t queue) {
    doca_flow_match match = five_tuple({}, DOCA_FLOW_L4_TYPE_EXT_TRANSPORT);
    add_all(tuples.size(), 0, queue, [&](size_t i, uint32_t flags) {
        set_tuple(match, tuples[i]);
        return doca_flow_pipe_basic_add_entry(queue, pipe, &match, 0, nullptr, nullptr, nullptr, flags, nullptr,
                                              nullptr);
    });
}

void Forwarder::load(std::span<const Prefix> prefixes, uint16_t port) {
    doca_flow_match match = five_tuple({0, UINT32_MAX, 0, 0, 0}, DOCA_FLOW_L4_TYPE_EXT_NONE);
    doca_flow_match mask = match;
    doca_flow_pipe* pipe = make_pipe({DOCA_FLOW_PIPE_LPM, port, false, prefixes.size(), match, tuple_pipe(0).monitor});
    add_all(prefixes.size(), port, 0, [&](size_t i, uint32_t flags) {
        match.outer.ip4.dst_ip = htonl(prefixes[i].address);
        mask.outer.ip4.dst_ip = htonl(prefixes[i].mask());
        return doca_flow_pipe_lpm_add_entry(0, pipe, &match, &mask, 0, nullptr, nullptr, nullptr, flags, nullptr,
                                            nullptr);
    });
    make_root(port, pipe);
}

void Forwarder::load(std::span<const AclRule> rules) {
    doca_flow_match match = five_tuple({UINT32_MAX, UINT32_MAX, UINT16_MAX, UINT16_MAX, 0}, DOCA_FLOW_L4_TYPE_EXT_TCP);
    doca_flow_match mask = match;
    doca_flow_pipe* pipe = make_pipe({DOCA_FLOW_PIPE_ACL, 0, false, rules.size(), match});
    add_all(rules.size(), 0, 0, [&](size_t i, uint32_t flags) {
        const AclRule& rule = rules[i];
        set_tuple(match, {rule.source.address, rule.destination.address, rule.ports[0].first, rule.ports[1].first, 0});
        set_tuple(mask, {rule.source.mask(), rule.destination.mask(), rule.ports[0].last, rule.ports[1].last, 0});
        return doca_flow_pipe_acl_add_entry(0, pipe, &match, &mask, 0, nullptr, static_cast<uint32_t>(i), nullptr,
                                            flags, nullptr, nullptr);
    });
    make_root(0, pipe);
}

Contender Forwarder::forwarding(const Traffic& traffic, uint16_t port) {
    return [this, port, cursor = Cursor(traffic.packets())](size_t bursts) mutable {
        forwarded_ = 0;
        for (size_t i = 0; i < bursts; ++i) ok(softdpu_flow_port_receive(ports_[port], cursor.next(), kBurst));
        if (forwarded_ != bursts * kBurst) throw std::runtime_error("a packet missed");
    };
}

}  // namespace softdpu::bench
