// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "tools/flow_dpa_perf/pipeline.hpp"
#include "tools/flow_dpa_perf/traffic.hpp"

namespace softdpu::dpa_perf {

struct TableCheck {
    uint64_t enabled = 0;
    uint64_t disabled = 0;
    uint64_t probes = 0;
};

/// Sends probes through each table, and throws unless each entry is in the state that its count in `visits` implies. No
/// TrafficGenerator may be running. `capture` may be null.
TableCheck check_tables(const Pipeline& pipeline, std::span<const uint64_t> visits, PcapBuffer* capture);

}  // namespace softdpu::dpa_perf
