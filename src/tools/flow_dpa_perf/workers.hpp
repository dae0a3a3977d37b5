// SPDX-License-Identifier: Apache-2.0
// The DPA threads that are measured.
#pragma once

#include "tools/flow_dpa_perf/pipeline.hpp"

namespace softdpu::dpa_perf {

struct Iteration {
    double seconds = 0;  ///< From the first worker's first request to the last one's last completion.
    uint64_t operations = 0;
    uint64_t flushes = 0;
    uint64_t polls = 0;
};

/// Each worker cycles through its own entries. An iteration continues where the previous one ended.
class DpaWorkers {
public:
    explicit DpaWorkers(const Pipeline& pipeline);
    DpaWorkers(const DpaWorkers&) = delete;
    DpaWorkers& operator=(const DpaWorkers&) = delete;
    ~DpaWorkers();

    Iteration iterate();
    /// The number of requests to each entry so far. Entries are numbered consecutively across the tables.
    std::vector<uint64_t> visits() const;

private:
    struct DpaWorker;

    const Pipeline& pipeline_;
    std::vector<DpaWorker> workers_;
};

}  // namespace softdpu::dpa_perf
