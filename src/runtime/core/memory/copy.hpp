// SPDX-License-Identifier: Apache-2.0
// Moves the bytes of buffers that may be imported. Each call returns when the bytes have arrived, and none allocates.
#pragma once

#include <array>
#include <cstring>

#include "runtime/core/memory/buf_cursor.hpp"

namespace softdpu {

/// Copies between local memory and one import, all in one direction, that share a system call or a round trip.
class CopyBatch {
public:
    /// Adds a copy, unless it does not fit with the others, or its bytes are not contiguous.
    bool add(const BufReader& from, const BufWriter& to, size_t length) {
        link::Import* source = from.mmap().imported();
        link::Import* destination = to.mmap().imported();
        if (count_ == 0) {
            source_ = source;
            destination_ = destination;
        } else if (source != source_ || destination != destination_ || count_ == segments_.size() ||
                   bytes_ + length > kMaxBytes) {
            return false;
        }
        if ((source == nullptr) == (destination == nullptr) || length == 0 ||
            length > std::min(from.contiguous(), to.contiguous()))
            return false;
        segments_[count_++] = source != nullptr ? link::Segment{from.offset_in_map(), to.address(), length}
                                                : link::Segment{to.offset_in_map(), from.address(), length};
        bytes_ += length;
        return true;
    }

    /// Makes the first copy, and as many more as it can, as `link::Import::transfer` does. The batch must not be empty.
    Status run(size_t& done) const { return run_from(0, done); }
    /// Makes every copy, and empties the batch.
    Status finish();

private:
    /// A larger batch would gain nothing, and delay its first task's callback.
    static constexpr size_t kMaxBytes = 1 << 20;

    Status run_from(size_t first, size_t& done) const;

    link::Import* source_ = nullptr;
    link::Import* destination_ = nullptr;
    size_t count_ = 0;
    size_t bytes_ = 0;
    std::array<link::Segment, link::kMaxSegments> segments_;
};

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
