// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/contenders.hpp"

namespace softdpu::bench {
namespace {

struct Traffic {
    size_t inputs;
    size_t outputs;
    size_t block;
    size_t output_offset;
    bool prefetch;
    bool bypass_cache;
};

/// The loop over the inputs is unrolled, because hardware prefetchers follow each load instruction's stride.
template <size_t kWidth>
[[gnu::always_inline]] inline void xor_stripe(uint8_t* stripe, const Traffic traffic) {
    typedef uint64_t Vector __attribute__((vector_size(kWidth)));  // NOLINT(modernize-use-using): GCC drops the size.
    constexpr size_t kStep = 256;
    constexpr size_t kUnrolled = 16;
    for (uint8_t* column = stripe; column < stripe + traffic.block; column += kStep) {
        Vector sums[kStep / kWidth] = {};
        uint8_t* at = column;
        for (size_t done = 0; done < traffic.inputs; done += kUnrolled) {
#pragma GCC unroll 16
            for (size_t i = 0; i < kUnrolled; ++i, at += traffic.block) {
                if (done + i == traffic.inputs) break;
                for (size_t line = 0; traffic.prefetch && line < kStep; line += 64)
                    __builtin_prefetch(at + 2 * kStep + line);
#pragma GCC unroll 16
                for (size_t v = 0; v < kStep / kWidth; ++v) sums[v] ^= reinterpret_cast<const Vector*>(at)[v];
            }
        }
        at = column + traffic.output_offset;
        for (size_t j = 0; j < traffic.outputs; ++j, at += traffic.block) {
#pragma GCC unroll 16
            for (size_t v = 0; v < kStep / kWidth; ++v) {
                Vector* to = reinterpret_cast<Vector*>(at) + v;
#if defined(__x86_64__) && !defined(__clang__)
                if (kWidth > 16 && traffic.bypass_cache) {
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
[[gnu::target("avx512f")]] void xor_64(uint8_t* stripe, const Traffic& traffic) { xor_stripe<64>(stripe, traffic); }
[[gnu::target("avx2")]] void xor_32(uint8_t* stripe, const Traffic& traffic) { xor_stripe<32>(stripe, traffic); }
#endif

void xor_widest(uint8_t* stripe, const Traffic& traffic) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) return xor_64(stripe, traffic);
    if (__builtin_cpu_supports("avx2")) return xor_32(stripe, traffic);
#endif
    xor_stripe<16>(stripe, traffic);
}

}  // namespace

Contender ceiling(const Job& job, Stripes& stripes, bool bypass_cache) {
    const Traffic traffic{job.inputs(), job.outputs(), job.block, job.output_offset(), stripes.streaming, bypass_cache};
    return [traffic, size = job.stripe_size(), &stripes](size_t count) {
        for (; count > 0; --count) xor_widest(stripes.next(size), traffic);
    };
}

}  // namespace softdpu::bench
