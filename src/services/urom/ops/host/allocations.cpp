// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/host/allocations.hpp"

#include <sys/mman.h>

#include <deque>
#include <map>
#include <memory>

#include "runtime/base/log.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::urom::ops::allocations {
namespace {

/// Bounds the kernel's mappings that retired ranges take. They have no memory behind them.
constexpr size_t kMaxRetired = 4096;

struct AllocationTable {
    std::map<uint64_t, std::unique_ptr<SharedMemory>, std::greater<>> by_address;
    std::deque<std::span<uint8_t>> retired;
};

constinit ProcessMutex table_mutex;
constinit std::atomic<uint64_t> change_count{0};
constinit std::atomic<bool> has_allocated{false};

AllocationTable& table() SOFTDPU_REQUIRES(table_mutex) {
    static AllocationTable& lasting = *new AllocationTable;
    return lasting;
}

SharedMemory* holding(uint64_t address, uint64_t length) SOFTDPU_REQUIRES(table_mutex) {
    const auto found = table().by_address.lower_bound(address);
    if (found == table().by_address.end()) return nullptr;
    const uint64_t offset = address - found->first;
    const size_t size = found->second->length();
    return offset < size && length <= size - offset ? found->second.get() : nullptr;
}

std::unique_ptr<SharedMemory> take(void* address) {
    const MutexLock lock(table_mutex);
    auto entry = table().by_address.extract(reinterpret_cast<uintptr_t>(address));
    if (!entry) return nullptr;
    ++change_count;
    return std::move(entry.mapped());
}

}  // namespace

Status allocate(size_t length, void*& address) {
    if (length == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the length is 0");
    auto memory = std::make_unique<SharedMemory>();
    SOFTDPU_TRY(memory->allocate(length));
    address = memory->data();
    const MutexLock lock(table_mutex);
    table().by_address[reinterpret_cast<uintptr_t>(address)] = std::move(memory);
    has_allocated = true;
    return DOCA_SUCCESS;
}

bool free(void* address) {
    const std::unique_ptr<SharedMemory> memory = take(address);
    if (memory != nullptr) memory->discard_pages();  // A worker unmaps it only at the rank's next operation.
    return memory != nullptr;
}

void retire(void* address) {
    const std::unique_ptr<SharedMemory> memory = take(address);
    if (memory == nullptr) return;
    memory->discard_pages();
    const std::span<uint8_t> range = memory->leave_inaccessible();
    const MutexLock lock(table_mutex);
    std::deque<std::span<uint8_t>>& retired = table().retired;
    retired.push_back(range);
    if (retired.size() <= kMaxRetired) return;
    ::munmap(retired.front().data(), retired.front().size());
    retired.pop_front();
}

std::optional<BufferKey> find(uint64_t address, uint64_t length) {
    if (!has_allocated.load(std::memory_order_relaxed)) return std::nullopt;
    const MutexLock lock(table_mutex);
    const SharedMemory* memory = holding(address, length);
    if (memory == nullptr) return std::nullopt;
    return BufferKey{
        .address = reinterpret_cast<uintptr_t>(memory->data()), .length = memory->length(), .shared = memory->name()};
}

void make_private(uint64_t address) {
    const MutexLock lock(table_mutex);
    SharedMemory* memory = holding(address, 0);
    if (memory == nullptr || memory->name().process == 0) return;
    memory->make_private();
    ++change_count;
}

uint64_t changes() { return change_count; }

}  // namespace softdpu::urom::ops::allocations
