// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/avx2_vectors.hpp"
#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/registry.hpp"
#include "libs/ec/kernels/vector_kernel.hpp"

namespace softdpu::ec {
namespace {

struct Avx2 : Avx2Vectors<Avx2> {
    struct Nibbles {
        Vector low;
        Vector high;
    };
    using Operand = Nibbles;
    using Factor = Nibbles;

    static constexpr FactorFormat kFormat = kNibbleTables;
    static constexpr ArithmeticCosts kCosts{.product = 8, .operand = 5};
    static constexpr bool kFoldsProducts = false;
    static constexpr size_t kMaxNarrowColumns = 12;

    static consteval size_t vectors_per_step(size_t rows) { return rows == 1 ? 4 : 2; }

    static Operand operand(Vector data) {
        const Vector mask = _mm256_set1_epi8(0x0F);
        return {data & mask, _mm256_srli_epi16(data, 4) & mask};
    }

    static Factor load_factor(const uint8_t* factor) {
        const auto* tables = reinterpret_cast<const __m128i*>(factor);
        return {_mm256_broadcastsi128_si256(tables[0]), _mm256_broadcastsi128_si256(tables[1])};
    }

    static Vector add_product(Vector sum, Factor a, Operand x) {
        // One half at a time needs one register fewer.
        return in_register(in_register(sum ^ _mm256_shuffle_epi8(a.low, x.low)) ^ _mm256_shuffle_epi8(a.high, x.high));
    }
};

}  // namespace

constinit const Kernel kAvx2Kernel = vector_kernel<Avx2>("avx2", has_avx2);

}  // namespace softdpu::ec
