// SPDX-License-Identifier: Apache-2.0
// A port whose frames stay in memory, and a pipe that rewrites one flow and drops the rest.
#include "tools/selftest/flow.hpp"

#include <arpa/inet.h>

#include <cstdlib>

#include "runtime/base/settings.hpp"

namespace softdpu::tool {
namespace {

void start_flow(Fixture& fixture) {
    ::unsetenv(settings::kPorts.variable);  // The test must not open the user's interfaces and files.
    doca_flow_cfg* cfg = nullptr;
    check(doca_flow_cfg_create(&cfg));
    fixture.defer(doca_flow_cfg_destroy, cfg);
    check(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
    check(doca_flow_cfg_set_pipe_queues(cfg, 1));
    check(doca_flow_cfg_set_nr_counters(cfg, 1));
    check(doca_flow_init(cfg));
    fixture.defer(doca_flow_destroy);
}

/// Sends frames for 192.0.2.2 back out, to 192.0.2.9.
doca_flow_pipe_entry* add_rewrite(Fixture& fixture, doca_flow_port* port) {
    doca_flow_match match{};
    match.parser_meta.outer_l3_type = DOCA_FLOW_L3_META_IPV4;
    match.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    match.outer.ip4.dst_ip = UINT32_MAX;
    doca_flow_actions actions{};
    actions.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    actions.outer.ip4.dst_ip = UINT32_MAX;
    doca_flow_monitor monitor{};
    monitor.counter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    doca_flow_pipe* pipe = create_root(fixture, port, actions, [&](doca_flow_pipe_cfg* cfg) {
        check(doca_flow_pipe_cfg_set_match(cfg, &match, nullptr));
        check(doca_flow_pipe_cfg_set_monitor(cfg, &monitor));
    });

    match.outer.ip4.dst_ip = htonl(0xc0000202);
    actions.outer.ip4.dst_ip = htonl(0xc0000209);
    doca_flow_pipe_entry* entry = nullptr;
    check(doca_flow_pipe_basic_add_entry(0, pipe, &match, 0, &actions, nullptr, nullptr, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT,
                                         nullptr, &entry));
    check(doca_flow_entries_process(port, 0, 0, 1));
    return entry;
}

size_t keep_frames(void* frames, const softdpu_flow_packet* packets, size_t count) {
    for (const softdpu_flow_packet& packet : std::span(packets, count)) {
        static_cast<std::vector<FlowFrame>*>(frames)->emplace_back(packet.data, packet.data + packet.length);
    }
    return count;
}

}  // namespace

FlowFrame udp_frame(uint8_t host, uint8_t checksum_low) {
    // clang-format off
    return {2, 0, 0, 0, 0, 2,  2, 0, 0, 0, 0, 1,  8, 0,
            0x45, 0, 0, 28,  0, 0, 0, 0,  64, 17, 0xf6, checksum_low,  192, 0, 2, 1,  192, 0, 2, host,
            0, 7, 0, 9,  0, 8, 0, 0};
    // clang-format on
}

doca_flow_port* start_flow_port(Fixture& fixture) {
    start_flow(fixture);
    doca_flow_port_cfg* cfg = nullptr;
    check(doca_flow_port_cfg_create(&cfg));
    fixture.defer(doca_flow_port_cfg_destroy, cfg);
    check(doca_flow_port_cfg_set_port_id(cfg, 0));
    check(doca_flow_port_cfg_set_dev(cfg, fixture.device));
    doca_flow_port* port = nullptr;
    check(doca_flow_port_start(cfg, &port));
    return port;
}

doca_flow_pipe* create_root(Fixture& fixture, doca_flow_port* port, doca_flow_actions actions,
                            const std::function<void(doca_flow_pipe_cfg*)>& configure) {
    doca_flow_actions* const sets[] = {&actions};
    doca_flow_fwd out{};
    out.type = DOCA_FLOW_FWD_PORT;
    doca_flow_fwd drop{};
    drop.type = DOCA_FLOW_FWD_DROP;

    doca_flow_pipe_cfg* cfg = nullptr;
    check(doca_flow_pipe_cfg_create(&cfg, port));
    fixture.defer(doca_flow_pipe_cfg_destroy, cfg);
    check(doca_flow_pipe_cfg_set_name(cfg, "selftest"));
    check(doca_flow_pipe_cfg_set_is_root(cfg, true));
    check(doca_flow_pipe_cfg_set_actions(cfg, sets, nullptr, nullptr, 1));
    configure(cfg);
    doca_flow_pipe* pipe = nullptr;
    check(doca_flow_pipe_create(cfg, &out, &drop, &pipe));
    return pipe;
}

std::vector<FlowFrame> pass_frames(doca_flow_port* port, const std::vector<FlowFrame>& frames) {
    std::vector<FlowFrame> sent;
    check(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, keep_frames, &sent));
    for (const FlowFrame& frame : frames) {
        const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
        check(softdpu_flow_port_receive(port, &packet, 1));
    }
    check(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, nullptr, nullptr));
    return sent;
}

std::string selftest_flow(Fixture& fixture) {
    doca_flow_port* port = start_flow_port(fixture);
    doca_flow_pipe_entry* entry = add_rewrite(fixture, port);
    const std::vector<FlowFrame> sent = pass_frames(port, {udp_frame(2, 0xcd), udp_frame(3, 0xcc)});

    doca_flow_resource_query query{};
    check(doca_flow_resource_query_entry(entry, &query));
    expect(sent.size() == 1, "the wrong number of frames left the port");
    expect(sent[0] == udp_frame(9, 0xc6), "the rewritten frame has the wrong bytes");
    expect(query.counter.total_pkts == 1, "the entry's counter is wrong");
    return "one frame matched, rewritten, counted and forwarded, and one dropped";
}

}  // namespace softdpu::tool
