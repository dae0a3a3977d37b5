// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace softdpu::ec {

// Which of a call's blocks are probably not in the cache. A wrong guess costs time, never correctness.
struct ColdBlocks {
    bool sources;
    bool destinations;
};

// Guesses whether a block is cached from the number of bytes that the kernels have processed since they last used its
// address.
//
// Prefetching and streaming stores pay only on cold memory, and size alone does not tell: one small stripe may be
// reused from the cache, or be one of a gigabyte of them.
class CacheModel {
public:
    // The first source and destination stand for the rest. `footprint` is the size of all the call's blocks.
    ColdBlocks visit(const void* source, const void* destination, size_t footprint, size_t cache_size);

private:
    static constexpr unsigned kSlotBits = 10;

    // The clock at the last visit, by a hash of the address. There are no tags, so a collision makes cold memory
    // look warm, which is the cheaper mistake.
    using Visits = std::array<uint32_t, size_t{1} << kSlotBits>;

    uint32_t exchange_visit(Visits& visits, const void* address) const;

    uint32_t clock_ = 0;  // In KiB; may wrap.
    Visits sources_{};
    Visits destinations_{};
};

// Consults and updates the calling thread's model of this CPU's cache.
ColdBlocks guess_cold_blocks(const void* source, const void* destination, size_t footprint);

// Whether stores that bypass the cache beat prefetched ones on cold memory. On AMD's cores before Zen 4, the first
// with AVX-512, they do not.
bool streaming_stores_are_faster();

}  // namespace softdpu::ec
