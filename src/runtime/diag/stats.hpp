// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string_view>

namespace softdpu::diag {

/// Counts one task or message under `name`, which must last. A negative time means that it has none.
void count_in_stats(std::string_view name, bool failed, uint64_t bytes, int64_t nanoseconds);

/// To stderr, if anything was counted.
void print_stats();
void reset_stats();

}  // namespace softdpu::diag
