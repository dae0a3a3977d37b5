// SPDX-License-Identifier: Apache-2.0
// The reference kernel: one table look-up per product, and no code shared with the vector kernels.
#include <algorithm>
#include <array>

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

void add_product(uint8_t coefficient, const uint8_t* src, uint8_t* dst, size_t length) {
    const ProductRow& products = products_of(coefficient);
    for (size_t i = 0; i < length; ++i) {
        dst[i] ^= products[src[i]];
    }
}

size_t table_size(size_t rows, size_t columns) { return rows * columns; }

void prepare(const uint8_t* coefficients, size_t rows, size_t columns, void* table) {
    std::copy_n(coefficients, rows * columns, static_cast<uint8_t*>(table));
}

void multiply(const void* table, size_t rows, size_t columns, const uint8_t* const* src, uint8_t* const* dst,
              size_t length) {
    const auto* coefficients = static_cast<const uint8_t*>(table);
    for (size_t r = 0; r < rows; ++r) {
        std::fill_n(dst[r], length, 0);
        for (size_t c = 0; c < columns; ++c) {
            add_product(coefficients[r * columns + c], src[c], dst[r], length);
        }
    }
}

void update(const void* table, size_t rows, size_t columns, const uint8_t* const* src, uint8_t* const* dst,
            size_t length) {
    const auto* coefficients = static_cast<const uint8_t*>(table);
    const uint8_t* const* parities = src + 2 * columns;
    for (size_t r = 0; r < rows; ++r) {
        if (dst[r] != parities[r]) {
            std::copy_n(parities[r], length, dst[r]);
        }
        for (size_t i = 0; i < 2 * columns; ++i) {
            add_product(coefficients[r * columns + i / 2], src[i], dst[r], length);
        }
    }
}

}  // namespace

constinit const Kernel kScalarKernel{"scalar", always_supported, table_size, prepare, multiply, update};

}  // namespace softdpu::ec
