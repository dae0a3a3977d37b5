// SPDX-License-Identifier: Apache-2.0
// The state of a hash pipe that changes without the library's lock: whether each index is enabled, and the path
// selector that its entry writes. The DPA provider is a separate library that shares this code, so it is all inline.
#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>

#include "runtime/base/log.hpp"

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

/// The states of an index. A value between these two is the number of skips left.
inline constexpr uint8_t kEnabled = 0;
inline constexpr uint8_t kDisabled = 3;

/// The indexes of one index selector.
inline constexpr uint32_t kSelectorIndexes = 1 << 16;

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
