// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/base/mutex.hpp"

namespace softdpu::ucx_layer {

/// Maps UCP handles to the layer's records, with one table for each type of `Record`. A lookup in an empty table costs
/// one load. No record is destroyed under the lock, so its destructor may call UCP or the link layer.
template <class Record>
class HandleMap {
public:
    using Pointer = std::shared_ptr<Record>;

    static bool any() { return size.load(std::memory_order_relaxed) != 0; }

    static Pointer find(const void* handle) {
        if (!any()) [[likely]]
            return nullptr;
        const MutexLock lock(mutex);
        const auto found = records().find(handle);
        return found != records().end() ? found->second : nullptr;
    }

    template <class Predicate>
    static std::vector<Pointer> find_if(Predicate&& wanted) {
        std::vector<Pointer> found;
        const MutexLock lock(mutex);
        for (const auto& entry : records()) {
            if (wanted(*entry.second)) found.push_back(entry.second);
        }
        return found;
    }

    static void put(const void* handle, Pointer record) {
        const MutexLock lock(mutex);
        records()[handle].swap(record);
        size = records().size();
    }

    static bool put_if_absent(const void* handle, const Pointer& record) {
        const MutexLock lock(mutex);
        const bool added = records().try_emplace(handle, record).second;
        size = records().size();
        return added;
    }

    static Pointer take(const void* handle) {
        if (!any()) [[likely]]
            return nullptr;
        const MutexLock lock(mutex);
        const auto node = records().extract(handle);
        size = records().size();
        return node.empty() ? nullptr : std::move(node.mapped());
    }

    template <class Predicate>
    static std::vector<Pointer> take_if(Predicate&& wanted) {
        std::vector<Pointer> taken;
        const MutexLock lock(mutex);
        std::erase_if(records(), [&](const auto& entry) {
            if (!wanted(*entry.second)) return false;
            taken.push_back(entry.second);
            return true;
        });
        size = records().size();
        return taken;
    }

private:
    static inline constinit ProcessMutex mutex;

    /// Never destroyed: programs call UCP from their own destructors.
    static auto& records() SOFTDPU_REQUIRES(mutex) {
        static auto& all = *new std::unordered_map<const void*, Pointer>;
        return all;
    }

    static inline std::atomic<size_t> size{0};
};

}  // namespace softdpu::ucx_layer
