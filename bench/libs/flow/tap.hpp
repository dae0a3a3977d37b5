// SPDX-License-Identifier: Apache-2.0
// Packets through the kernel: in by one TAP, through a pipe, and out by another.
#pragma once

#include "libs/flow/workload.hpp"

namespace softdpu::bench {

/// Moves this process, which must have one thread, to a network namespace of its own. False if that is not allowed.
bool enter_network_namespace();
/// By the clock, since two threads share the work.
double seconds_per_tap_packet(std::span<const Tuple> tuples, const Traffic& traffic);

}  // namespace softdpu::bench
