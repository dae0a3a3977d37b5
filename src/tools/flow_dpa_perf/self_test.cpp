// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/self_test.hpp"

#include "tools/flow_dpa_perf/requests.hpp"

namespace softdpu::dpa_perf {
namespace {

// The chance that 100 packets all miss one of four entries is 3 in 10^13.
constexpr uint32_t kSelfTestEntries = 4;
constexpr uint32_t kOwnPackets = 200;
constexpr uint16_t kFirstOwnPort = 40000;
constexpr TableSlot kMarkerSlot{0, 2};

/// Runs one request on a DPA thread, to its completion.
void request_on_dpa(const Pipeline& pipeline, const std::function<doca_error_t(const RequestPoster&)>& post) {
    auto body = [&] {
        const RequestPoster requests(pipeline, 0);
        const doca_error_t status = post(requests);
        return status != DOCA_SUCCESS ? status : requests.complete(1);
    };
    const auto kernel = [](void* argument) -> uint64_t { return (*static_cast<decltype(body)*>(argument))(); };
    softdpu_dpa_thread* thread = nullptr;
    uint64_t result = 0;
    check(softdpu_dpa_thread_start(pipeline.ports.process, kernel, &body, &thread));
    check(softdpu_dpa_thread_join(thread, &result));
    check(static_cast<doca_error_t>(result));
}

}  // namespace

SelfTestResult run_self_test(const FlowPorts& ports, Workload workload, const TrafficPrompt& prompt,
                             PcapBuffer* capture) {
    workload.num_workers = workload.num_tables = 1;
    workload.table_size = kSelfTestEntries;
    const Pipeline pipeline(ports, workload, Pipeline::Mode::kSelfTest);
    SelfTestResult result;
    std::optional<PacketMonitor> monitor;
    const auto watch = [&](SelfTestPhase& phase) {
        monitor.emplace(ports, capture, [&phase](PacketMonitor::UdpPorts seen) {
            ++phase.packets;
            phase.markers += seen.selector == kMarkerSelector ? 1 : 0;
        });
        if (prompt) return prompt(&phase == &result.set);
        check(PacketSender(ports, kOrdinaryMeta).send(kOwnPackets, kFirstOwnPort));
    };

    request_on_dpa(pipeline,
                   [](const RequestPoster& requests) { return requests.update(kMarkerSlot, kMarkerSelector, true); });
    watch(result.set);
    // The first monitor outlives the change, so a packet that was in flight counts for the first phase.
    request_on_dpa(pipeline, [&](const RequestPoster& requests) {
        if (workload.algorithm != HashAlgorithm::kIdentity) return requests.set_disabled(kMarkerSlot, true, true);
        return requests.update(kMarkerSlot, selector_of(kMarkerSlot.index, 0), true);
    });
    watch(result.withdrawn);
    monitor.reset();

    const auto [set, withdrawn] = result;
    const uint32_t needed = prompt ? kEnoughPackets : kOwnPackets;
    if (std::min(set.packets, withdrawn.packets) < needed || set.markers == 0 || withdrawn.markers > 0) {
        throw Error(DOCA_ERROR_UNEXPECTED,
                    "the self-test failed: {} was in {} of {} packets while set, and in {} of {} afterwards. "
                    "Each phase needs {} packets",
                    kMarkerSelector, set.markers, set.packets, withdrawn.markers, withdrawn.packets, needed);
    }
    return result;
}

}  // namespace softdpu::dpa_perf
