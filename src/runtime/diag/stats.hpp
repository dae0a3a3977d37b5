// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string_view>

namespace softdpu::diag {

/// Counts one task or message under `name`, which must never be freed. A negative time means no latency.
void count_in_stats(std::string_view name, bool failed, uint64_t bytes, int64_t nanoseconds);

/// Prints the table of SOFTDPU_STATS to stderr, if anything was counted.
void print_stats();
void reset_stats();

}  // namespace softdpu::diag
