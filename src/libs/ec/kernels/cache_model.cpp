// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/cache_model.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "libs/ec/kernels/registry.hpp"

namespace softdpu::ec {
namespace {

constexpr size_t kBytesPerTick = 1024;
constexpr size_t kAssumedCacheSize = size_t{8} << 20;

// The most data that is worth keeping in the cache from one call to the next.
size_t useful_cache_size() {
#if defined(__x86_64__) && defined(_SC_LEVEL2_CACHE_SIZE)
    // On Intel's servers one core streams to memory faster than it writes to L3. A working set somewhat larger than
    // L2 still mostly hits in it.
    const bool slow_l3 = has_avx512() && __builtin_cpu_is("intel");
    const long size = slow_l3 ? sysconf(_SC_LEVEL2_CACHE_SIZE) * 3 / 2 : sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (size > 0) {
        return static_cast<size_t>(size);
    }
#endif
    return kAssumedCacheSize;
}

}  // namespace

uint32_t CacheModel::exchange_visit(Visits& visits, const void* address) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const uint64_t slot = reinterpret_cast<uintptr_t>(address) * kGoldenRatio >> (64 - kSlotBits);
    return std::exchange(visits[slot], clock_);
}

ColdBlocks CacheModel::visit(const void* source, const void* destination, size_t footprint, size_t cache_size) {
    const auto is_cold = [&](Visits& visits, const void* address) {
        const uint32_t ticks = clock_ - exchange_visit(visits, address);
        return std::max(footprint, ticks * kBytesPerTick) > cache_size;
    };
    const ColdBlocks cold{is_cold(sources_, source), is_cold(destinations_, destination)};
    clock_ += static_cast<uint32_t>(footprint / kBytesPerTick);
    return cold;
}

bool streaming_stores_are_faster() {
#if defined(__x86_64__)
    static const bool kFaster = __builtin_cpu_is("amd") == 0 || has_avx512();
    return kFaster;
#else
    return false;
#endif
}

ColdBlocks guess_cold_blocks(const void* source, const void* destination, size_t footprint) {
    static const size_t kCacheSize = useful_cache_size();
    constinit thread_local CacheModel model;
    return model.visit(source, destination, footprint, kCacheSize);
}

}  // namespace softdpu::ec
