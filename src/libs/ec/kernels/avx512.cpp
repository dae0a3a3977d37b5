// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/avx512_vectors.hpp"
#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/registry.hpp"
#include "libs/ec/kernels/vector_kernel.hpp"

namespace softdpu::ec {
namespace {

struct Avx512 : Avx512Vectors<Avx512> {
    struct Nibbles {
        Vector low;
        Vector high;
    };
    using Operand = Nibbles;
    using Factor = Nibbles;

    static constexpr FactorFormat kFormat = kNibbleTables;
    static constexpr ArithmeticCosts kCosts{.product = 5, .operand = 4};
    static constexpr bool kFoldsProducts = false;  // The two halves of one product already fill a ternary XOR.

    static consteval size_t vectors_per_step(size_t rows) { return rows <= 3 ? 4 : 2; }

    static Operand operand(Vector data) {
        const Vector mask = _mm512_set1_epi8(0x0F);
        return {data & mask, _mm512_srli_epi16(data, 4) & mask};
    }

    static Factor load_factor(const uint8_t* factor) {
        // The unmasked intrinsic draws a false warning from GCC 12.
        constexpr __mmask16 kAll = 0xFFFF;
        const auto* tables = reinterpret_cast<const __m128i*>(factor);
        return {_mm512_maskz_broadcast_i32x4(kAll, tables[0]), _mm512_maskz_broadcast_i32x4(kAll, tables[1])};
    }

    static Vector add_product(Vector sum, Factor a, Operand x) {
        return xor3(sum, _mm512_shuffle_epi8(a.low, x.low), _mm512_shuffle_epi8(a.high, x.high));
    }
};

}  // namespace

constinit const Kernel kAvx512Kernel = vector_kernel<Avx512>("avx512", has_avx512);

}  // namespace softdpu::ec
