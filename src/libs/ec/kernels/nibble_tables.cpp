// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/galois.hpp"

namespace softdpu::ec {

void encode_nibble_tables(uint8_t coefficient, uint8_t* factor) {
    for (uint8_t nibble = 0; nibble < 16; ++nibble) {
        factor[nibble] = gf_mul(coefficient, nibble);
        factor[16 + nibble] = gf_mul(coefficient, static_cast<uint8_t>(nibble << 4));
    }
}

}  // namespace softdpu::ec
