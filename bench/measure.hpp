// SPDX-License-Identifier: Apache-2.0
// How the benchmarks take times. Contenders alternate in short rounds, so that a noisy neighbour slows all alike.
#pragma once

#include <doca_error.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <fstream>
#include <functional>
#include <source_location>
#include <span>
#include <stdexcept>
#include <vector>

namespace softdpu::bench {

inline void ok(doca_error_t status, std::source_location where = std::source_location::current()) {
    if (status == DOCA_SUCCESS) return;
    throw std::runtime_error(fmt::format("{}:{}: {}", where.file_name(), where.line(), doca_error_get_name(status)));
}

inline double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Leaves out the time during which other processes had the CPU.
inline double thread_seconds_now() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

inline double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

inline double geometric_mean(std::span<const double> values) {
    double sum = 0;
    for (const double value : values) sum += std::log(value);
    return std::exp(sum / static_cast<double>(values.size()));
}

inline std::string cpu_name() {
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
    }
    return "unknown CPU";
}

/// Does its operation the given number of times.
using Contender = std::function<void(size_t)>;

/// The median seconds per operation of each contender.
inline std::vector<double> race(const std::vector<Contender>& contenders, int rounds, double round_seconds = 0.01,
                                double (*now)() = seconds_now) {
    const auto time = [now](const Contender& contender, size_t count) {
        const double start = now();
        contender(count);
        return (now() - start) / static_cast<double>(count);
    };
    std::vector<size_t> counts;
    for (const Contender& contender : contenders) {
        size_t count = 1;
        time(contender, count);
        const auto is_short = [&] { return time(contender, count) * static_cast<double>(count) < round_seconds * 0.7; };
        // A round may seem long enough only because it was preempted, so two must agree.
        for (int long_rounds = 0; long_rounds < 2; ++long_rounds) {
            for (; is_short(); long_rounds = 0) count *= 2;
        }
        counts.push_back(count);
    }
    std::vector<std::vector<double>> times(contenders.size());
    for (int round = 0; round < rounds; ++round) {
        for (size_t turn = 0; turn < contenders.size(); ++turn) {
            const size_t i = (turn + round) % contenders.size();
            contenders[i](1);  // So that none is timed on the cache that another left.
            times[i].push_back(time(contenders[i], counts[i]));
        }
    }
    std::vector<double> medians(times.size());
    std::ranges::transform(times, medians.begin(), median);
    return medians;
}

}  // namespace softdpu::bench
