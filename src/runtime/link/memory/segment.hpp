// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace softdpu::link {

enum class Direction : uint8_t { kRead, kWrite };

/// One copy between this process's memory and the bytes at `offset` of an import.
struct Segment {
    size_t offset;
    void* here;
    size_t length;
};

using Segments = std::span<const Segment>;

/// The most that share one system call, or one round trip.
inline constexpr size_t kMaxSegments = 64;

}  // namespace softdpu::link
