// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

namespace softdpu {

/// `memmove`, by the fastest means for this CPU and size.
void move_bytes(uint8_t* to, const uint8_t* from, size_t length);

}  // namespace softdpu
