// SPDX-License-Identifier: Apache-2.0
// Moves the bytes of buffers that may be imported. Each call returns when the bytes have arrived, and none allocates.
#pragma once

#include "core/buf_cursor.hpp"

namespace softdpu {

/// Copies `length` bytes, or as many as both lists have. It changes no buffer's data length. A failure is logged, and
/// leaves the bytes of `to` undefined.
Status copy_bytes(Reader from, Writer to, size_t length);

}  // namespace softdpu
