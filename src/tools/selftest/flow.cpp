// SPDX-License-Identifier: Apache-2.0
// The self-tests of Flow and of its DPA provider, on a port whose frames stay in memory.
#include <arpa/inet.h>
#include <doca_flow_dpa_provider.h>
#include <doca_flow_dpa_provider_dev.h>
#include <softdpu/dpa.h>
#include <softdpu/flow.h>

#include "runtime/device/device.hpp"
#include "tools/selftest/memory_port.hpp"

namespace softdpu::tool {
namespace {

using FlowFrame = std::vector<uint8_t>;

/// UDP from 192.0.2.1 to 192.0.2.`host`, without a UDP checksum.
FlowFrame udp_frame(uint8_t host, uint8_t checksum_low) {
    // clang-format off
    return {2, 0, 0, 0, 0, 2,  2, 0, 0, 0, 0, 1,  8, 0,
            0x45, 0, 0, 28,  0, 0, 0, 0,  64, 17, 0xf6, checksum_low,  192, 0, 2, 1,  192, 0, 2, host,
            0, 7, 0, 9,  0, 8, 0, 0};
    // clang-format on
}

/// Creates a root pipe that sends hits back out of the port and drops misses. `configure` adds to its configuration.
doca_flow_pipe* create_root(Fixture& fixture, doca_flow_port* port, doca_flow_actions actions,
                            const std::function<void(doca_flow_pipe_cfg*)>& configure) {
    doca_flow_actions* const sets[] = {&actions};
    doca_flow_fwd out{};
    out.type = DOCA_FLOW_FWD_PORT;
    doca_flow_fwd drop{};
    drop.type = DOCA_FLOW_FWD_DROP;

    doca_flow_pipe_cfg* cfg = create_pipe_cfg(fixture, port);
    check(doca_flow_pipe_cfg_set_is_root(cfg, true));
    check(doca_flow_pipe_cfg_set_actions(cfg, sets, nullptr, nullptr, 1));
    configure(cfg);
    doca_flow_pipe* pipe = nullptr;
    check(doca_flow_pipe_create(cfg, &out, &drop, &pipe));
    return pipe;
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

constexpr uint16_t kNewPath = 65432;

/// Runs on the DPA, and returns the number of requests that succeeded.
uint64_t change_paths(void* address) {
    const doca_flow_dpa_addr pipe = *static_cast<doca_flow_dpa_addr*>(address);
    doca_flow_dpa_completion_stats stats{};
    const bool polled =
        doca_flow_pipe_hash_replace_index(pipe, 0, 0, kNewPath, false) == DOCA_SUCCESS &&
        doca_flow_pipe_hash_disable_index(pipe, 0, 1, true) == DOCA_SUCCESS &&
        doca_flow_queue_poll_completion(pipe, DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL, 0, 0, &stats) == DOCA_SUCCESS;
    return polled ? stats.num_completed - stats.num_failed : 0;
}

/// Exports a hash pipe with two paths, of which `change_paths` replaces one and disables the other.
doca_flow_dpa_addr export_paths(Fixture& fixture, doca_flow_port* port, doca_flow_dpa_ctx* context) {
    doca_flow_actions actions{};
    actions.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP;
    actions.outer.udp.l4_port.src_port = UINT16_MAX;
    doca_flow_pipe* pipe = create_root(fixture, port, actions, [](doca_flow_pipe_cfg* cfg) {
        check(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_HASH));
        check(doca_flow_pipe_cfg_set_nr_entries(cfg, 2));
        check(doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM));
    });
    doca_flow_dpa_pipe* exported = nullptr;
    check(doca_flow_dpa_pipe_export_prepare(context, pipe, 2, &exported));
    fixture.defer(doca_flow_dpa_pipe_destroy, context, exported);
    for (uint16_t index = 0; index < 2; ++index) {
        actions.outer.udp.l4_port.src_port = htons(index);
        check(doca_flow_pipe_hash_add_entry(0, pipe, index, 0, &actions, nullptr, nullptr, 0, nullptr, nullptr));
    }
    check(doca_flow_entries_process(port, 0, 0, 0));
    doca_flow_dpa_addr address = 0;
    check(doca_flow_dpa_pipe_export(context, exported));
    check(doca_flow_dpa_pipe_get_device_addr(context, exported, &address));
    return address;
}

}  // namespace

std::string selftest_flow(Fixture& fixture) {
    doca_flow_port* port = start_memory_port(fixture);
    doca_flow_pipe_entry* entry = add_rewrite(fixture, port);
    const std::vector<FlowFrame> sent = pass_frames(port, {udp_frame(2, 0xcd), udp_frame(3, 0xcc)}, port);

    doca_flow_resource_query query{};
    check(doca_flow_resource_query_entry(entry, &query));
    expect(sent.size() == 1, "the wrong number of frames left the port");
    expect(sent[0] == udp_frame(9, 0xc6), "the rewritten frame has the wrong bytes");
    expect(query.counter.total_pkts == 1, "the entry's counter is wrong");
    return "one frame matched, rewritten, counted and forwarded, and one dropped";
}

std::string selftest_dpa(Fixture& fixture) {
    if (self(fixture.device)[Cap::kFlowDpa] == 0) skip("the profile has no DPA");
    doca_flow_port* port = start_memory_port(fixture);
    flexio_process* process = nullptr;
    check(softdpu_dpa_process_create(fixture.device, &process));
    fixture.defer(softdpu_dpa_process_destroy, process);
    doca_flow_dpa_ctx* context = nullptr;
    check(doca_flow_dpa_init(process, &context));
    fixture.defer(doca_flow_dpa_destroy, context);
    const doca_flow_dpa_queue_cfg queue{DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL, 2, 1};
    check(doca_flow_dpa_queues_create(context, port, &queue, 1));

    doca_flow_dpa_addr address = export_paths(fixture, port, context);
    softdpu_dpa_thread* thread = nullptr;
    uint64_t succeeded = 0;
    check(softdpu_dpa_thread_start(process, change_paths, &address, &thread));
    check(softdpu_dpa_thread_join(thread, &succeeded));
    expect(succeeded == 2, "the DPA's requests failed");

    FlowFrame expected = udp_frame(2, 0xcd);
    const std::vector<FlowFrame> sent = pass_frames(port, std::vector(32, expected), port);
    expected[34] = kNewPath >> 8;
    expected[35] = kNewPath & 0xFF;
    expect(sent == std::vector(32, expected), "the frames did not all take the new path");
    return "a DPA thread replaced one path and disabled another, and frames obeyed";
}

}  // namespace softdpu::tool
