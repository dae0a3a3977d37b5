// SPDX-License-Identifier: Apache-2.0
// An operation in the worker, from its command to its reply.
#pragma once

#include <optional>
#include <vector>

#include "services/urom/ops/plugin/blocks.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

struct PendingOp {
    uint64_t context = 0;  ///< The command's urom_context, or 0 for a refused collective, which has had its reply.
    OpCommand operation;
    std::vector<softdpu_urom_part> parts{};
    BufferKey key{};            ///< Of a buffer that is being added.
    uint64_t bytes_issued = 0;  ///< Counted only for one-sided operations.
    uint64_t bytes_done = 0;
    uint64_t old_value = 0;
    /// Why the operation alone has failed, or was refused.
    std::optional<Error> failure{};
    bool done = false;

    RemoteBlocks blocks() const {
        const bool is_word = is_atomic(operation.opcode);
        return {.buffer = operation.buffer,
                .offset = operation.offset,
                .bytes = operation.count,
                .length = is_word ? 0 : operation.operand,
                .stride = is_word ? 0 : operation.expected};
    }
};

}  // namespace softdpu::urom::ops
