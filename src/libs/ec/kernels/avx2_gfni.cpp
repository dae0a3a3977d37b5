// SPDX-License-Identifier: Apache-2.0
#include <cstring>

#include "libs/ec/kernels/avx2_vectors.hpp"
#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/registry.hpp"
#include "libs/ec/kernels/vector_kernel.hpp"

namespace softdpu::ec {
namespace {

struct Avx2Gfni : Avx2Vectors<Avx2Gfni> {
    using Operand = Vector;
    using Factor = Vector;

    static constexpr FactorFormat kFormat = kBitMatrix;
    static constexpr ArithmeticCosts kCosts{.product = 4, .operand = 0};
    static constexpr bool kFoldsProducts = false;

    static consteval size_t vectors_per_step(size_t rows) { return rows <= 3 ? 4 : 2; }

    static Operand operand(Vector data) { return data; }

    static Factor load_factor(const uint8_t* factor) {
        int64_t matrix = 0;
        std::memcpy(&matrix, factor, sizeof(matrix));
        return _mm256_set1_epi64x(matrix);
    }

    static Vector add_product(Vector sum, Factor a, Operand x) {
        return in_register(sum ^ _mm256_gf2p8affine_epi64_epi8(x, a, 0));
    }
};

}  // namespace

constinit const Kernel kAvx2GfniKernel = vector_kernel<Avx2Gfni>("avx2-gfni", has_avx2_gfni);

}  // namespace softdpu::ec
