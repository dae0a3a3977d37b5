// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

// For loops with a constant trip count, which must be unrolled for the arrays they index to live in registers.
#define SOFTDPU_UNROLL _Pragma("GCC unroll 16")

namespace softdpu::ec {

// Calls body(count - 1) down to body(0), each from its own place in the code. An unrolled loop that exits early would
// do the same, but GCC then copies and spills the sums before each exit.
template <size_t kMost, typename Body>
[[gnu::always_inline]] inline void count_down(size_t count, const Body& body) {
    static_assert(kMost <= 16);
#define SOFTDPU_ENTER_AT(n)         \
    [[fallthrough]];                \
    case n:                         \
        if constexpr (kMost >= (n)) \
            body((n) - 1);          \
        else                        \
            __builtin_unreachable()

    switch (count) {
        default:
            __builtin_unreachable();
            SOFTDPU_ENTER_AT(16);
            SOFTDPU_ENTER_AT(15);
            SOFTDPU_ENTER_AT(14);
            SOFTDPU_ENTER_AT(13);
            SOFTDPU_ENTER_AT(12);
            SOFTDPU_ENTER_AT(11);
            SOFTDPU_ENTER_AT(10);
            SOFTDPU_ENTER_AT(9);
            SOFTDPU_ENTER_AT(8);
            SOFTDPU_ENTER_AT(7);
            SOFTDPU_ENTER_AT(6);
            SOFTDPU_ENTER_AT(5);
            SOFTDPU_ENTER_AT(4);
            SOFTDPU_ENTER_AT(3);
            SOFTDPU_ENTER_AT(2);
            SOFTDPU_ENTER_AT(1);
            [[fallthrough]];
        case 0:
            break;
    }
#undef SOFTDPU_ENTER_AT
}

}  // namespace softdpu::ec
