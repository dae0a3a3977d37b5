// SPDX-License-Identifier: Apache-2.0
// What a forked child can do with its parent's Flow and DPA.
#include <thread>

#include "libs/flow/dpa/dpa_rig.hpp"
#include "support/peer.hpp"

namespace softdpu::test::flow {
namespace {

TEST(FlowFork, AChildIsRefusedAndCleansUpWhileItsParentIsBusy) {
    std::optional<DpaRig> rig(std::in_place);
    const doca_flow_dpa_addr address = rig->export_table(kInTurn, 2);
    std::atomic<bool> done{false};
    std::function<void()> kernel = [&] {
        while (!done) {
            ok(doca_flow_pipe_hash_enable_index(address, 0, 0, true));
            poll(address);
            std::this_thread::yield();
        }
    };
    softdpu_dpa_thread* thread = rig->start(kernel);
    std::jthread holder_of_locks([&](const std::stop_token& token) {
        for (doca_flow_dpa_addr same = 0; !token.stop_requested();) {
            doca_flow_port_pair(rig->ports[0], rig->ports[1]);
            doca_flow_dpa_pipe_get_device_addr(rig->context, rig->prepared[0], &same);
        }
    });

    for (int round = 0; round < 8; ++round) {
        Peer([&](Peer&) {
            const Bytes frame = packet_to(0);
            const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
            testing::internal::CaptureStderr();
            refused(softdpu_flow_port_receive(rig->ports[0], &packet, 1), DOCA_ERROR_BAD_STATE, {"parent"});
            EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("[inherited-handle]"));
            refused(softdpu_flow_port_transmit(rig->ports[0], &packet, 1), DOCA_ERROR_BAD_STATE, {"parent"});
            refused(doca_flow_entries_process(rig->ports[0], 0, 0, 0), DOCA_ERROR_BAD_STATE, {"parent"});
            refused(doca_flow_dpa_pipe_export(rig->context, rig->prepared[0]), DOCA_ERROR_BAD_STATE, {"parent"});
            uint64_t result = 0;
            refused(softdpu_dpa_thread_join(thread, &result), DOCA_ERROR_BAD_STATE, {"parent"});

            ok(softdpu_dpa_thread_join(thread, nullptr));
            doca_flow_pipe_destroy(rig->table);
            doca_flow_port_pipes_flush(rig->ports[0]);
            ok(softdpu_flow_port_set_sink(rig->ports[0], SOFTDPU_FLOW_EXIT_WIRE, nullptr, nullptr));
            ok(doca_flow_port_stop(rig->ports[0]));
            rig.reset();  // This expects success, and no line of log.
        }).join();
    }
    done = true;
    ok(softdpu_dpa_thread_join(thread, nullptr));
    EXPECT_THAT(rig->paths(2), testing::UnorderedElementsAre(DpaRig::kFirstPath, DpaRig::kFirstPath + 1));
}

}  // namespace
}  // namespace softdpu::test::flow
