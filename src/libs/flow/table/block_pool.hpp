// SPDX-License-Identifier: Apache-2.0
// Memory for entries and the nodes of tables. It comes in chunks of 4 KiB, each of which belongs to one pool, and which
// are cut from slabs of 2 MiB. All but the first are huge pages, since a lookup touches a block at random.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "libs/flow/sync/spin_lock.hpp"

namespace softdpu::flow {

/// Names a block in 32 bits, by its distance from the start of all slabs in units of 8 bytes. 0 names none.
using BlockNumber = uint32_t;

inline constexpr size_t kSlabSize = size_t{2} << 20;
inline constexpr size_t kBlockUnit = 8;
inline constexpr uint32_t kUnitsInSlab = kSlabSize / kBlockUnit;

/// An empty slab returns its memory but stays mapped, because stale handles point into it.
[[gnu::visibility("hidden")]] extern std::array<std::atomic<char*>, (size_t{1} << 32) / kUnitsInSlab> slab_addresses;

template <class T>
T* block_at(BlockNumber number) {
    char* slab = slab_addresses[number / kUnitsInSlab].load(std::memory_order_relaxed);
    return reinterpret_cast<T*>(slab + number % kUnitsInSlab * kBlockUnit);
}
BlockNumber number_of_block(const void* block);

/// Blocks of one size. Threads allocate and free through caches of their own, and meet only once for many blocks. The
/// memory goes back to the system when the pool is destroyed.
class BlockPool {
public:
    static constexpr size_t kChunkSize = 4096;

    class Cache {
        friend BlockPool;
        char* fresh_ = nullptr;
        uint32_t fresh_count_ = 0;
        uint32_t freed_count_ = 0;
        void* freed_ = nullptr;  ///< A list. Each block begins with the address of the next.
        uint32_t slab_ = 0;
    };

    /// `size` is a multiple of kBlockUnit. Blocks are aligned to the largest power of two that divides it.
    explicit BlockPool(size_t size, void* owner = nullptr) : size_(size), owner_(owner) {}
    BlockPool(const BlockPool&) = delete;
    BlockPool& operator=(const BlockPool&) = delete;
    ~BlockPool();

    /// A block that was never used holds zeros. A freed one keeps all but its first 8 bytes.
    void* allocate(Cache& cache);
    void free(Cache& cache, void* block);

    /// Visits each block, used or not. Nobody may be allocating.
    template <class Visit>
    void for_each(Visit&& visit) const {
        for (char* chunk : chunks_) {
            for (size_t at = 0; at + size_ <= kChunkSize; at += size_) visit(chunk + at);
        }
    }

    /// The owner of the pool that a block is in.
    static void* owner_of(const void* block);
    /// Returns null unless the number is that of a block in a pool with an owner. Takes any number, and no lock.
    static void* find_owned(BlockNumber number);

private:
    void refill(Cache& cache);

    size_t size_;
    void* owner_;
    SpinLock lock_;
    std::vector<char*> chunks_;
    /// Full lists of freed blocks, which go to whichever cache next runs out.
    std::vector<void*> depot_;
};

using ZeroedMemory = std::unique_ptr<void, decltype(&std::free)>;
/// Allocates whole, zeroed cache lines for a table that is touched all over. Returns their start.
void* allocate_table(size_t size, ZeroedMemory& memory);

}  // namespace softdpu::flow
