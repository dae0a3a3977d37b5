// SPDX-License-Identifier: Apache-2.0
// The operators of reductions and accumulates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace softdpu::urom::ops {

struct Reduction {
    size_t element;  ///< In bytes.
    /// into[i] = into[i] OP other[i], over `bytes` bytes. The two do not overlap, and need no alignment.
    void (*combine)(uint8_t* into, const uint8_t* other, size_t bytes);
};

/// Looks up a softdpu_urom_type and a softdpu_urom_op. Throws if either is unknown, or they do not go together.
Reduction reduction_for(uint32_t type, uint32_t op);
/// Likewise, with the operators that only an accumulate has.
Reduction accumulation_for(uint32_t type, uint32_t op);
/// Such as "INT32 with SUM", for a pair that `reduction_for` accepts.
std::string describe_reduction(uint32_t type, uint32_t op);

}  // namespace softdpu::urom::ops
