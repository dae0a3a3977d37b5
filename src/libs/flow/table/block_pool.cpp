// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/block_pool.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <mutex>
#include <set>
#include <utility>

#include "runtime/base/mutex.hpp"

namespace softdpu::flow {

constinit std::array<std::atomic<char*>, (size_t{1} << 32) / kUnitsInSlab> slab_addresses{};

namespace {

constexpr size_t kChunkSize = BlockPool::kChunkSize;
constexpr uint32_t kChunksInSlab = kSlabSize / kChunkSize;
constexpr uint32_t kFreedInList = 256;

/// Fills the first chunks of a slab. All zeros is a valid state.
struct Slab {
    std::atomic<void*> owners[kChunksInSlab];
    std::atomic<uint16_t> block_sizes[kChunksInSlab];
    uint32_t number;
    uint32_t free_count;
    uint16_t free_chunks[kChunksInSlab];
};

constexpr uint32_t kFirstChunk = (sizeof(Slab) + kChunkSize - 1) / kChunkSize;

Slab& slab_of(const void* memory) { return *std::bit_cast<Slab*>(std::bit_cast<uintptr_t>(memory) & ~(kSlabSize - 1)); }
size_t offset_in_slab(const void* memory) { return std::bit_cast<uintptr_t>(memory) % kSlabSize; }

/// The slabs of the process. Thread-safe.
class Slabs {
public:
    static Slabs& get() {
        static Slabs& slabs = *new Slabs;
        return slabs;
    }

    /// Takes a chunk of the slab `preferred` if it has one. A large pool then goes on to an empty slab, so that threads
    /// do not wait for each other's page faults.
    char* take(uint32_t& preferred, bool is_large, void* owner, size_t block_size) {
        MutexLock lock(mutex_);
        if (!with_room_.contains(preferred)) {
            const bool shares = !with_room_.empty() && (!is_large || with_room_.size() > kMostPartlyUsed);
            preferred = shares ? *with_room_.begin() : open_slab(lock);
        }
        Slab& slab = slab_of(slab_addresses[preferred]);
        const uint32_t chunk = slab.free_chunks[--slab.free_count];
        if (slab.free_count == 0) with_room_.erase(preferred);
        slab.block_sizes[chunk].store(static_cast<uint16_t>(block_size), std::memory_order_relaxed);
        slab.owners[chunk].store(owner, std::memory_order_release);
        return reinterpret_cast<char*>(&slab) + chunk * kChunkSize;
    }

    void give_back(const std::vector<char*>& chunks) {
        const MutexLock lock(mutex_);
        for (char* memory : chunks) {
            Slab& slab = slab_of(memory);
            const auto chunk = static_cast<uint16_t>(offset_in_slab(memory) / kChunkSize);
            slab.owners[chunk] = nullptr;
            slab.free_chunks[slab.free_count++] = chunk;
            if (slab.free_count == 1) with_room_.insert(slab.number);
            if (slab.free_count < kChunksInSlab - kFirstChunk || with_room_.size() == 1) continue;
            with_room_.erase(slab.number);
            empty_.push_back(slab.number);
            ::madvise(&slab, kSlabSize, MADV_DONTNEED);
        }
    }

private:
    static constexpr size_t kMostPartlyUsed = 32;

