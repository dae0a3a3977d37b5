// SPDX-License-Identifier: Apache-2.0
// The self-test: a DPA thread writes a marker path selector into one entry and withdraws it, while packets watch.
#pragma once

#include "tools/flow_dpa_perf/traffic.hpp"
#include "tools/flow_dpa_perf/workload.hpp"

namespace softdpu::dpa_perf {

/// This many packets without the marker show that it is absent.
inline constexpr uint32_t kEnoughPackets = 100;

struct SelfTestPhase {
    uint64_t packets = 0;
    uint64_t markers = 0;
};

struct SelfTestResult {
    SelfTestPhase set;
    SelfTestPhase withdrawn;
};

/// Asks the user to send traffic, and returns when they are done. `is_set` says whether the marker is in place.
using TrafficPrompt = std::function<void(bool is_set)>;

/// Runs on a small table of its own, with the workload's algorithm, pipeline policy and queue size. To withdraw the
/// marker it disables the entry, or under identity restores the old value. Without `prompt` it sends the packets
/// itself. Throws if the packets contradict the changes. `capture` may be null.
SelfTestResult run_self_test(const FlowPorts& ports, Workload workload, const TrafficPrompt& prompt,
                             PcapBuffer* capture);

}  // namespace softdpu::dpa_perf
