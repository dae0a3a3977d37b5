// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "libs/ec/kernels/window.hpp"

namespace softdpu::ec {

// Memory access for both AVX2 kernels.
template <typename Isa>
struct Avx2Vectors : PartialByCopy<Isa> {
    using Vector = __m256i;

    static constexpr bool kCanStream = true;

    static Vector load(const uint8_t* from) { return _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from)); }
    static void store(uint8_t* to, Vector value) { _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to), value); }
    static void stream(uint8_t* to, Vector value) { _mm256_stream_si256(reinterpret_cast<Vector*>(to), value); }
    static void fence() { _mm_sfence(); }

    static Vector in_register(Vector value) {
        asm("" : "+x"(value));
        return value;
    }
};

}  // namespace softdpu::ec
