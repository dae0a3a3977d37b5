// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/contenders.hpp"

namespace softdpu::bench {
namespace {

template <size_t kWidth>
[[gnu::always_inline]] inline void xor_stripe(uint8_t* stripe, const Job job, bool cold,
                                              [[maybe_unused]] bool bypass_cache) {
    typedef uint64_t Vector __attribute__((vector_size(kWidth)));  // NOLINT(modernize-use-using): GCC drops the size.
    constexpr size_t kStep = 256;
    for (uint8_t* column = stripe; column < stripe + job.block; column += kStep) {
        Vector sums[kStep / kWidth] = {};
        uint8_t* at = column;
        for (size_t i = 0; i < job.k; ++i, at += job.block) {
            for (size_t line = 0; cold && line < kStep; line += 64) __builtin_prefetch(at + 2 * kStep + line);
#pragma GCC unroll 16
            for (size_t v = 0; v < kStep / kWidth; ++v) sums[v] ^= reinterpret_cast<const Vector*>(at)[v];
        }
        for (size_t j = 0; j < job.m; ++j, at += job.block) {
#pragma GCC unroll 16
            for (size_t v = 0; v < kStep / kWidth; ++v) {
                Vector* to = reinterpret_cast<Vector*>(at) + v;
#if defined(__x86_64__) && !defined(__clang__)
                if (kWidth > 16 && bypass_cache) {
                    asm("vmovntdq %1, %0" : "=m"(*to) : "v"(sums[v]));
                    continue;
                }
#endif
                *to = sums[v];
            }
        }
    }
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] void xor_64(uint8_t* stripe, const Job& job, bool cold, bool bypass_cache) {
    xor_stripe<64>(stripe, job, cold, bypass_cache);
}
[[gnu::target("avx2")]] void xor_32(uint8_t* stripe, const Job& job, bool cold, bool bypass_cache) {
    xor_stripe<32>(stripe, job, cold, bypass_cache);
}
#endif

void xor_widest(uint8_t* stripe, const Job& job, bool cold, bool bypass_cache) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) return xor_64(stripe, job, cold, bypass_cache);
    if (__builtin_cpu_supports("avx2")) return xor_32(stripe, job, cold, bypass_cache);
#endif
    xor_stripe<16>(stripe, job, cold, bypass_cache);
}

}  // namespace

Contender ceiling(const Job& job, Stripes& stripes, bool bypass_cache) {
    return [=, &stripes](size_t count) {
        for (; count > 0; --count) xor_widest(stripes.next(job.stripe_size()), job, stripes.streaming, bypass_cache);
    };
}

}  // namespace softdpu::bench
