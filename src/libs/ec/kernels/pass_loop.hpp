// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/kernels/window.hpp"

namespace softdpu::ec {

// Multiplies up to kMaxColumns blocks by a matrix of kRows rows, whose sums stay in registers.
//
// A tile is a square whose entry (j, i) is a[j ^ i]. Cauchy matrices are made of these. A tile of side 2^n is a
// convolution over XOR. The transform X[s] = sum of x[i] over all i that contain the bits of s takes only XORs and is
// its own inverse, and after it the product is
//
//     Y[s] = sum of A[s ^ t] * X[t] over all t within s.
//
// That is 3^n products instead of 4^n. Tiles have the side kTile, or there are none, and cover the first rows.
//
// The factors are, for each tile, its transformed coefficients A and then those of the row below it, if there is one;
// and for each other column, the coefficients of all rows.
template <typename Isa, size_t kRows, size_t kTile>
class PassLoop {
public:
    static void loop(const Step& step, uint8_t* const* slots, size_t length, CacheHints hints, Lookahead* lookahead) {
        if constexpr (kRows <= 4 && requires { Isa::kMaxNarrowColumns; }) {
            if (step.columns <= Isa::kMaxNarrowColumns && step.tiled_columns == whole_tiles(step.columns) &&
                !step.adds && lookahead == nullptr && step.columns >= kMinNarrowColumns)
                return narrow_loop_for<kMinNarrowColumns>(step, slots, length, hints);
        }
        for_each_window<Isa, Isa::vectors_per_step(kRows)>(PassLoop(step, slots, &step + 1), length, hints, lookahead);
    }

    // Hot windows unroll the columns, so that each block has load instructions of its own. Processors predict strides
    // for each instruction, and one that visits all blocks in turn makes them fetch the wrong lines.
    template <typename Window>
    [[gnu::always_inline]] void run(const Window& window) const {
        Sums<Window> sums = {};
        const uint8_t* factors = factors_;
        const Slot* in = step_.in;
        if constexpr (kTile != 0) {
            add_groups<kTile, kMaxColumns, true>(sums, window, tiled_columns_, in, factors);
            SOFTDPU_UNROLL
            for (auto& rows : sums) {
                transform(rows);
            }
        }
        constexpr size_t kGroup = Isa::kFoldsProducts ? 2 : 1;
        add_groups<kGroup, kTile != 0 ? kMaxLooseColumns : kMaxColumns, false>(sums, window, loose_columns_, in,
                                                                               factors);
        if (loose_columns_ % kGroup != 0) add_columns<1>(sums, window, in, factors);
        store(sums, window);
    }

private:
    using Vector = typename Isa::Vector;
    using Operand = typename Isa::Operand;
    using Factor = typename Isa::Factor;
    template <typename Window>
    using Sums = Vector[Window::kVectors][kRows];

    static constexpr size_t kFactorSize = Isa::kFormat.size;
    static constexpr size_t kMinNarrowColumns = 2;
    static constexpr size_t kRowsBelowTile = kRows - kTile;
    static constexpr size_t kFactorsPerTile = kTile * (1 + kRowsBelowTile);

    [[gnu::always_inline]] PassLoop(const Step& step, uint8_t* const* slots, const void* factors)
        : step_(step),
          slots_(slots),
          factors_(static_cast<const uint8_t*>(factors)),
          tiled_columns_(kTile != 0 ? step.tiled_columns : 0),
          loose_columns_(step.columns - tiled_columns_) {
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
            outputs_[r] = slots[step.out[r]];
        }
    }

    static constexpr size_t whole_tiles(size_t columns) { return kTile != 0 ? columns & -kTile : 0; }

    template <size_t kColumns>
    [[gnu::always_inline]] static void narrow_loop_for(const Step& step, uint8_t* const* slots, size_t length,
                                                       CacheHints hints) {
        if constexpr (kColumns < Isa::kMaxNarrowColumns) {
            if (step.columns != kColumns) return narrow_loop_for<kColumns + 1>(step, slots, length, hints);
        }
        narrow_loop<kColumns>(step, slots, length, hints);
    }

