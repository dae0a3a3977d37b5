// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>

namespace softdpu::ec {

// The field's definition, by shift and add: shares no table or constant with the code under test.
constexpr uint8_t bitwise_mul(unsigned a, unsigned b) {
    unsigned product = 0;
    for (; b != 0; b >>= 1) {
        product ^= (b & 1U) * a;
        a = (a << 1) ^ ((a >> 7) * 0x11DU);
    }
    return static_cast<uint8_t>(product);
}

}  // namespace softdpu::ec
