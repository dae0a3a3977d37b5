// SPDX-License-Identifier: Apache-2.0
// The parts of the benchmark. Each prints its figures for one transport.
#pragma once

#include <array>
#include <bit>
#include <cstdlib>
#include <string>
#include <vector>

#include "process.hpp"

namespace softdpu::bench {

struct ComchOptions {
    std::vector<size_t> connections{1, 50, 500};
    std::vector<size_t> sizes{64, 4 << 10, 64 << 10, 1 << 20};
    std::vector<size_t> clients{50, 500, 5000};
    std::vector<size_t> members{6, 64, 640};
    int rounds = 15;
};

void time_round_trips(const std::string& transport, const ComchOptions& options);
void time_streams(const std::string& transport, const ComchOptions& options);
void time_set_up(const std::string& transport, const ComchOptions& options);

/// Runs `measure`, whose result is made of doubles, in a fresh process, so that no run inherits another's memory or
/// transport.
template <class Measure>
auto measure_apart(const std::string& transport, Measure&& measure) {
    using Figures = decltype(measure());
    using Numbers = std::array<double, sizeof(Figures) / sizeof(double)>;
    const Child child([&](const Child& parent) {
        ::setenv("SOFTDPU_TRANSPORT", transport.c_str(), 1);
        for (const double number : std::bit_cast<Numbers>(measure())) parent.say(number);
    });
    Numbers numbers{};
    for (double& number : numbers) number = child.hear();
    return std::bit_cast<Figures>(numbers);
}

}  // namespace softdpu::bench
