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
        if ((source == nullptr) == (destination == nullptr) || length == 0 ||
            length > std::min(from.contiguous(), to.contiguous()))
            return false;
        return source != nullptr
                   ? add(*source, link::Direction::kRead, {from.offset_in_map(), to.address(), length})
                   : add(*destination, link::Direction::kWrite, {to.offset_in_map(), from.address(), length});
    }
    bool add(link::Import& import, link::Direction direction, const link::Segment& segment) {
        if (count_ == 0) {
            import_ = &import;
            direction_ = direction;
        } else if (&import != import_ || direction != direction_ || count_ == segments_.size() ||
                   bytes_ + segment.length > kMaxBytes) {
            return false;
        }
        segments_[count_++] = segment;
        bytes_ += segment.length;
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

    link::Import* import_ = nullptr;
    link::Direction direction_ = link::Direction::kRead;
    size_t count_ = 0;
    size_t bytes_ = 0;
    std::array<link::Segment, link::kMaxSegments> segments_;
};

/// The slow path of `copy_bytes`, for lists and imports.
Status copy_in_pieces(BufReader from, BufWriter to, size_t length);

/// Runs of bytes that start `stride` apart in a list, and lie end to end in plain memory.
struct Strips {
    size_t count;
    size_t length;
    size_t stride;
};

/// Copy between a list and plain memory. The list must have all the bytes.
Status read_strips(BufReader from, void* to, Strips strips);
Status write_strips(BufWriter to, const void* from, Strips strips);
inline Status read_bytes(BufReader from, void* to, size_t length) { return read_strips(from, to, {1, length, length}); }
inline Status write_bytes(BufWriter to, const void* from, size_t length) {
    return write_strips(to, from, {1, length, length});
}

/// Copies `length` bytes, or as many as both lists have. It changes no buffer's data length. A failure is logged, and
/// leaves the bytes of `to` undefined.
inline Status copy_bytes(const BufReader& from, const BufWriter& to, size_t length) {
    const bool local = from.mmap().imported() == nullptr && to.mmap().imported() == nullptr;
    if (!local || length > std::min(from.contiguous(), to.contiguous())) return copy_in_pieces(from, to, length);
    std::memmove(to.address(), from.address(), length);
    return DOCA_SUCCESS;
}

}  // namespace softdpu
