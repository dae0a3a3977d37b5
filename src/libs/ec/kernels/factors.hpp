// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>

#include "libs/ec/kernels/plan.hpp"

namespace softdpu::ec {

// The 8x8 bit matrix that GF2P8AFFINEQB takes. GFNI's own multiplication is in another field, 0x11B.
void encode_bit_matrix(uint8_t coefficient, uint8_t* factor);
inline constexpr FactorFormat kBitMatrix{8, encode_bit_matrix};

// The products with the 16 low nibbles, then with the 16 high nibbles, for a byte shuffle to look up.
void encode_nibble_tables(uint8_t coefficient, uint8_t* factor);
inline constexpr FactorFormat kNibbleTables{32, encode_nibble_tables};

}  // namespace softdpu::ec
