// SPDX-License-Identifier: Apache-2.0
// The device's memory.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>

#include "runtime/base/mutex.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/base/vma.hpp"
#include "services/openmp/device/device.hpp"

namespace softdpu::openmp {
namespace {

/// Programs map the same arrays again and again, and fresh pages cost more than the copy does. So the latest blocks to
/// be released are kept for a moment, or until one of another size is asked for.
class BlockCache {
public:
    static BlockCache& instance() {
        static BlockCache& cache = *new BlockCache;
        return cache;
    }

    uint64_t take(size_t size) {
        const MutexLock lock(mutex_);
        const auto found = std::ranges::find(blocks_, size, &CachedBlock::size);
        if (found == blocks_.end()) return trim_to(0), 0;
        const uint64_t address = found->address;
        blocks_.erase(found);
        return address;
    }

    void put(uint64_t address, size_t size) {
        const MutexLock lock(mutex_);
        blocks_.push_back({address, size, RunClock::now() + kLifetime});
        trim_to(kMaxBlocks);
        if (idle_) not_empty_.notify_one();
    }

private:
    static constexpr size_t kMaxBlocks = 8;
    static constexpr std::chrono::milliseconds kLifetime{250};
    struct CachedBlock {
        uint64_t address;
        size_t size;
        RunClock::time_point expiry;
    };

    BlockCache() {
        start_thread("softdpu-spares", [this] { expire(); }).detach();
    }

    void trim_to(size_t count) SOFTDPU_REQUIRES(mutex_) {
        for (; blocks_.size() > count; blocks_.pop_front())
            ::munmap(reinterpret_cast<void*>(blocks_.front().address), blocks_.front().size);
    }

    /// While the cache is in use, this thread wakes once for each kLifetime, and not for each block.
    [[noreturn]] void expire() {
        const MutexLock lock(mutex_);
        while (true) {
            idle_ = true;
            while (blocks_.empty()) not_empty_.wait(mutex_);
            idle_ = false;
            not_empty_.wait_for(mutex_, kLifetime);
            while (!blocks_.empty() && blocks_.front().expiry <= RunClock::now()) trim_to(blocks_.size() - 1);
        }
    }

    Mutex mutex_;
    std::condition_variable_any not_empty_;
    std::deque<CachedBlock> blocks_ SOFTDPU_GUARDED_BY(mutex_);
    bool idle_ SOFTDPU_GUARDED_BY(mutex_) = false;
};

bool wants_huge_pages(size_t size) { return size > 4 << 20; }

/// The next addresses of the window, which is used in a circle. Where they are taken or do not exist, mmap picks
/// others.
void* next_hint(size_t size) {
    constexpr uint64_t kHugePage = 2 << 20;
    static constinit std::atomic<uint64_t> used{0};
    const uint64_t slack = wants_huge_pages(size) ? kHugePage : 0;
    // Only the middle is used, which leaves room for a block's end and for a pointer that is out of bounds.
    const uint64_t offset =
        kDeviceWindowSize / 4 + used.fetch_add(page_ceiling(size) + slack) % (kDeviceWindowSize / 2);
    return reinterpret_cast<void*>(kDeviceWindow + (slack == 0 ? offset : (offset + slack) / slack * slack));
}

}  // namespace

uint64_t allocate_block(size_t size) {
    if (const uint64_t spare = BlockCache::instance().take(size)) return spare;
    void* block = ::mmap(next_hint(size), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return 0;
    if (wants_huge_pages(size)) ::madvise(block, size, MADV_HUGEPAGE);
    return reinterpret_cast<uint64_t>(block);
}

void release_block(uint64_t address, size_t size) { BlockCache::instance().put(address, size); }

}  // namespace softdpu::openmp
