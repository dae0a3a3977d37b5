// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/kernels/window.hpp"

// The additive FFT of Lin, Chung and Han, on 2^kLevels blocks in registers. plan/cauchy.cpp says what it is for.
//
// The blocks hold a polynomial's values, and one run of scratch memory holds its coefficients: a vector of each in
// turn. That run is 2^kLevels times as long as the strip, rounded up to whole vectors.
namespace softdpu::ec {

// A step has a factor for each group of butterflies: those of level 0 first, and the one of the top level last.
template <typename Isa, size_t kLevels>
class Butterflies {
public:
    using Vector = typename Isa::Vector;
    static constexpr size_t kSize = size_t{1} << kLevels;

    [[gnu::always_inline]] explicit Butterflies(const Step& step) {
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kSize - 1; ++i) {
            factors_[i] = Isa::load_factor(reinterpret_cast<const uint8_t*>(&step + 1) + i * Isa::kFormat.size);
        }
    }

    template <bool kForward>
    [[gnu::always_inline]] void apply(Vector (&x)[kSize]) const {
        SOFTDPU_UNROLL
        for (size_t turn = 0; turn < kLevels; ++turn) {
            const size_t level = kForward ? kLevels - 1 - turn : turn;
            const size_t half = size_t{1} << level;
            SOFTDPU_UNROLL
            for (size_t low = 0; low < kSize; ++low) {
                if ((low & half) != 0) continue;
                const size_t high = low + half;
                const auto& factor = factors_[kSize - (kSize >> level) + (low >> (level + 1))];
                if constexpr (!kForward) x[high] ^= x[low];
                x[low] = Isa::add_product(x[low], factor, Isa::operand(x[high]));
                if constexpr (kForward) x[high] ^= x[low];
            }
        }
    }

private:
    typename Isa::Factor factors_[kSize - 1];
};

// From the values at `in` to the coefficients at `out[0]`.
template <typename Isa, size_t kLevels>
class InverseFftLoop {
public:
    static void loop(const Step& step, uint8_t* const* slots, size_t length, CacheHints /*hints*/,
                     Lookahead* lookahead) {
        for_each_window<Isa, 1>(InverseFftLoop(step, slots), length, {}, lookahead);
    }

    template <typename Window>
    [[gnu::always_inline]] void run(const Window& window) const {
        Vector x[kSize];
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kSize; ++i) {
            x[i] = Isa::in_register(window.load(window.locate(values_[i]), 0));
        }
        butterflies_.template apply<false>(x);
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kSize; ++i) {
            Isa::store(coefficients_ + window.offset * kSize + i * sizeof(Vector), x[i]);
        }
    }

private:
    using Vector = typename Isa::Vector;
    static constexpr size_t kSize = size_t{1} << kLevels;

    [[gnu::always_inline]] InverseFftLoop(const Step& step, uint8_t* const* slots)
        : butterflies_(step), coefficients_(slots[step.out[0]]) {
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kSize; ++i) {
            values_[i] = slots[step.in[i]];
        }
    }

    Butterflies<Isa, kLevels> butterflies_;
    uint8_t* coefficients_;
    uint8_t* values_[kSize];
};

// From the coefficients at `in[0]` to the values at those of `out` that are in `row_mask`.
template <typename Isa, size_t kLevels>
class ForwardFftLoop {
public:
    static void loop(const Step& step, uint8_t* const* slots, size_t length, CacheHints hints, Lookahead* lookahead) {
        for_each_window<Isa, 1>(ForwardFftLoop(step, slots), length, hints, lookahead);
    }

    template <typename Window>
    [[gnu::always_inline]] void run(const Window& window) const {
        Vector x[kSize];
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kSize; ++i) {
            x[i] = Isa::in_register(Isa::load(coefficients_ + window.offset * kSize + i * sizeof(Vector)));
        }
        butterflies_.template apply<true>(x);
        if (step_.adds) {
            SOFTDPU_UNROLL
            for (size_t i = 0; i < kSize; ++i) {
                x[i] ^= window.load(window.locate(slots_[step_.addends[i]]), 0);
            }
        }
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kSize; ++i) {
            if ((row_mask_ >> i & 1U) != 0) window.store(window.locate(slots_[step_.out[i]]), {x[i]});
        }
    }

private:
    using Vector = typename Isa::Vector;
    static constexpr size_t kSize = size_t{1} << kLevels;

    [[gnu::always_inline]] ForwardFftLoop(const Step& step, uint8_t* const* slots)
        : butterflies_(step), step_(step), slots_(slots), coefficients_(slots[step.in[0]]), row_mask_(step.row_mask) {}

    Butterflies<Isa, kLevels> butterflies_;
    const Step& step_;
    uint8_t* const* slots_;
    const uint8_t* coefficients_;
    unsigned row_mask_;
};

}  // namespace softdpu::ec
