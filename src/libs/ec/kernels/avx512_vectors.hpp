// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

namespace softdpu::ec {

// Memory access for both AVX-512 kernels. `Isa` only keeps their copies apart: see vector_kernel.hpp.
template <typename Isa>
struct Avx512Vectors {
    using Vector = __m512i;

    static constexpr bool kCanStream = true;

    static Vector load(const uint8_t* from) { return _mm512_loadu_si512(from); }
    static void store(uint8_t* to, Vector value) { _mm512_storeu_si512(to, value); }
    static void stream(uint8_t* to, Vector value) { _mm512_stream_si512(reinterpret_cast<Vector*>(to), value); }
    static void fence() { _mm_sfence(); }

    static Vector load_partial(const uint8_t* from, size_t bytes) { return _mm512_maskz_loadu_epi8(mask(bytes), from); }
    static void store_partial(uint8_t* to, Vector value, size_t bytes) {
        _mm512_mask_storeu_epi8(to, mask(bytes), value);
    }

    static Vector in_register(Vector value) {
        asm("" : "+v"(value));
        return value;
    }

    static Vector xor3(Vector a, Vector b, Vector c) { return _mm512_ternarylogic_epi64(a, b, c, 0x96); }

private:
    static __mmask64 mask(size_t bytes) { return ~__mmask64{0} >> (sizeof(Vector) - bytes); }
};

}  // namespace softdpu::ec