    // With few columns, fetching addresses and factors at each turn costs up to a third of the time. In this copy of
    // the step they are local and their number is a constant, so the compiler keeps them in registers.
    template <size_t kColumns>
    [[gnu::noinline]] static void narrow_loop(const Step& step, uint8_t* const* slots, size_t length,
                                              CacheHints hints) {
        constexpr size_t kTiled = whole_tiles(kColumns);
        Step local{};
        local.columns = kColumns;
        local.tiled_columns = kTiled;
        uint8_t* blocks[kColumns + kRows];
        SOFTDPU_UNROLL
        for (Slot c = 0; c < Slot{kColumns}; ++c) {
            blocks[local.in[c] = c] = slots[step.in[c]];
        }
        SOFTDPU_UNROLL
        for (Slot r = 0; r < Slot{kRows}; ++r) {
            blocks[local.out[r] = kColumns + r] = slots[step.out[r]];
        }
        constexpr size_t kFactors = kTiled * (1 + kRowsBelowTile) + (kColumns - kTiled) * kRows;
        alignas(kCacheLine) uint8_t factors[kFactors * kFactorSize];
        __builtin_memcpy(factors, &step + 1, sizeof(factors));
        for_each_window<Isa, kCacheLine / sizeof(Vector)>(PassLoop(local, blocks, factors), length, hints, nullptr);
    }

    // Adds the whole groups of kGroup among `count` columns, and moves `in` and `factors` past them.
    template <size_t kGroup, size_t kMost, bool kTiled, typename Window>
    [[gnu::always_inline]] void add_groups(Sums<Window>& sums, const Window& window, size_t count, const Slot*& in,
                                           const uint8_t*& factors) const {
        constexpr size_t kGroupBytes = (kTiled ? kFactorsPerTile : kGroup * kRows) * kFactorSize;
        const auto add_group = [&](size_t g) __attribute__((always_inline)) {
            if constexpr (kTiled) {
                add_tile(sums, window, in + g * kGroup, factors + g * kGroupBytes);
            } else {
                add_columns<kGroup>(sums, window, in + g * kGroup, factors + g * kGroupBytes);
            }
        };
        const size_t groups = count / kGroup;
        if constexpr (Window::kIsHot) {
            count_down<kMost / kGroup>(groups, add_group);
        } else {
            for (size_t g = 0; g < groups; ++g) add_group(g);
        }
        in += groups * kGroup;
        factors += groups * kGroupBytes;
    }

    template <size_t kCount, typename Window>
    [[gnu::always_inline]] void open(const uint8_t* (&blocks)[kCount], const Window& window, const Slot* in) const {
        SOFTDPU_UNROLL
        for (size_t c = 0; c < kCount; ++c) {
            blocks[c] = window.locate(slots_[in[c]]);
        }
        if (window.prefetches()) {
            SOFTDPU_UNROLL
            for (const uint8_t* block : blocks) {
                window.prefetch(block);
            }
        }
    }

    [[gnu::always_inline]] static Factor factor(const uint8_t* factors, size_t index) {
        return Isa::load_factor(factors + index * kFactorSize);
    }

    [[gnu::always_inline]] static Vector add(Vector sum, Factor a, Operand x) { return Isa::add_product(sum, a, x); }

    [[gnu::always_inline]] static Vector add(Vector sum, Factor a, Operand x, Factor b, Operand y) {
        if constexpr (Isa::kFoldsProducts) {
            return Isa::add_products(sum, a, x, b, y);
        } else {
            return add(add(sum, a, x), b, y);
        }
    }

    // The tiles' transform, on the first kTile values.
    [[gnu::always_inline]] static void transform(Vector* values) {
        SOFTDPU_UNROLL
        for (size_t level = 0; level < (kTile == 4 ? 2 : 1); ++level) {
            const size_t bit = size_t{1} << level;
            SOFTDPU_UNROLL
            for (size_t s = 0; s < kTile; ++s) {
                if ((s & bit) == 0) {
                    values[s] ^= values[s | bit];
                }
            }
        }
    }

