// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/plan/cache_model.hpp"

#include <unistd.h>

#include <algorithm>

#include "libs/ec/kernels/registry.hpp"

namespace softdpu::ec {
namespace {

CacheTraits read_traits() {
    CacheTraits traits{
        .private_bytes = size_t{512} << 10, .shared_bytes = size_t{8} << 20, .streaming_is_faster = false};
#if defined(__x86_64__) && defined(_SC_LEVEL2_CACHE_SIZE)
    const long second = sysconf(_SC_LEVEL2_CACHE_SIZE);
    const long third = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (second > 0) traits.private_bytes = static_cast<size_t>(second);
    // Other cores use the shared cache too. Some hypervisors report the sum of all of a socket's.
    if (third > 0) traits.shared_bytes = std::min(static_cast<size_t>(third), size_t{32} << 20) / 2;
    // On Intel's servers one core streams to memory faster than it writes to L3. A working set somewhat larger than L2
    // still mostly hits in it.
    if (has_avx512() && __builtin_cpu_is("intel") != 0) traits.shared_bytes = traits.private_bytes * 3 / 2;
    // AMD's cores before Zen 4, the first with AVX-512, stream slowly, and follow a pass's inputs best without hints.
    const bool is_early_zen = __builtin_cpu_is("amd") != 0 && !has_avx512();
    traits.streaming_is_faster = traits.passes_prefetch = !is_early_zen;
#endif
    return traits;
}

}  // namespace

const CacheTraits& CacheTraits::of_this_cpu() {
    static const CacheTraits kTraits = read_traits();
    return kTraits;
}

}  // namespace softdpu::ec
