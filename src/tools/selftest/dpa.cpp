// SPDX-License-Identifier: Apache-2.0
// A hash pipe with two paths, of which a DPA thread replaces one and disables the other.
#include <arpa/inet.h>
#include <doca_flow_dpa_provider.h>
#include <doca_flow_dpa_provider_dev.h>
#include <softdpu/dpa.h>

#include "runtime/device/device.hpp"
#include "tools/selftest/flow.hpp"

namespace softdpu::tool {
namespace {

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

std::string selftest_dpa(Fixture& fixture) {
    if (self(fixture.device)[Cap::kFlowDpa] == 0) skip("the profile has no DPA");
    doca_flow_port* port = start_flow_port(fixture);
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
    const std::vector<FlowFrame> sent = pass_frames(port, std::vector(32, expected));
    expected[34] = kNewPath >> 8;
    expected[35] = kNewPath & 0xFF;
    expect(sent == std::vector(32, expected), "the frames did not all take the new path");
    return "a DPA thread replaced one path and disabled another, and frames obeyed";
}

}  // namespace softdpu::tool
