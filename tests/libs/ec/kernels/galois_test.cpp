// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/galois.hpp"

#include <gtest/gtest.h>

#include <climits>

#include "bitwise_field.hpp"

namespace softdpu::ec {
namespace {

static_assert(gf_mul(0x80, 2) == 0x1D && gf_inv(4) == 0x47 && gf_pow(0, 0) == 1);

TEST(Galois, EveryProductFollowsTheDefinition) {
    for (unsigned a = 0; a < 256; ++a) {
        for (unsigned b = 0; b < 256; ++b) {
            ASSERT_EQ(gf_mul(static_cast<uint8_t>(a), static_cast<uint8_t>(b)), bitwise_mul(a, b)) << a << " * " << b;
        }
    }
}

TEST(Galois, EveryInverseGivesOne) {
    for (unsigned a = 1; a < 256; ++a) {
        ASSERT_EQ(bitwise_mul(a, gf_inv(static_cast<uint8_t>(a))), 1) << a;
    }
}

TEST(Galois, PowersAreRepeatedProducts) {
    for (unsigned base = 0; base < 256; ++base) {
        uint8_t power = 1;
        for (unsigned exponent = 0; exponent < 600; ++exponent) {
            ASSERT_EQ(gf_pow(static_cast<uint8_t>(base), exponent), power) << base << " ^ " << exponent;
            power = bitwise_mul(power, base);
        }
    }
    EXPECT_EQ(gf_pow(7, UINT_MAX), 1);  // 255 divides 2^32 - 1.
}

}  // namespace
}  // namespace softdpu::ec
