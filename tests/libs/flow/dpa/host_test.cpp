// SPDX-License-Identifier: Apache-2.0
// The order of the host's calls, and what they refuse.
#include "libs/flow/dpa/dpa_rig.hpp"

namespace softdpu::test::flow {
namespace {

TEST(DpaHost, OnlyAPhysicalFunctionOfACardWithADpaHasOne) {
    flexio_process* process = nullptr;
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    doca_dev* device = nullptr;
    ok(doca_devinfo_create_list(&list, &count));
    ok(doca_dev_open(list[2], &device));
    ok(doca_devinfo_destroy_list(list));
    refused(softdpu_dpa_process_create(device, &process), DOCA_ERROR_NOT_SUPPORTED, {"aux/2", "sub-function"});
    ok(doca_dev_close(device));

    const ScopedVariable profile("SOFTDPU_PROFILE", "bf2");
    const Bench bench;
    refused(softdpu_dpa_process_create(bench.device, &process), DOCA_ERROR_NOT_SUPPORTED, {"bf2", "dpa_provider"});
}

TEST(DpaHost, QueuesAreCheckedAndMadeOnce) {
    DpaRig rig({});
    const auto create = [&](std::vector<doca_flow_dpa_queue_cfg> configs, int port = 0) {
        return doca_flow_dpa_queues_create(rig.context, rig.ports[port], configs.data(),
                                           static_cast<uint32_t>(configs.size()));
    };
    refused(create({{kGeneral, 6, 1}}), DOCA_ERROR_INVALID_VALUE, {"power of two"});
    refused(create({{kGeneral, 1 << 17, 1}}), DOCA_ERROR_INVALID_VALUE, {"65536"});
    refused(create({{kGeneral, 8, 0}}), DOCA_ERROR_INVALID_VALUE, {"num_queues"});
    refused(create({{kGeneral, 8, 1}, {kGeneral, 8, 1}}), DOCA_ERROR_INVALID_VALUE, {"twice"});
    refused(create({{static_cast<doca_flow_dpa_queue_type>(3), 8, 1}}), DOCA_ERROR_NOT_SUPPORTED, {"type 3"});
    refused(create({{kGeneral, 8, 1}}, 1), DOCA_ERROR_INVALID_VALUE, {"port 1 is on the device"});
    ok(create({{kGeneral, 8, 1}}));
    refused(create({{kReads, 8, 1}}), DOCA_ERROR_BAD_STATE, {"already"});

    doca_flow_dpa_ctx* first = rig.context;
    ok(doca_flow_dpa_init(rig.process, &rig.context));
    refused(create({{kGeneral, 8, 1}}), DOCA_ERROR_BAD_STATE, {"another context"});
    ok(doca_flow_dpa_destroy(first));
    ok(create({{kGeneral, 8, 1}}));
}

TEST(DpaHost, AStoppedPortGetsNoQueues) {
    DpaRig rig({});
    const doca_flow_dpa_queue_cfg config{kGeneral, 8, 1};
    ok(doca_flow_port_stop(rig.ports[0]));
    refused(doca_flow_dpa_queues_create(rig.context, rig.ports[0], &config, 1), DOCA_ERROR_INVALID_VALUE, {"port"});
}

TEST(DpaHost, NothingIsExportedWithoutItsQueues) {
    DpaRig rig({kReads});
    doca_flow_dpa_pipe* prepared = nullptr;
    doca_flow_dpa_external_resource* exported = nullptr;
    rig.table = rig.pipe(DpaRig::table_spec(kAtRandom, 4));
    refused(doca_flow_dpa_pipe_export_prepare(rig.context, rig.table, 4, &prepared), DOCA_ERROR_BAD_STATE, {"GENERAL"});
    refused(doca_flow_dpa_external_resource_export(rig.context, DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_INDEX_SELECTOR,
                                                   &rig, &exported),
            DOCA_ERROR_BAD_STATE, {"RESOURCES_WRITE"});
    refused(doca_flow_dpa_external_resource_export(rig.context, DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_MEMORY, &rig,
                                                   &exported),
            DOCA_ERROR_INVALID_VALUE, {"never created"});
}

TEST(DpaHost, TheHandshakeHasOneOrder) {
    DpaRig rig;
    doca_flow_dpa_pipe* other = nullptr;
    doca_flow_dpa_addr address = 0;
    const auto prepare = [&](Pipe* pipe, uint32_t count) {
        return doca_flow_dpa_pipe_export_prepare(rig.context, pipe, count, &other);
    };
    refused(prepare(rig.pipe({.root = false}), 1), DOCA_ERROR_NOT_SUPPORTED, {"basic", "only hash pipes"});
    refused(prepare(rig.pipe({.type = DOCA_FLOW_PIPE_HASH, .port = 1}), 1), DOCA_ERROR_INVALID_VALUE, {"port 1"});
    rig.table = rig.pipe(DpaRig::table_spec(kAtRandom, 4));
    refused(prepare(rig.table, 5), DOCA_ERROR_INVALID_VALUE, {"nr_entries is 5"});
    doca_flow_dpa_pipe* prepared = rig.prepare(4);
    refused(prepare(rig.table, 4), DOCA_ERROR_BAD_STATE, {"prepared already"});
    refused(doca_flow_dpa_pipe_get_device_addr(rig.context, prepared, &address), DOCA_ERROR_BAD_STATE, {"export"});
    EXPECT_NE(rig.finish_export(), 0U);
    refused(doca_flow_dpa_pipe_export(rig.context, prepared), DOCA_ERROR_BAD_STATE, {"exported already"});

    refused(doca_flow_dpa_destroy(rig.context), DOCA_ERROR_IN_USE, {"1 pipes"});
    refused(softdpu_dpa_process_destroy(rig.process), DOCA_ERROR_IN_USE, {"1 contexts"});
    ok(doca_flow_dpa_pipe_destroy(rig.context, prepared));
    refused(doca_flow_dpa_pipe_destroy(rig.context, prepared), DOCA_ERROR_INVALID_VALUE, {"destroyed"});
    rig.prepared.clear();
}

TEST(DpaHost, AThreadGivesItsResult) {
    const DpaRig rig;
    uint64_t number = 20;
    softdpu_dpa_thread* thread = nullptr;
    const auto doubled = [](void* argument) { return 2 * *static_cast<uint64_t*>(argument); };
    ok(softdpu_dpa_thread_start(rig.process, doubled, &number, &thread));
    ok(softdpu_dpa_thread_join(thread, &number));
    EXPECT_EQ(number, 40U);
}

}  // namespace
}  // namespace softdpu::test::flow
