// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/core/memory/buf_cursor.hpp"

namespace softdpu {

/// A contiguous part of a list's bytes.
struct Extent {
    const link::Import* space;  ///< Null for this process's memory.
    uintptr_t begin;
    uintptr_t end;
    size_t offset;  ///< In the list.

    bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end && space == other.space; }
};

/// Whether `matches` holds for an extent of the first `length` bytes of a list's data or room.
template <BufRegion kRegion, class Matches>
bool any_extent(const Buf& first, size_t length, Matches&& matches) {
    size_t offset = 0;
    for (const Buf* buf = &first; buf != nullptr && offset < length; buf = buf->next()) {
        const auto begin = reinterpret_cast<uintptr_t>(kRegion == BufRegion::kData ? buf->data() : buf->tail());
        const size_t size = std::min(length - offset, kRegion == BufRegion::kData ? buf->data_length() : buf->room());
        if (size > 0 && matches(Extent{buf->mmap().imported(), begin, begin + size, offset})) return true;
        offset += size;
    }
    return false;
}

/// Fast path: true if both operands are single buffers, and the input and output do not overlap.
inline bool trivially_disjoint(const Buf& source, size_t input_length, const Buf& destination, size_t output_length) {
    const auto in = reinterpret_cast<uintptr_t>(source.data());
    const auto out = reinterpret_cast<uintptr_t>(destination.tail());
    return source.is_last() && destination.is_last() && usually(in + input_length <= out || out + output_length <= in);
}

/// Whether a task's output lands on its input, other than where `allowed(input extent, output extent)`.
template <class Allowed>
bool output_overlaps_input(const Buf& source, size_t input_length, const Buf& destination, size_t output_length,
                           Allowed&& allowed) {
    uintptr_t lowest = UINTPTR_MAX;
    uintptr_t highest = 0;
    any_extent<BufRegion::kData>(source, input_length, [&](const Extent& in) {
        lowest = std::min(lowest, in.begin);
        highest = std::max(highest, in.end);
        return false;
    });
    return any_extent<BufRegion::kRoom>(destination, output_length, [&](const Extent& out) {
        return out.begin < highest && lowest < out.end &&
               any_extent<BufRegion::kData>(
                   source, input_length, [&](const Extent& in) { return in.overlaps(out) && !allowed(in, out); });
    });
}

}  // namespace softdpu
