// SPDX-License-Identifier: Apache-2.0
// The reference kernel: one table look-up per product, with no tiles, no FFT and no code of the vector kernels.
#include <algorithm>
#include <array>
#include <cstring>

#include "libs/ec/kernels/galois.hpp"
#include "libs/ec/kernels/registry.hpp"

namespace softdpu::ec {
namespace {

using ProductRow = std::array<uint8_t, 256>;

// Not constexpr: evaluating it would add seconds to the build.
std::array<ProductRow, 256> make_products() {
    std::array<ProductRow, 256> products{};
    for (size_t a = 0; a < products.size(); ++a) {
        for (size_t b = 0; b < products.size(); ++b) {
            products[a][b] = gf_mul(static_cast<uint8_t>(a), static_cast<uint8_t>(b));
        }
    }
    return products;
}

const ProductRow& products_of(uint8_t coefficient) {
    static const auto kProducts = make_products();
    return kProducts[coefficient];
}

void copy_coefficients(std::span<const uint8_t> coefficients, uint8_t* factors) {
    std::ranges::copy(coefficients, factors);
}

template <size_t kRows>
void scalar_pass(const Step& step, uint8_t* const* slots, size_t length, CacheHints /*hints*/,
                 Lookahead* /*lookahead*/) {
    const auto* coefficients = reinterpret_cast<const uint8_t*>(&step + 1);
    for (size_t r = 0; r < kRows; ++r) {
        uint8_t* const out = slots[step.out[r]];
        if (step.adds) {
            std::memmove(out, slots[step.addends[r]], length);
        } else {
            std::memset(out, 0, length);
        }
        for (size_t c = 0; c < step.columns; ++c) {
            const ProductRow& products = products_of(coefficients[c * kRows + r]);
            const uint8_t* const in = slots[step.in[c]];
            for (size_t i = 0; i < length; ++i) out[i] ^= products[in[i]];
        }
    }
}

}  // namespace

constinit const Kernel kScalarKernel{
    .name = "scalar",
    .supported = always_supported,
    .format = {1, copy_coefficients},
    .costs = {.product = 1, .operand = 0},
    .pass = {nullptr, scalar_pass<1>, scalar_pass<2>, scalar_pass<3>, scalar_pass<4>, scalar_pass<5>, scalar_pass<6>},
    .tiled_pass = {},
    .update = {},
    .inverse_fft = {},
    .forward_fft = {},
    .finish_streaming = nullptr,
};

}  // namespace softdpu::ec
