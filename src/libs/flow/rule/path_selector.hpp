// SPDX-License-Identifier: Apache-2.0
// The state of a hash pipe that changes without the library's lock: whether each index is enabled, and the path
// selector that its entry writes. The DPA provider is a separate library that shares this code, so it is all inline.
#pragma once

#include <softdpu/flow_dpa.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>

#include "runtime/base/api.hpp"

namespace softdpu::flow {
class Port;
struct ExternalMemory;
struct IndexSelectors;
}  // namespace softdpu::flow
struct doca_flow_external_resource_index_selector
    : softdpu::Handle<doca_flow_external_resource_index_selector, softdpu::flow::IndexSelectors> {};
struct doca_flow_external_resource_memory
    : softdpu::Handle<doca_flow_external_resource_memory, softdpu::flow::ExternalMemory> {};

namespace softdpu::flow {

/// A zeroed array, accessed with `load_acquire` and `store_release`. Untouched pages cost no memory.
template <class T>
using SharedArray = std::shared_ptr<T[]>;

template <class T>
SharedArray<T> make_shared_array(size_t count) {
    void* memory = std::calloc(count, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    if (memory == nullptr) throw std::bad_alloc();
    return {static_cast<T*>(memory), std::free};
}

template <class T>
T load_acquire(T& cell) {
    return std::atomic_ref(cell).load(std::memory_order_acquire);
}

template <class T>
void store_release(T& cell, std::type_identity_t<T> value) {
    std::atomic_ref(cell).store(value, std::memory_order_release);
}

/// An index's state is the code of the operation that set it. A value between these two is the number of skips left.
inline constexpr uint8_t kEnabled = DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_ENABLE;
inline constexpr uint8_t kDisabled = DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_DISABLE;

struct IndexSelectors : doca_flow_external_resource_index_selector {
    static constexpr uint32_t kMaxCount = 4096;
    static constexpr uint32_t kIndexes = 1 << 16;

    Status check_offset(uint32_t offset) const {
        if (offset < count) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the offset is {}, and there are {} selectors", offset, count);
    }
    Status check_change(uint32_t offset, uint32_t operation, uint32_t first, uint32_t last) const {
        SOFTDPU_TRY(check_offset(offset));
        if (operation > kDisabled)
            return fail(DOCA_ERROR_INVALID_VALUE, "the operation is {}, which DOCA does not define", operation);
        if (first <= last && last < kIndexes) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the indexes are {} to {}; a selector has 0 to {}", first, last,
                    kIndexes - 1);
    }

    std::shared_ptr<Port> port;
    uint32_t count = 0;
    SharedArray<uint8_t> states;
};

struct ExternalMemory : doca_flow_external_resource_memory {
    static constexpr uint32_t kMaxCount = 1 << 26;

    Status check_range(uint32_t offset, uint32_t words) const {
        if (words != 0 && uint64_t{offset} + words <= count) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the range is {} words at offset {}, and the memory has {}", words,
                    offset, count);
    }

    std::shared_ptr<Port> port;
    uint32_t count = 0;
    SharedArray<uint64_t> values;
};

/// The state of a pipe that DPA threads may change.
struct PipeExport {
    std::string title;
    uint32_t count = 0;
    /// 0 if the pipe has no path selector.
    uint32_t value_bits = 0;
    SharedArray<uint64_t> values;
    /// Null if the pipe's algorithms cannot disable an index.
    SharedArray<uint8_t> states;
    /// Which indexes have an exported entry.
    SharedArray<uint8_t> present;
    /// Set by doca_flow_dpa_pipe_export. Entries that are added later are not exported.
    std::atomic<bool> sealed{false};
};

}  // namespace softdpu::flow
