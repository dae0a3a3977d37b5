// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

// The unit of work of a kernel: one loop over a strip of a few blocks, with sums that fit in registers.
namespace softdpu::ec {

inline constexpr size_t kCacheLine = 64;

/// An index into the table of addresses that a loop is given.
using Slot = uint16_t;

inline constexpr size_t kMaxColumns = 16;
inline constexpr size_t kMaxRows = 6;
/// The columns that a pass with tiles can take besides those in tiles.
inline constexpr size_t kMaxLooseColumns = 4;
inline constexpr size_t kMinFftLevels = 2;
inline constexpr size_t kMaxFftLevels = 3;
inline constexpr size_t kMaxFftSize = size_t{1} << kMaxFftLevels;

/// The operands of a loop. Its factors, which are coefficients in the kernel's format, follow it in memory.
struct alignas(16) Step {
    uint8_t columns;
    uint8_t tiled_columns;  ///< These come first, tile by tile.
    uint8_t row_mask;       ///< Which of `out` are in use. Only a forward FFT may leave gaps.
    bool adds;              ///< Whether output r starts from `addends[r]`, which may be the same memory.
    Slot in[kMaxColumns];
    Slot out[kMaxFftSize];
    Slot addends[kMaxFftSize];
};

enum class Stores : uint8_t {
    kPlain,
    kPrefetched,
    kStreaming,  ///< Bypass the cache, and so save reading each line first. The outputs must be aligned to lines.
};

/// How a loop treats the cache. No value changes its result.
struct CacheHints {
    ptrdiff_t prefetch_distance = 0;  ///< From each byte that is read to the byte to prefetch; 0 for none.
    Stores stores = Stores::kPlain;
};

/// A cursor that prefetches the next strip of many blocks, a few lines at each turn of whichever loop is running.
/// Processors drop prefetches that come faster than memory answers, so even spacing matters.
struct Lookahead {
    static constexpr size_t kCreditPerLine = size_t{1} << 16;

    uint8_t* const* next_block;
    uint8_t* const* end_of_blocks;
    ptrdiff_t distance;  ///< From a block's address to its next strip.
    size_t width;
    size_t pace = 0;  ///< The credit that each byte of the loop earns.
    size_t credit = 0;
    uintptr_t line = 0;
    uintptr_t end_of_lines = 0;
};

/// Works on `length` bytes at each of the step's slots. They may have any alignment, and no other byte is touched.
/// `lookahead` may be null.
using Loop = void (*)(const Step& step, uint8_t* const* slots, size_t length, CacheHints hints, Lookahead* lookahead);

}  // namespace softdpu::ec
