/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Stands in for the compiler's header, with the intrinsics that the kernels use written as loops from Intel's
 * definitions. With it the AVX-512 and GFNI kernels are tested on a CPU that lacks those instructions.
 */
#ifndef IMMINTRIN_H_
#define IMMINTRIN_H_

#include <cstdint>
#include <cstdlib>
#include <cstring>

#define asm(...) /* A constraint cannot name a register that the target lacks. */
#define EMULATED [[gnu::noinline, maybe_unused]] static

template <int kSize>
struct EmulatedVector {
    uint8_t bytes[kSize];
};
using __m128i = EmulatedVector<16>;
using __m256i = EmulatedVector<32>;
using __m256i_u = __m256i;
using __m512i = EmulatedVector<64>;
using __mmask16 = uint16_t;
using __mmask64 = uint64_t;

template <int kSize, class Byte>
static EmulatedVector<kSize> each_byte(Byte byte) {
    EmulatedVector<kSize> result;
    for (int i = 0; i < kSize; ++i) result.bytes[i] = static_cast<uint8_t>(byte(i));
    return result;
}

template <int kSize>
EMULATED EmulatedVector<kSize> operator^(const EmulatedVector<kSize>& a, const EmulatedVector<kSize>& b) {
    return each_byte<kSize>([&](int i) { return a.bytes[i] ^ b.bytes[i]; });
}
template <int kSize>
EMULATED void operator^=(EmulatedVector<kSize>& a, const EmulatedVector<kSize>& b) {
    a = a ^ b;
}
template <int kSize>
EMULATED EmulatedVector<kSize> operator&(const EmulatedVector<kSize>& a, const EmulatedVector<kSize>& b) {
    return each_byte<kSize>([&](int i) { return a.bytes[i] & b.bytes[i]; });
}

#define EMULATE_WIDTH(bits, size, set1_epi64)                                                                         \
    EMULATED __m##bits##i _mm##bits##_loadu_si##bits(const void* from) {                                              \
        return each_byte<size>([&](int i) { return static_cast<const uint8_t*>(from)[i]; });                          \
    }                                                                                                                 \
    EMULATED void _mm##bits##_storeu_si##bits(void* to, const __m##bits##i& a) { std::memcpy(to, &a, size); }         \
    EMULATED void _mm##bits##_stream_si##bits(void* to, const __m##bits##i& a) {                                      \
        if (reinterpret_cast<uintptr_t>(to) % size != 0) std::abort();                                                \
        std::memcpy(to, &a, size);                                                                                    \
    }                                                                                                                 \
    EMULATED __m##bits##i _mm##bits##_set1_epi8(char a) {                                                             \
        return each_byte<size>([&](int) { return a; });                                                               \
    }                                                                                                                 \
    EMULATED __m##bits##i _mm##bits##_##set1_epi64(int64_t a) {                                                       \
        return each_byte<size>([&](int i) { return a >> (i % 8 * 8); });                                              \
    }                                                                                                                 \
    EMULATED __m##bits##i _mm##bits##_srli_epi16(const __m##bits##i& a, int n) {                                      \
        return each_byte<size>([&](int i) { return (a.bytes[i & ~1] | a.bytes[i | 1] << 8) >> n >> (i % 2 * 8); });   \
    }                                                                                                                 \
    EMULATED __m##bits##i _mm##bits##_shuffle_epi8(const __m##bits##i& a, const __m##bits##i& b) {                    \
        return each_byte<size>([&](int i) { return b.bytes[i] > 127 ? 0 : a.bytes[(i & ~15) + (b.bytes[i] & 15)]; }); \
    }                                                                                                                 \
    EMULATED __m##bits##i _mm##bits##_gf2p8affine_epi64_epi8(const __m##bits##i& x, const __m##bits##i& a, int b) {   \
        return each_byte<size>([&](int i) {                                                                           \
            int y = b;                                                                                                \
            for (int bit = 0; bit < 8; ++bit) y ^= __builtin_parity(a.bytes[(i | 7) - bit] & x.bytes[i]) << bit;      \
            return y;                                                                                                 \
        });                                                                                                           \
    }
EMULATE_WIDTH(256, 32, set1_epi64x)
EMULATE_WIDTH(512, 64, set1_epi64)

EMULATED void _mm_sfence() {}
EMULATED __m256i _mm256_broadcastsi128_si256(const __m128i& a) {
    return each_byte<32>([&](int i) { return a.bytes[i % 16]; });
}
EMULATED __m512i _mm512_maskz_broadcast_i32x4(__mmask16 mask, const __m128i& a) {
    return each_byte<64>([&](int i) { return (mask >> (i / 4) & 1) != 0 ? a.bytes[i % 16] : 0; });
}
EMULATED __m512i _mm512_maskz_loadu_epi8(__mmask64 mask, const uint8_t* from) {
    return each_byte<64>([&](int i) { return (mask >> i & 1) != 0 ? from[i] : 0; });
}
EMULATED void _mm512_mask_storeu_epi8(uint8_t* to, __mmask64 mask, const __m512i& a) {
    for (int i = 0; i < 64; ++i) {
        if ((mask >> i & 1) != 0) to[i] = a.bytes[i];
    }
}
EMULATED __m512i _mm512_ternarylogic_epi64(const __m512i& a, const __m512i& b, const __m512i& c, int table) {
    return each_byte<64>([&](int i) {
        int y = 0;
        for (int row = 0; row < 8; ++row) {
            const auto pick = [&](const __m512i& v, int bit) { return (row & bit) != 0 ? v.bytes[i] : ~v.bytes[i]; };
            if ((table >> row & 1) != 0) y |= pick(a, 4) & pick(b, 2) & pick(c, 1);
        }
        return y;
    });
}

#endif
