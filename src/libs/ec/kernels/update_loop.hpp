// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/kernels/window.hpp"

namespace softdpu::ec {

// Updates kRows parities for one changed block. There is so little arithmetic that fetching addresses and factors at
// each turn would double the time, so they stay in registers.
template <typename Isa, size_t kRows>
class UpdateLoop {
public:
    static void loop(const Step& step, uint8_t* const* slots, size_t length, CacheHints hints,
                     Lookahead* /*lookahead*/) {
        constexpr size_t kVectors = kRows > 4 ? 1 : kCacheLine / sizeof(Vector);
        const UpdateLoop body(step, slots);
        if (hints.prefetch_distance == 0 && hints.stores == Stores::kPlain) {
            for_each_window<Isa, kVectors>(body, length, {}, nullptr);
        } else {
            for_each_window<Isa, kVectors>(body, length, hints, nullptr);
        }
    }

    template <typename Window>
    [[gnu::always_inline]] void run(const Window& window) const {
        if (window.prefetches()) {
            window.prefetch(window.locate(old_));
            window.prefetch(window.locate(new_));
            SOFTDPU_UNROLL
            for (uint8_t* parity : parities_) {
                window.prefetch(window.locate(parity));
            }
        }
        Vector sums[kRows][Window::kVectors];
        SOFTDPU_UNROLL
        for (size_t v = 0; v < Window::kVectors; ++v) {
            const auto change = Isa::operand(window.load(window.locate(old_), v) ^ window.load(window.locate(new_), v));
            SOFTDPU_UNROLL
            for (size_t r = 0; r < kRows; ++r) {
                sums[r][v] = Isa::add_product(window.load(window.locate(parities_[r]), v), factors_[r], change);
            }
        }
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
            window.store(window.locate(outputs_[r]), sums[r]);
        }
    }

private:
    using Vector = typename Isa::Vector;

    [[gnu::always_inline]] UpdateLoop(const Step& step, uint8_t* const* slots)
        : old_(slots[step.in[0]]), new_(slots[step.in[1]]) {
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
            parities_[r] = slots[step.addends[r]];
            outputs_[r] = slots[step.out[r]];
            factors_[r] = Isa::load_factor(reinterpret_cast<const uint8_t*>(&step + 1) + r * Isa::kFormat.size);
        }
    }

    uint8_t* old_;
    uint8_t* new_;
    uint8_t* parities_[kRows];
    uint8_t* outputs_[kRows];
    typename Isa::Factor factors_[kRows];
};

}  // namespace softdpu::ec
