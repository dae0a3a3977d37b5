// SPDX-License-Identifier: Apache-2.0
#include <arm_neon.h>

#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/registry.hpp"
#include "libs/ec/kernels/vector_kernel.hpp"

namespace softdpu::ec {
namespace {

struct Neon : PartialByCopy<Neon> {
    using Vector = uint8x16_t;
    struct Nibbles {
        Vector low;
        Vector high;
    };
    using Operand = Nibbles;
    using Factor = Nibbles;

    static constexpr FactorFormat kFormat = kNibbleTables;
    static constexpr ArithmeticCosts kCosts{.product = 8, .operand = 4};
    static constexpr bool kFoldsProducts = false;
    static constexpr bool kCanStream = false;

    static consteval size_t vectors_per_step(size_t /*rows*/) { return kCacheLine / sizeof(Vector); }

    static Vector load(const uint8_t* from) { return vld1q_u8(from); }
    static void store(uint8_t* to, Vector value) { vst1q_u8(to, value); }
    static Vector in_register(Vector value) { return value; }  // Only x86 instructions can reload it from memory.

    static Operand operand(Vector data) { return {data & vdupq_n_u8(0x0F), vshrq_n_u8(data, 4)}; }
    static Factor load_factor(const uint8_t* factor) { return {load(factor), load(factor + sizeof(Vector))}; }

    static Vector add_product(Vector sum, Factor a, Operand x) {
        return sum ^ vqtbl1q_u8(a.low, x.low) ^ vqtbl1q_u8(a.high, x.high);
    }
};

}  // namespace

// NEON is part of every AArch64 Linux system.
constinit const Kernel kNeonKernel = vector_kernel<Neon>("neon", always_supported);

}  // namespace softdpu::ec
