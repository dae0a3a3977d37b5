// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/ucx_layer/boundary.hpp"
#include "runtime/link/memory/memory.hpp"

namespace softdpu::ucx_layer {

/// A registered range, by its owner's addresses, and what may be done with it.
struct Bounds {
    uint64_t address = 0;
    uint64_t length = 0;
    uint64_t rights = 0;

    /// Logs and returns INVALID_ADDR if an access is out of range, and REJECTED if it lacks the right.
    ucs_status_t check(uint64_t start, size_t size, link::Rights right) const {
        if (size == 0) return UCS_OK;
        const uint64_t offset = start - address;
        if (offset > length || size > length - offset) {
            return ucs_fail(UCS_ERR_INVALID_ADDR,
                            "{} bytes at {:#x} are not inside the {} bytes at {:#x} that were registered", size, start,
                            length, address);
        }
        if ((rights & right) != 0) return UCS_OK;
        return ucs_fail(UCS_ERR_REJECTED, "the memory at {:#x} was registered without permission to {} it", start,
                        right == link::kRead    ? "read"
                        : right == link::kWrite ? "write"
                                                : "both read and write");
    }
};

}  // namespace softdpu::ucx_layer
