// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/memory.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/base/mpmc_ring.hpp"

#if __has_include(<sanitizer/asan_interface.h>)  // clang has it only with its sanitizers' package.
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace softdpu::flow {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr uint32_t kLinesInSlab = kHugePage / kCacheLine;
constexpr size_t kMaxSlabs = (size_t{1} << 32) / kLinesInSlab;

/// The header of a huge page, whose other cache lines are divided into blocks of one size.
struct alignas(kCacheLine) Slab {
    bool full() const { return freed == nullptr && fresh + block > kHugePage; }

    size_t block;
    uint32_t number;
    size_t fresh = sizeof(Slab);  ///< The offset of the first block that was never used.
    size_t live = 0;
    void* freed = nullptr;  ///< The free list. Each block holds the address of the next.
};

/// The slabs of one block size.
struct SizeClass {
    std::vector<Slab*> with_room;
    size_t slabs = 0;
};

SizeClass& size_class_for(size_t block) {
    static auto& classes = *new std::vector<SizeClass>;
    if (block / kCacheLine >= classes.size()) classes.resize(block / kCacheLine + 1);
    return classes[block / kCacheLine];
}

/// Indexed by slab number. An empty slab returns its memory but stays mapped, because stale handles point into it.
constinit std::array<std::atomic<char*>, kMaxSlabs> slab_pages{};

constinit uint32_t slabs_mapped = 0;

std::vector<uint32_t>& empty_slabs() {
    static auto& numbers = *new std::vector<uint32_t>;
    return numbers;
}

uint32_t take_slab_number() {
    std::vector<uint32_t>& empty = empty_slabs();
    if (!empty.empty()) {
        const uint32_t number = empty.back();
        empty.pop_back();
        return number;
    }
    empty.reserve(slabs_mapped + 1);  // So that freeing cannot fail.
    void* page = slabs_mapped < kMaxSlabs ? std::aligned_alloc(kHugePage, kHugePage) : nullptr;
    if (page == nullptr) throw std::bad_alloc();
    slab_pages[slabs_mapped] = static_cast<char*>(page);
    return slabs_mapped++;
}

void add_slab(SizeClass& size_class, size_t block) {
    size_class.with_room.reserve(size_class.slabs + 1);  // So that freeing cannot fail.
    const uint32_t number = take_slab_number();
    void* page = slab_pages[number];
    ASAN_UNPOISON_MEMORY_REGION(page, kHugePage);
    if (size_class.slabs++ > 0) ::madvise(page, kHugePage, MADV_HUGEPAGE);  // A few entries should not cost 2 MiB.
    size_class.with_room.push_back(new (page) Slab{block, number});
}

Slab& slab_of(const void* memory) { return *std::bit_cast<Slab*>(std::bit_cast<uintptr_t>(memory) & ~(kHugePage - 1)); }

}  // namespace

void* allocate_lines(size_t size) {
    const size_t block = (size + kCacheLine - 1) / kCacheLine * kCacheLine;
    SizeClass& size_class = size_class_for(block);
    if (size_class.with_room.empty()) add_slab(size_class, block);
    Slab& slab = *size_class.with_room.back();
    void* memory = slab.freed;
    if (memory != nullptr) {
        ASAN_UNPOISON_MEMORY_REGION(memory, block);
        slab.freed = *static_cast<void**>(memory);
    } else {
        memory = reinterpret_cast<char*>(&slab) + std::exchange(slab.fresh, slab.fresh + block);
    }
    ++slab.live;
    if (slab.full()) size_class.with_room.pop_back();
    return memory;
}

void free_lines(void* memory) {
    Slab& slab = slab_of(memory);
    SizeClass& size_class = size_class_for(slab.block);
    if (slab.full()) size_class.with_room.push_back(&slab);
    *static_cast<void**>(memory) = std::exchange(slab.freed, memory);
    ASAN_POISON_MEMORY_REGION(memory, slab.block);
    if (--slab.live > 0 || size_class.with_room.size() == 1) return;
    std::erase(size_class.with_room, &slab);
    --size_class.slabs;
    empty_slabs().push_back(slab.number);
    ::madvise(&slab, kHugePage, MADV_DONTNEED);
}

uint32_t line_number(const void* memory) {
    return slab_of(memory).number * kLinesInSlab +
           static_cast<uint32_t>(std::bit_cast<uintptr_t>(memory) % kHugePage / kCacheLine);
}

void* line_at(uint32_t number) {
    char* page = slab_pages[number / kLinesInSlab].load(std::memory_order_acquire);
    return page != nullptr ? page + number % kLinesInSlab * kCacheLine : nullptr;
}

ZeroedMemory allocate_zeros(size_t size) {
    ZeroedMemory zeros(std::calloc(size, 1), std::free);
    void* start = zeros.get();
    if (start == nullptr) throw std::bad_alloc();
    if (std::align(kHugePage, kHugePage, start, size) != nullptr) {
        ::madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
    }
    return zeros;
}

}  // namespace softdpu::flow
