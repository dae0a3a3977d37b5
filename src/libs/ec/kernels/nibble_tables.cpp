// SPDX-License-Identifier: Apache-2.0
#include <array>
#include <cstring>

#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/galois.hpp"

namespace softdpu::ec {
namespace {

constexpr auto kNibbleProducts = [] {
    std::array<std::array<uint8_t, kNibbleTables.size>, kFieldSize> tables{};
    for (size_t coefficient = 0; coefficient < kFieldSize; ++coefficient) {
        for (uint8_t nibble = 0; nibble < 16; ++nibble) {
            tables[coefficient][nibble] = gf_mul(static_cast<uint8_t>(coefficient), nibble);
            tables[coefficient][16 + nibble] =
                gf_mul(static_cast<uint8_t>(coefficient), static_cast<uint8_t>(nibble << 4));
        }
    }
    return tables;
}();

}  // namespace

void encode_nibble_tables(std::span<const uint8_t> coefficients, uint8_t* factors) {
    for (const uint8_t coefficient : coefficients) {
        std::memcpy(factors, kNibbleProducts[coefficient].data(), kNibbleTables.size);
        factors += kNibbleTables.size;
    }
}

}  // namespace softdpu::ec
