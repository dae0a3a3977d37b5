// SPDX-License-Identifier: Apache-2.0
// Moves the bytes of buffers that may be imported. Each call returns when the bytes have arrived, and none allocates.
#pragma once

#include <cstring>

#include "runtime/core/memory/buf_cursor.hpp"

namespace softdpu {

/// The slow path of `copy_bytes`, for lists and imports.
Status copy_in_pieces(BufReader from, BufWriter to, size_t length);

/// Copy between a list and plain memory. The list must have at least `length` bytes.
Status read_bytes(BufReader from, void* to, size_t length);
Status write_bytes(BufWriter to, const void* from, size_t length);

/// Copies `length` bytes, or as many as both lists have. It changes no buffer's data length. A failure is logged, and
/// leaves the bytes of `to` undefined.
inline Status copy_bytes(const BufReader& from, const BufWriter& to, size_t length) {
    const bool local = from.mmap().imported() == nullptr && to.mmap().imported() == nullptr;
    if (!local || length > std::min(from.contiguous(), to.contiguous())) return copy_in_pieces(from, to, length);
    std::memmove(to.address(), from.address(), length);
    return DOCA_SUCCESS;
}

}  // namespace softdpu
