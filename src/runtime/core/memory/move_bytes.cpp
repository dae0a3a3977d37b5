// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/move_bytes.hpp"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace softdpu {

#ifdef __x86_64__
namespace {

// On AMD, a loop of vectors beats the C library by up to a tenth while both ranges fit in the second-level cache.
constexpr size_t kMinVectorMove = 4 << 10;
constexpr size_t kMaxVectorMove = 256 << 10;
const bool kVectorsWin = (__builtin_cpu_init(), __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2"));

constexpr size_t kVectorsPerStride = 4;
constexpr size_t kMoveStride = kVectorsPerStride * sizeof(__m256i);

[[gnu::target("avx2")]] void move_stride(uint8_t* to, const uint8_t* from) {
    __m256i vectors[kVectorsPerStride];
    for (size_t i = 0; i < kVectorsPerStride; ++i)
        vectors[i] = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from) + i);
    for (size_t i = 0; i < kVectorsPerStride; ++i) _mm256_storeu_si256(reinterpret_cast<__m256i*>(to) + i, vectors[i]);
}

/// The ranges must be apart. The first and last strides overlap the others, whose stores are aligned.
[[gnu::target("avx2")]] void move_by_vectors(uint8_t* to, const uint8_t* from, size_t length) {
    move_stride(to, from);
    const size_t last = length - kMoveStride;
    for (size_t at = kMoveStride - reinterpret_cast<uintptr_t>(to) % kMoveStride; at < last; at += kMoveStride) {
        move_stride(to + at, from + at);
    }
    move_stride(to + last, from + last);
}

}  // namespace
#endif

void move_bytes(uint8_t* to, const uint8_t* from, size_t length) {
#ifdef __x86_64__
    const uintptr_t distance = reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
    if (length >= kMinVectorMove && length <= kMaxVectorMove && kVectorsWin && distance >= length &&
        -distance >= length)
        return move_by_vectors(to, from, length);
#endif
    std::memmove(to, from, length);
}

}  // namespace softdpu