    /// Releases the lock for the first touch, which clears a huge page. Clang cannot follow a lock that is passed in.
    SOFTDPU_UNCHECKED_LOCKING uint32_t open_slab(MutexLock<Mutex>& lock) {
        if (empty_.empty()) {
            void* mapped = count_ < slab_addresses.size() ? ::mmap(nullptr, 2 * kSlabSize, PROT_READ | PROT_WRITE,
                                                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                                          : MAP_FAILED;
            if (mapped == MAP_FAILED) throw std::bad_alloc();
            char* start = static_cast<char*>(mapped);
            const size_t ahead = kSlabSize - offset_in_slab(start);
            ::munmap(start, ahead);
            if (ahead < kSlabSize) ::munmap(start + ahead + kSlabSize, kSlabSize - ahead);
            slab_addresses[count_] = start + ahead;
            empty_.push_back(count_++);
        }
        const uint32_t number = empty_.back();
        empty_.pop_back();
        const bool is_first = count_ - empty_.size() == 1;  // A few entries should not cost 2 MiB.
        lock.unlock();
        Slab& slab = slab_of(slab_addresses[number]);
        ::madvise(&slab, kSlabSize, is_first ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
        slab.number = number;
        slab.free_count = 0;
        for (uint16_t chunk = kChunksInSlab; chunk-- > kFirstChunk;) slab.free_chunks[slab.free_count++] = chunk;
        lock.lock();
        with_room_.insert(number);
        return number;
    }

    Mutex mutex_;
    std::set<uint32_t> with_room_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<uint32_t> empty_ SOFTDPU_GUARDED_BY(mutex_);
    uint32_t count_ SOFTDPU_GUARDED_BY(mutex_) = 0;
};

}  // namespace

BlockNumber number_of_block(const void* block) {
    return slab_of(block).number * kUnitsInSlab + static_cast<uint32_t>(offset_in_slab(block) / kBlockUnit);
}

BlockPool::~BlockPool() { Slabs::get().give_back(chunks_); }

void BlockPool::refill(Cache& cache) {
    std::unique_lock lock(lock_);
    if (!depot_.empty()) {
        cache.freed_ = depot_.back();
        cache.freed_count_ = kFreedInList;
        return depot_.pop_back();
    }
    const bool is_large = chunks_.size() >= size_t{4} * kChunksInSlab;
    lock.unlock();
    char* chunk = Slabs::get().take(cache.slab_, is_large, owner_, size_);
    cache.fresh_ = static_cast<char*>(std::memset(chunk, 0, kChunkSize));
    cache.fresh_count_ = static_cast<uint32_t>(kChunkSize / size_);
    lock.lock();
    chunks_.push_back(chunk);
}

void* BlockPool::allocate(Cache& cache) {
    if (cache.freed_count_ == 0 && cache.fresh_count_ == 0) refill(cache);
    if (cache.freed_count_ > 0) {
        --cache.freed_count_;
        return std::exchange(cache.freed_, *static_cast<void**>(cache.freed_));
    }
    --cache.fresh_count_;
    return std::exchange(cache.fresh_, cache.fresh_ + size_);
}

void BlockPool::free(Cache& cache, void* block) {
    if (cache.freed_count_ == kFreedInList) {
        const std::lock_guard lock(lock_);
        depot_.push_back(cache.freed_);
        cache.freed_count_ = 0;
    }
    *static_cast<void**>(block) = std::exchange(cache.freed_, block);
    ++cache.freed_count_;
}

void* BlockPool::owner_of(const void* block) {
    return slab_of(block).owners[offset_in_slab(block) / kChunkSize].load(std::memory_order_acquire);
}

void* BlockPool::find_owned(BlockNumber number) {
    if (slab_addresses[number / kUnitsInSlab] == nullptr) return nullptr;
    void* block = block_at<char>(number);
    if (owner_of(block) == nullptr) return nullptr;
    const auto offset = static_cast<uint32_t>(offset_in_slab(block) % kChunkSize);
    const uint32_t size =
        slab_of(block).block_sizes[offset_in_slab(block) / kChunkSize].load(std::memory_order_relaxed);
    return size != 0 && offset % size == 0 && offset + size <= kChunkSize ? block : nullptr;
}

void* allocate_table(size_t size, ZeroedMemory& memory) {
    const size_t alignment = size >= 2 * kSlabSize ? kSlabSize : kCacheLine;
    size_t room = size + alignment;
    memory.reset(std::calloc(room, 1));
    void* start = memory.get();
    if (start == nullptr) throw std::bad_alloc();
    std::align(alignment, size, start, room);
    if (alignment == kSlabSize) ::madvise(start, size / kSlabSize * kSlabSize, MADV_HUGEPAGE);
    return start;
}

}  // namespace softdpu::flow
