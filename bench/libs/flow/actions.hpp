// SPDX-License-Identifier: Apache-2.0
// What each kind of action adds to a packet's time, in a pipe of 5-tuples.
#pragma once

#include <cstddef>

namespace softdpu::bench {

/// Prints a row for each.
void time_actions(size_t entries);

/// The memory of the process, without what malloc holds for later.
size_t resident_bytes();

}  // namespace softdpu::bench
