// SPDX-License-Identifier: Apache-2.0
// The element types and the reduction operators.
#pragma once

#include <cstddef>
#include <cstdint>

namespace softdpu::urom::ops {

inline constexpr const char* kTypeNames[] = {"INT8",   "UINT8", "INT16",  "UINT16", "INT32",
                                             "UINT32", "INT64", "UINT64", "FLOAT",  "DOUBLE"};
inline constexpr const char* kOperatorNames[] = {"SUM", "PROD", "MIN",  "MAX", "LAND",
                                                 "LOR", "LXOR", "BAND", "BOR", "BXOR"};

/// into[i] = into[i] OP other[i], over `bytes` bytes. The two do not overlap, and need no alignment.
using ReduceFunction = void (*)(uint8_t* into, const uint8_t* other, size_t bytes);

struct Reduction {
    size_t element;  ///< In bytes.
    ReduceFunction combine;
};

/// Looks up a softdpu_urom_type and a softdpu_urom_op. Throws if either is unknown, or they do not go together.
Reduction reduction_for(uint32_t type, uint32_t op);

}  // namespace softdpu::urom::ops
