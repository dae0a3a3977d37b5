// SPDX-License-Identifier: Apache-2.0
#include <array>
#include <cstring>

#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/galois.hpp"

namespace softdpu::ec {
namespace {

using BitMatrix = std::array<uint8_t, kBitMatrix.size>;

// Byte 7 - i selects the input bits whose parity is bit i of the product.
constexpr auto kBitMatrices = [] {
    std::array<BitMatrix, 256> matrices{};
    for (size_t coefficient = 0; coefficient < matrices.size(); ++coefficient) {
        BitMatrix& matrix = matrices[coefficient];
        for (unsigned in = 0; in < 8; ++in) {
            const unsigned product = gf_mul(static_cast<uint8_t>(coefficient), static_cast<uint8_t>(1U << in));
            for (unsigned out = 0; out < 8; ++out) {
                matrix[7 - out] |= static_cast<uint8_t>(((product >> out) & 1U) << in);
            }
        }
    }
    return matrices;
}();

}  // namespace

void encode_bit_matrices(std::span<const uint8_t> coefficients, uint8_t* factors) {
    for (const uint8_t coefficient : coefficients) {
        std::memcpy(factors, kBitMatrices[coefficient].data(), kBitMatrix.size);
        factors += kBitMatrix.size;
    }
}

}  // namespace softdpu::ec
