// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/report.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace softdpu::dpa_perf {

Statistics::Statistics(std::vector<double> values) {
    std::ranges::sort(values);
    const auto count = static_cast<double>(values.size());
    average = std::accumulate(values.begin(), values.end(), 0.0) / count;
    median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
    maximum = values.back();
    double squares = 0;
    for (const double value : values) squares += (value - average) * (value - average);
    deviation = values.size() > 1 ? std::sqrt(squares / (count - 1)) : 0;
}

double PerfResult::kops() const {
    return static_cast<double>(workload.num_operations) * workload.num_workers / Statistics(milliseconds).median;
}

void print_warning(std::string_view text) { fmt::print(stderr, "{}: warning: {}\n", kProgram, text); }

void print_parameters(const Devices& devices, const Workload& workload, bool self_test) {
    fmt::print("Tool parameters are: active-device={} passive-device={}", devices.active.address,
               devices.passive ? devices.passive->address : "none");
    for (const Parameter& parameter : parameters()) fmt::print(" {}={}", parameter.name, parameter.text(workload));
    fmt::print(" self-test={}\n", self_test ? "on" : "off");
}

void print_summary(const PerfResult& run) {
    const Statistics times(run.milliseconds);
    fmt::print("Average: {:.3f} ms\nMedian: {:.3f} ms\nMaximum: {:.3f} ms\nStandard deviation: {:.3f} ms\n",
               times.average, times.median, times.maximum, times.deviation);
    fmt::print("Requests: {} operations, {} flushes, {} polls\n", run.total.operations, run.total.flushes,
               run.total.polls);
    if (run.workload.traffic) {
        fmt::print("Traffic: {} packets, {:.0f} Kpackets/sec\n", run.load_packets,
                   static_cast<double>(run.load_packets) / run.load_seconds / 1e3);
    }
    fmt::print("Table check: passed; {} probes found {} entries enabled and {} disabled, as sent\n",
               run.table_check.probes, run.table_check.enabled, run.table_check.disabled);
    fmt::print("Rate: {:.0f} Kops/sec, from the median\n", run.kops());
    if (times.too_noisy()) {
        print_warning(
            fmt::format("the variance is too high to quote this rate: the standard deviation is {:.0f}% of the "
                        "average; raise --num-operations, or use an idle machine",
                        100 * times.deviation / times.average));
    } else if (run.milliseconds.size() < 3) {
        print_warning("the variance of so few iterations is unknown; do not quote this rate");
    }
}

void print_sweep(const Parameter& axis, std::span<const PerfResult> runs) {
    constexpr double kLongestBar = 40;
    const double best = std::ranges::max_element(runs, {}, &PerfResult::kops)->kops();
    fmt::print("\n{:>20}{:>12}{:>12}{:>11}\n", axis.name, "Kops/sec", "median ms", "deviation");
    for (const PerfResult& run : runs) {
        const Statistics times(run.milliseconds);
        fmt::print("{:>20}{:>12.0f}{:>12.3f}{:>10.1f}%  {}\n", axis.text(run.workload), run.kops(), times.median,
                   100 * times.deviation / times.average,
                   std::string(static_cast<size_t>(std::ceil(run.kops() / best * kLongestBar)), '#'));
    }
}

}  // namespace softdpu::dpa_perf
