// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

#include "libs/ec/kernels/plan.hpp"

// The part of a vector kernel that is the same for every instruction set: which pass runs over which bytes, and how
// it treats the cache.
namespace softdpu::ec {

inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kPrefetchDistance = 512;
inline constexpr size_t kFullPace = 256;

enum class Stores : uint8_t {
    kPlain,
    kPrefetched,
    kStreaming,  // Bypass the cache, and so save reading each line before it is overwritten. Only on whole lines.
};

// One pass over the bytes [begin, end) of every block.
struct Sweep {
    const uint8_t* const* src;
    const uint8_t* const* parities;  // Of the pass's rows; only in an update.
    uint8_t* const* dst;             // Of the pass's rows.
    const uint16_t* order;
    const uint8_t* factors;
    size_t tiled_columns;
    size_t columns;

    size_t begin;
    size_t end;

    // Source prefetches start at this offset and advance by prefetch_pace / kFullPace for each byte computed.
    size_t prefetch_begin;
    size_t prefetch_pace;  // 0 for no prefetches.
    Stores stores;
};

// The compiled loops of one instruction set for one operation.
struct Loops {
    void (*by_shape[kPassShapeCount])(const Sweep& sweep);
    void (*finish_streaming)();  // Null if there are no streaming stores.
    bool update;
};

// The arguments after `loops` are those of Kernel::multiply and Kernel::update.
void run_plan(const Loops& loops, const void* table, size_t rows, size_t columns, const uint8_t* const* src,
              uint8_t* const* dst, size_t length);

}  // namespace softdpu::ec
