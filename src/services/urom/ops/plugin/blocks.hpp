// SPDX-License-Identifier: Apache-2.0
// The remote side of a one-sided operation: bytes in blocks of one length, at a fixed stride.
#pragma once

#include <algorithm>
#include <cstdint>

namespace softdpu::urom::ops {

struct RemoteBlocks {
    uint32_t buffer = 0;
    uint32_t unused = 0;
    uint64_t offset = 0;
    uint64_t bytes = 0;   ///< Of all blocks together.
    uint64_t length = 0;  ///< Of one block, or 0 if there is only one.
    uint64_t stride = 0;

    /// From the first byte to the last, or UINT64_MAX if that overflows.
    uint64_t extent() const {
        if (length == 0 || bytes == 0) return bytes;
        uint64_t last = 0;
        const bool overflows = __builtin_mul_overflow((bytes - 1) / length, stride, &last);
        return overflows || __builtin_add_overflow(last, length, &last) ? UINT64_MAX : last;
    }

    /// Calls `visit(offset in the buffer, offset in the fragment, size)` for each contiguous piece of a fragment: the
    /// `size` bytes from `position` on, counted without the gaps.
    template <class Visit>
    void for_each_piece(uint64_t position, size_t size, Visit&& visit) const {
        if (length == 0) return visit(offset + position, size_t{0}, size);
        uint64_t block = offset + position / length * stride;
        uint64_t within = position % length;
        for (size_t done = 0; done < size; block += stride, within = 0) {
            const size_t piece = std::min(length - within, size - done);
            visit(block + within, done, piece);
            done += piece;
        }
    }
};

}  // namespace softdpu::urom::ops
