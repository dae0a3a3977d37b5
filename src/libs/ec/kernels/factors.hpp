// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace softdpu::ec {

/// A factor is a coefficient in the form that an instruction set multiplies by.
struct FactorFormat {
    size_t size;
    void (*encode)(std::span<const uint8_t> coefficients, uint8_t* factors);
};

/// The 8x8 bit matrix that GF2P8AFFINEQB takes. GFNI's own multiplication is in another field, 0x11B.
void encode_bit_matrices(std::span<const uint8_t> coefficients, uint8_t* factors);
inline constexpr FactorFormat kBitMatrix{8, encode_bit_matrices};

/// The products with the 16 low nibbles, then with the 16 high nibbles, for a byte shuffle to look up.
void encode_nibble_tables(std::span<const uint8_t> coefficients, uint8_t* factors);
inline constexpr FactorFormat kNibbleTables{32, encode_nibble_tables};

}  // namespace softdpu::ec
