// SPDX-License-Identifier: Apache-2.0
// The self-tests of Flow's switch mode and connection tracking, on ports whose frames stay in memory.
#include <arpa/inet.h>
#include <doca_flow_ct.h>

#include "tools/selftest/memory_port.hpp"

namespace softdpu::tool {
namespace {

/// As scapy builds them: UDP from 198.51.100.2:1000 to 203.0.113.9:7, and its reply. In public, the client is
/// 192.0.2.1:5000.
constexpr std::string_view kPrivateRequest =
    "02000000000202000000000108004500001c0001000040111491c6336402cb00710903e80007000895af";
constexpr std::string_view kPublicRequest =
    "02000000000202000000000108004500001c0001000040117cc5c0000201cb007109138800070008ee43";
constexpr std::string_view kPublicReply =
    "02000000000202000000000108004500001c0001000040117cc5cb007109c0000201000713880008ee43";
constexpr std::string_view kPrivateReply =
    "02000000000202000000000108004500001c0001000040111491cb007109c6336402000703e8000895af";
constexpr uint32_t kClient = 0xC6336402, kServer = 0xCB007109, kGateway = 0xC0000201;
constexpr uint16_t kClientPort = 1000, kServerPort = 7, kGatewayPort = 5000;
constexpr uint16_t kConnectionQueue = 1;

PortFrames one_frame(std::string_view hex) { return {bytes_of_hex(hex)}; }

doca_flow_fwd forward_to_port(uint16_t id) {
    doca_flow_fwd fwd{};
    fwd.type = DOCA_FLOW_FWD_PORT;
    fwd.port_id = id;
    return fwd;
}

doca_dev_rep* open_first_representor(Fixture& fixture) {
    uint8_t has_some = 0;
    check(doca_devinfo_rep_cap_is_filter_net_supported(doca_dev_as_devinfo(fixture.device), &has_some));
    if (has_some == 0) skip("this side or profile has no representors");
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    check(doca_devinfo_rep_create_list(fixture.device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    fixture.defer(doca_devinfo_rep_destroy_list, list);
    doca_dev_rep* representor = nullptr;
    check(doca_dev_rep_open(list[0], &representor));
    fixture.defer(doca_dev_rep_close, representor);
    return representor;
}

/// Has the root pipe forward what comes from each port, by its id.
void forward_by_source(Fixture& fixture, doca_flow_port* port, std::initializer_list<doca_flow_fwd> forwards) {
    doca_flow_pipe_cfg* cfg = create_pipe_cfg(fixture, port);
    check(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CONTROL));
    check(doca_flow_pipe_cfg_set_is_root(cfg, true));
    doca_flow_pipe* root = nullptr;
    check(doca_flow_pipe_create(cfg, nullptr, nullptr, &root));
    doca_flow_match match{};
    doca_flow_match mask{};
    mask.parser_meta.port_id = UINT16_MAX;
    for (const doca_flow_fwd& fwd : forwards) {
        check(doca_flow_pipe_control_add_entry(0, root, &match, &mask, nullptr, nullptr, nullptr, nullptr, nullptr, 0,
                                               &fwd, nullptr, nullptr));
        ++match.parser_meta.port_id;
    }
}

void start_tracking(Fixture& fixture) {
    doca_flow_ct_cfg* cfg = nullptr;
    check(doca_flow_ct_cfg_create(&cfg));
    fixture.defer(doca_flow_ct_cfg_destroy, cfg);
    check(doca_flow_ct_cfg_set_queues(cfg, 1));
    check(doca_flow_ct_cfg_set_connections(cfg, 1, 0, 0));
    check(doca_flow_ct_init(cfg));
    fixture.defer(doca_flow_ct_destroy);
}

/// Hits get new addresses and ports, and go back to the wire.
doca_flow_pipe* create_nat_pipe(Fixture& fixture, doca_flow_port* port) {
    doca_flow_actions actions{};
    actions.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    actions.outer.ip4.src_ip = actions.outer.ip4.dst_ip = UINT32_MAX;
    actions.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TRANSPORT;
    actions.outer.transport = {UINT16_MAX, UINT16_MAX};
    doca_flow_actions* const sets[] = {&actions};
    const doca_flow_fwd out = forward_to_port(0);
    doca_flow_fwd drop{};
    drop.type = DOCA_FLOW_FWD_DROP;
    doca_flow_pipe_cfg* cfg = create_pipe_cfg(fixture, port);
    check(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CT));
    check(doca_flow_pipe_cfg_set_actions(cfg, sets, nullptr, nullptr, 1));
    doca_flow_pipe* pipe = nullptr;
    check(doca_flow_pipe_create(cfg, &out, &drop, &pipe));
    return pipe;
}

doca_flow_ct_match udp_between(uint32_t source, uint16_t source_port, uint32_t destination, uint16_t destination_port) {
    doca_flow_ct_match match{};
    match.ipv4 = {{htons(source_port), htons(destination_port)}, htonl(source), htonl(destination), 0, IPPROTO_UDP};
    return match;
}

doca_flow_ct_actions rewrite_to(const doca_flow_ct_match& tuple) {
    doca_flow_ct_actions actions{};
    actions.resource_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.data = {};
    actions.data.l4_port = tuple.ipv4.l4_port;
    actions.data.ip4 = {tuple.ipv4.src_ip, tuple.ipv4.dst_ip};
    return actions;
}

doca_flow_pipe_entry* add_nat_connection(doca_flow_port* port, doca_flow_pipe* pipe) {
    constexpr uint32_t kFlags = DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY |
                                DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_SHARED;
    const doca_flow_ct_match origin = udp_between(kClient, kClientPort, kServer, kServerPort);
    const doca_flow_ct_match reply = udp_between(kServer, kServerPort, kGateway, kGatewayPort);
    const doca_flow_ct_actions out = rewrite_to(udp_between(kGateway, kGatewayPort, kServer, kServerPort));
    const doca_flow_ct_actions in = rewrite_to(udp_between(kServer, kServerPort, kClient, kClientPort));
    doca_flow_pipe_entry* entry = nullptr;
    check(doca_flow_ct_entry_prepare(kConnectionQueue, pipe, DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS, &origin, 0, &reply,
                                     0, &entry, nullptr));
    check(doca_flow_ct_add_entry(kConnectionQueue, pipe, kFlags, &origin, &reply, &out, &in, 0, 0, 0, nullptr, entry));
    check(doca_flow_ct_entries_process(port, kConnectionQueue, 0, 0, nullptr));
    return entry;
}

}  // namespace

std::string selftest_switch(Fixture& fixture) {
    doca_dev_rep* representor = open_first_representor(fixture);
    start_memory_flow(fixture, "switch,hws");
    doca_flow_port* wire = start_flow_port(fixture, 0);
    doca_flow_port* function = start_flow_port(fixture, 1, representor);
    forward_by_source(fixture, doca_flow_port_switch_get(function), {forward_to_port(1), forward_to_port(0)});

    const PortFrames request = one_frame(kPrivateRequest);
    const PortFrames reply = one_frame(kPrivateReply);
    expect(pass_frames(function, request, wire) == request, "the function's frame did not reach the wire");
    expect(pass_frames(wire, reply, function) == reply, "the wire's frame did not reach the function");
    return "one root pipe passed frames between the wire and a representor, both ways";
}

std::string selftest_ct(Fixture& fixture) {
    start_memory_flow(fixture, "switch,hws");
    start_tracking(fixture);
    doca_flow_port* port = start_flow_port(fixture, 0);
    doca_flow_fwd to_nat{};
    to_nat.type = DOCA_FLOW_FWD_PIPE;
    doca_flow_pipe* pipe = to_nat.next_pipe = create_nat_pipe(fixture, port);
    forward_by_source(fixture, port, {to_nat});
    const auto pass = [&](std::string_view frame) { return pass_frames(port, one_frame(frame), port); };

    doca_flow_pipe_entry* entry = add_nat_connection(port, pipe);
    expect(pass(kPrivateRequest) == one_frame(kPublicRequest), "the request was not translated");
    expect(pass(kPublicReply) == one_frame(kPrivateReply), "the reply was not translated");
    expect(pass(kPrivateReply).empty(), "a frame of no connection passed");
    doca_flow_resource_query query{};
    check(doca_flow_ct_query_entry(kConnectionQueue, pipe, 0, entry, &query, nullptr, nullptr));
    expect(query.counter.total_pkts == 2, "the connection's counter is wrong");

    check(doca_flow_ct_rm_entry(kConnectionQueue, pipe, 0, entry));
    check(doca_flow_ct_entries_process(port, kConnectionQueue, 0, 0, nullptr));
    expect(pass(kPublicReply).empty(), "a frame of a removed connection passed");
    return "a connection was translated and counted both ways, until it was removed";
}

}  // namespace softdpu::tool
