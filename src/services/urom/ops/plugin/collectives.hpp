// SPDX-License-Identifier: Apache-2.0
// The collectives: their reduction operators, argument checks and algorithms.
#pragma once

#include "services/urom/ops/plugin/exchange.hpp"

namespace softdpu::urom::ops {

/// Throws unless this rank's arguments are valid.
void check_collective(const OpCommand& operation, uint32_t rank, uint32_t size, const GroupBuffers& buffers);
/// A hash of the arguments in which the ranks must agree.
uint64_t signature_of(const OpCommand& operation);
/// Describes those arguments for an error message. They must have passed `check_collective`.
std::string describe_collective(const OpCommand& operation);
Coroutine run_collective(SegmentExchange& exchange, const OpCommand& operation);

}  // namespace softdpu::urom::ops
