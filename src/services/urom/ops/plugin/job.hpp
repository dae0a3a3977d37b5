// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

/// An operation, from its command to its answer.
struct Job {
    uint64_t context = 0;  ///< The command's urom_context.
    Operation operation;
    uint64_t begun = 0;  ///< Bytes of a one-sided operation.
    uint64_t ended = 0;
    uint64_t old_value = 0;
    bool done = false;
};

}  // namespace softdpu::urom::ops
