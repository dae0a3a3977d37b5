// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "libs/ec/kernels/plan.hpp"
#include "libs/ec/kernels/schedule.hpp"
#include "libs/ec/kernels/unroll.hpp"

namespace softdpu::ec {

// The arithmetic of all vector kernels: computes one window of every row of a pass, in registers.
template <typename Isa, PassShape kShape, bool kUpdate, typename Window>
class KernelStep {
public:
    [[gnu::always_inline]] static void run(const Sweep& sweep, const Window& window) {
        Vector sums[kVectors][kShape.rows] = {};
        const uint8_t* factors = sweep.factors;
        size_t i = 0;
        if constexpr (kShape.tile != 0) {
            for (; i < sweep.tiled_columns; i += kShape.tile) {
                add_tile(sums, sweep, window, i, factors);
                factors += kShape.tile * (1 + kRowsBelowTile) * kFactorSize;
            }
            SOFTDPU_UNROLL
            for (auto& rows : sums) {
                transform(rows);
            }
        }
        if constexpr (Isa::kFoldsProducts) {
            for (; i + 2 <= sweep.columns; i += 2) {
                add_columns<2>(sums, sweep, window, i, factors);
                factors += 2 * kShape.rows * kFactorSize;
            }
        }
        for (; i < sweep.columns; ++i) {
            add_columns<1>(sums, sweep, window, i, factors);
            factors += kShape.rows * kFactorSize;
        }
        store(sums, sweep, window);
    }

private:
    using Vector = typename Isa::Vector;
    using Operand = typename Isa::Operand;
    using Factor = typename Isa::Factor;

    static constexpr size_t kVectors = Window::kVectors;
    static constexpr size_t kFactorSize = Isa::kFormat.size;
    static constexpr size_t kRowsBelowTile = kShape.rows - kShape.tile;
    static constexpr size_t kLevels = std::countr_zero(kShape.tile);

    using Sums = Vector[kVectors][kShape.rows];

    // The blocks behind one column: a source, or the old and new versions of a block.
    struct Column {
        const uint8_t* first;
        const uint8_t* second;

        [[gnu::always_inline]] Vector load(const Window& window, size_t v) const {
            const Vector data = window.load(first, v);
            return Isa::in_register(kUpdate ? data ^ window.load(second, v) : data);
        }
    };

    template <size_t kCount>
    [[gnu::always_inline]] static void open(Column (&columns)[kCount], const Sweep& sweep, const Window& window,
                                            size_t first) {
        SOFTDPU_UNROLL
        for (size_t c = 0; c < kCount; ++c) {
            const size_t index = sweep.order[first + c];
            if constexpr (kUpdate) {
                columns[c] = {window.locate(sweep.src[2 * index]), window.locate(sweep.src[2 * index + 1])};
            } else {
                columns[c] = {window.locate(sweep.src[index]), nullptr};
            }
        }
        if (window.prefetches()) {
            SOFTDPU_UNROLL
            for (const Column& column : columns) {
                window.prefetch(column.first);
                if constexpr (kUpdate) {
                    window.prefetch(column.second);
                }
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

    // The transform of plan.hpp, on the first kShape.tile values.
    [[gnu::always_inline]] static void transform(Vector* values) {
        SOFTDPU_UNROLL
        for (size_t level = 0; level < kLevels; ++level) {
            const size_t bit = size_t{1} << level;
            SOFTDPU_UNROLL
            for (size_t s = 0; s < kShape.tile; ++s) {
                if ((s & bit) == 0) {
                    values[s] ^= values[s | bit];
                }
            }
        }
    }

    [[gnu::always_inline]] static void add_tile(Sums& sums, const Sweep& sweep, const Window& window, size_t first,
                                                const uint8_t* factors) {
        static_assert(kRowsBelowTile == 0 || (kRowsBelowTile == 1 && kShape.tile == 2));
        Column columns[kShape.tile];
        open(columns, sweep, window, first);
        Factor a[kShape.tile * (1 + kRowsBelowTile)];
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kShape.tile * (1 + kRowsBelowTile); ++i) {
            a[i] = factor(factors, i);
        }
        SOFTDPU_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
            Vector x[kShape.tile];
            SOFTDPU_UNROLL
            for (size_t c = 0; c < kShape.tile; ++c) {
                x[c] = columns[c].load(window, v);
            }
            transform(x);
            if constexpr (kRowsBelowTile != 0) {
                sums[v][2] = add(sums[v][2], a[2], Isa::operand(x[0]), a[3], Isa::operand(x[1]));
            }
            // Takes the inputs t and t + 1 together, so that most products come in pairs.
            SOFTDPU_UNROLL
            for (size_t t = 0; t < kShape.tile; t += 2) {
                const Operand even = Isa::operand(x[t]);
                const Operand odd = Isa::operand(x[t + 1]);
                SOFTDPU_UNROLL
                for (size_t s = 0; s < kShape.tile; s += 2) {
                    if ((s & t) == t) {
                        sums[v][s] = add(sums[v][s], a[s ^ t], even);
                        sums[v][s + 1] = add(sums[v][s + 1], a[(s ^ t) + 1], even, a[s ^ t], odd);
                    }
                }
            }
        }
    }

    template <size_t kCount>
    [[gnu::always_inline]] static void add_columns(Sums& sums, const Sweep& sweep, const Window& window, size_t first,
                                                   const uint8_t* factors) {
        Column columns[kCount];
        open(columns, sweep, window, first);
        Operand x[kVectors][kCount];
        SOFTDPU_UNROLL
        for (size_t c = 0; c < kCount; ++c) {
            SOFTDPU_UNROLL
            for (size_t v = 0; v < kVectors; ++v) {
                x[v][c] = Isa::operand(columns[c].load(window, v));
            }
        }
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kShape.rows; ++r) {
            const Factor a = factor(factors, r);
            const Factor b = factor(factors, (kCount - 1) * kShape.rows + r);
            SOFTDPU_UNROLL
            for (size_t v = 0; v < kVectors; ++v) {
                if constexpr (kCount == 2) {
                    sums[v][r] = add(sums[v][r], a, x[v][0], b, x[v][1]);
                } else {
                    sums[v][r] = add(sums[v][r], a, x[v][0]);
                }
            }
        }
    }

    [[gnu::always_inline]] static void store(Sums& sums, const Sweep& sweep, const Window& window) {
        if constexpr (kUpdate) {
            SOFTDPU_UNROLL
            for (size_t r = 0; r < kShape.rows; ++r) {
                const uint8_t* parity = window.locate(sweep.parities[r]);
                if (window.prefetches()) {
                    window.prefetch(parity);
                }
                SOFTDPU_UNROLL
                for (size_t v = 0; v < kVectors; ++v) {
                    sums[v][r] ^= window.load(parity, v);
                }
            }
        }
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kShape.rows; ++r) {
            Vector row[kVectors];
            SOFTDPU_UNROLL
            for (size_t v = 0; v < kVectors; ++v) {
                row[v] = sums[v][r];
            }
            window.store(window.locate(sweep.dst[r]), row);
        }
    }
};

}  // namespace softdpu::ec