    template <typename Window>
    [[gnu::always_inline]] void add_tile(Sums<Window>& sums, const Window& window, const Slot* in,
                                         const uint8_t* factors) const {
        static_assert((kTile == 4 && kRowsBelowTile == 0) || (kTile == 2 && kRowsBelowTile <= 1));
        const uint8_t* blocks[kTile];
        open(blocks, window, in);
        Factor a[kFactorsPerTile];
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kFactorsPerTile; ++i) {
            a[i] = factor(factors, i);
        }
        SOFTDPU_UNROLL
        for (size_t v = 0; v < Window::kVectors; ++v) {
            Vector x[kTile];
            SOFTDPU_UNROLL
            for (size_t c = 0; c < kTile; ++c) {
                x[c] = Isa::in_register(window.load(blocks[c], v));
            }
            transform(x);
            if constexpr (kRowsBelowTile != 0) {
                sums[v][2] = add(sums[v][2], a[2], Isa::operand(x[0]), a[3], Isa::operand(x[1]));
            }
            // Takes the inputs t and t + 1 together, so that most products come in pairs.
            SOFTDPU_UNROLL
            for (size_t t = 0; t < kTile; t += 2) {
                const Operand even = Isa::operand(x[t]);
                const Operand odd = Isa::operand(x[t + 1]);
                SOFTDPU_UNROLL
                for (size_t s = 0; s < kTile; s += 2) {
                    if ((s & t) == t) {
                        sums[v][s] = add(sums[v][s], a[s ^ t], even);
                        sums[v][s + 1] = add(sums[v][s + 1], a[(s ^ t) + 1], even, a[s ^ t], odd);
                    }
                }
            }
        }
    }

    template <size_t kCount, typename Window>
    [[gnu::always_inline]] void add_columns(Sums<Window>& sums, const Window& window, const Slot* in,
                                            const uint8_t* factors) const {
        const uint8_t* blocks[kCount];
        open(blocks, window, in);
        Operand x[Window::kVectors][kCount];
        SOFTDPU_UNROLL
        for (size_t c = 0; c < kCount; ++c) {
            SOFTDPU_UNROLL
            for (size_t v = 0; v < Window::kVectors; ++v) {
                x[v][c] = Isa::operand(Isa::in_register(window.load(blocks[c], v)));
            }
        }
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
            const Factor a = factor(factors, r);
            const Factor b = factor(factors, (kCount - 1) * kRows + r);
            SOFTDPU_UNROLL
            for (size_t v = 0; v < Window::kVectors; ++v) {
                if constexpr (kCount == 2) {
                    sums[v][r] = add(sums[v][r], a, x[v][0], b, x[v][1]);
                } else {
                    sums[v][r] = add(sums[v][r], a, x[v][0]);
                }
            }
        }
    }

    template <typename Window>
    [[gnu::always_inline]] void store(Sums<Window>& sums, const Window& window) const {
        if (step_.adds) {
            const uint8_t* addends[kRows];
            open(addends, window, step_.addends);
            SOFTDPU_UNROLL
            for (size_t r = 0; r < kRows; ++r) {
                SOFTDPU_UNROLL
                for (size_t v = 0; v < Window::kVectors; ++v) {
                    sums[v][r] ^= window.load(addends[r], v);
                }
            }
        }
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
            Vector row[Window::kVectors];
            SOFTDPU_UNROLL
            for (size_t v = 0; v < Window::kVectors; ++v) {
                row[v] = sums[v][r];
            }
            window.store(window.locate(outputs_[r]), row);
        }
    }

    const Step& step_;
    uint8_t* const* slots_;
    const uint8_t* factors_;
    size_t tiled_columns_;
    size_t loose_columns_;
    uint8_t* outputs_[kRows];
};

}  // namespace softdpu::ec
