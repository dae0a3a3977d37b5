// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>

#include "runtime/core/memory/buf.hpp"

namespace softdpu {

/// The bytes of a list that a task reads, or those that it may write.
enum class BufRegion : uint8_t { kData, kRoom };

/// A position in a buffer list, whose data or room it treats as one stream of bytes.
template <BufRegion kRegion>
class BufCursor {
public:
    /// Leaves the cursor unset, so that an array of them costs nothing to make.
    BufCursor() = default;
    explicit BufCursor(const Buf& first, size_t offset = 0) {
        enter(first);
        advance(offset);
    }

    const Mmap& mmap() const { return buf_->mmap(); }
    uint8_t* address() const { return address_; }
    size_t offset_in_map() const {
        return reinterpret_cast<uintptr_t>(address_) - reinterpret_cast<uintptr_t>(mmap().address());
    }
    /// The bytes from here to the end of this buffer: 0 only at the end of the list.
    size_t contiguous() const { return left_; }

    /// Stops at the end of the list.
    void advance(size_t bytes) {
        while (!buf_->is_last() && bytes >= left_) {
            bytes -= left_;
            enter(*buf_->next());
        }
        bytes = std::min(bytes, left_);
        address_ += bytes;
        left_ -= bytes;
    }

    /// Calls visit(address, size, offset) for each contiguous piece of the next `length` bytes, until it returns false.
    template <class Visit>
    bool each_piece(size_t length, Visit&& visit) const {
        BufCursor cursor = *this;
        for (size_t offset = 0; offset < length && cursor.left_ > 0;) {
            const size_t size = std::min(cursor.left_, length - offset);
            if (!visit(cursor.address_, size, offset)) return false;
            cursor.advance(size);
            offset += size;
        }
        return true;
    }

private:
    void enter(const Buf& buf) {
        buf_ = &buf;
        address_ = kRegion == BufRegion::kData ? buf.data() : buf.tail();
        left_ = kRegion == BufRegion::kData ? buf.data_length() : buf.room();
    }

    const Buf* buf_;
    uint8_t* address_;
    size_t left_;
};

using BufReader = BufCursor<BufRegion::kData>;
using BufWriter = BufCursor<BufRegion::kRoom>;

}  // namespace softdpu
