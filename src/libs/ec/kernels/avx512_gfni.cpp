// SPDX-License-Identifier: Apache-2.0
#include <cstring>

#include "libs/ec/kernels/avx512_vectors.hpp"
#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/registry.hpp"
#include "libs/ec/kernels/vector_kernel.hpp"

namespace softdpu::ec {
namespace {

struct Avx512Gfni : Avx512Vectors<Avx512Gfni> {
    using Operand = Vector;
    using Factor = Vector;

    static constexpr FactorFormat kFormat = kBitMatrix;
    static constexpr ArithmeticCosts kCosts{.product = 2, .operand = 0};
    static constexpr bool kFoldsProducts = true;

    static consteval size_t vectors_per_step(size_t rows) { return rows <= 4 ? 4 : 2; }

    static Operand operand(Vector data) { return data; }

    static Factor load_factor(const uint8_t* factor) {
        int64_t matrix = 0;
        std::memcpy(&matrix, factor, sizeof(matrix));
        Factor broadcast = _mm512_set1_epi64(matrix);
#ifdef __clang__
        // Left to fold this into the multiplication, clang 19 makes code that gives wrong bytes.
        asm("" : "+v"(broadcast));
#endif
        return broadcast;
    }

    static Vector product(Factor a, Operand x) { return _mm512_gf2p8affine_epi64_epi8(x, a, 0); }
    static Vector add_product(Vector sum, Factor a, Operand x) { return sum ^ product(a, x); }

    static Vector add_products(Vector sum, Factor a, Operand x, Factor b, Operand y) {
        return xor3(sum, product(a, x), product(b, y));
    }
};

}  // namespace

constinit const Kernel kAvx512GfniKernel = vector_kernel<Avx512Gfni>("avx512-gfni", has_avx512_gfni);

}  // namespace softdpu::ec
