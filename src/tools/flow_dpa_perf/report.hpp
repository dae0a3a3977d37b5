// SPDX-License-Identifier: Apache-2.0
// A run's results, and how they are printed.
#pragma once

#include "tools/flow_dpa_perf/table_check.hpp"
#include "tools/flow_dpa_perf/workers.hpp"

namespace softdpu::dpa_perf {

inline constexpr const char* kProgram = "doca_flow_dpa_perf";
inline constexpr const char* kDisclaimer =
    "These figures are those of a software device on this machine's CPU, and predict no card's.";

struct Statistics {
    explicit Statistics(std::vector<double> values);

    bool too_noisy() const { return deviation > 0.1 * average; }

    double average = 0;
    double median = 0;
    double maximum = 0;
    double deviation = 0;  ///< The sample standard deviation.
};

struct PerfResult {
    Workload workload;
    std::vector<double> milliseconds;  ///< The time of each iteration.
    Iteration total;                   ///< Without the warm-up.
    uint64_t load_packets = 0;
    double load_seconds = 0;
    TableCheck table_check;

    double kops() const;
};

void print_warning(std::string_view text);
void print_parameters(const Devices& devices, const Workload& workload, bool self_test);
/// Also warns if the times vary too much.
void print_summary(const PerfResult& run);
void print_sweep(const Parameter& axis, std::span<const PerfResult> runs);

}  // namespace softdpu::dpa_perf
