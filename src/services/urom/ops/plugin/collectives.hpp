// SPDX-License-Identifier: Apache-2.0
// The collectives: their argument checks and algorithms.
#pragma once

#include "services/urom/ops/plugin/exchange.hpp"
#include "services/urom/ops/plugin/group_buffers.hpp"
#include "services/urom/ops/plugin/pending_op.hpp"

namespace softdpu::urom::ops {

/// Throws unless this rank's arguments are valid.
void check_collective(const PendingOp& pending, uint32_t rank, uint32_t size, const HostMemory& memory);
/// A hash of the arguments in which the ranks must agree.
uint64_t signature_of(const PendingOp& pending);
/// Describes those arguments for an error message. They must have passed `check_collective`.
std::string describe_collective(const OpCommand& operation);
/// `pending` must outlive the coroutine.
Coroutine run_collective(SegmentExchange& exchange, GroupBuffers& buffers, const PendingOp& pending);

}  // namespace softdpu::urom::ops
