// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/registry.hpp"

#include <array>

namespace softdpu::ec {

bool always_supported() { return true; }

#ifdef __x86_64__
// The compiler's checks include whether the operating system saves the wide registers.
bool has_avx2() {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2");
}

bool has_avx2_gfni() { return has_avx2() && __builtin_cpu_supports("gfni"); }

bool has_avx512() { return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw"); }

bool has_avx512_gfni() { return has_avx512() && __builtin_cpu_supports("gfni"); }
#endif

std::span<const Kernel* const> kernels() {
    static constexpr std::array kKernels{
#ifdef SOFTDPU_EC_HAVE_AVX512_GFNI
        &kAvx512GfniKernel,
#endif
#ifdef SOFTDPU_EC_HAVE_AVX2_GFNI
        &kAvx2GfniKernel,
#endif
#ifdef SOFTDPU_EC_HAVE_AVX512
        &kAvx512Kernel,
#endif
#ifdef SOFTDPU_EC_HAVE_AVX2
        &kAvx2Kernel,
#endif
#ifdef SOFTDPU_EC_HAVE_NEON
        &kNeonKernel,
#endif
        &kScalarKernel,
    };
    return kKernels;
}

}  // namespace softdpu::ec
