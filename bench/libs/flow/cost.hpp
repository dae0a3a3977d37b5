// SPDX-License-Identifier: Apache-2.0
// The rows of the benchmark's table.
#pragma once

#include "measure.hpp"

namespace softdpu::bench {

/// Per packet or entry.
struct Cost {
    void note_loading(size_t entries, size_t (*bytes_in_use)(), const std::function<void()>& load) {
        const auto count = static_cast<double>(entries);
        const auto before = static_cast<double>(bytes_in_use());
        const double start = thread_seconds_now();
        load();
        add_seconds.push_back((thread_seconds_now() - start) / count);
        bytes = std::max(bytes, (static_cast<double>(bytes_in_use()) - before) / count);
    }

    void print(const std::string& name, size_t entries) const {
        fmt::print("{:<12}{:>10}{:>12.2f}{:>12.2f}{:>14.0f}\n", name, entries, 1e-6 / lookup_seconds,
                   1e-6 / median(add_seconds), bytes);
    }
    /// How many times as fast as the peer this is.
    void print_ratio(const Cost& peer) const {
        fmt::print("{:<22}{:>12.2f}{:>12.2f}\n", "  ratio", peer.lookup_seconds / lookup_seconds,
                   median(peer.add_seconds) / median(add_seconds));
    }

    double lookup_seconds = 0;
    std::vector<double> add_seconds;
    double bytes = 0;
};

}  // namespace softdpu::bench
