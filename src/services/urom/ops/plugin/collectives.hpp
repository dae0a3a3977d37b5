// SPDX-License-Identifier: Apache-2.0
// The collectives: their rules and their algorithms.
#pragma once

#include "services/urom/ops/plugin/exchange.hpp"

namespace softdpu::urom::ops {

/// Throws unless this rank's arguments are sound.
void check_collective(const Operation& operation, uint32_t rank, uint32_t size, const Buffers& buffers);
/// A hash of the arguments in which the ranks must agree.
uint64_t signature_of(const Operation& operation);
/// The same arguments in words. They must have been checked.
std::string describe_collective(const Operation& operation);
Routine run_collective(Exchange& exchange, const Operation& operation);

}  // namespace softdpu::urom::ops
