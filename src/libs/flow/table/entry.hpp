// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <bit>

#include "libs/flow/rule/action.hpp"
#include "libs/flow/rule/matcher.hpp"
#include "libs/flow/table/memory.hpp"

namespace softdpu::flow {

class Subtable;

/// A rule in a pipe. Its key follows the object in memory, next to the members that the datapath uses.
class FlowEntry {
public:
    /// The number of key words that fit in the cache line of the datapath's members.
    static constexpr size_t kNearKeyWords = 4;

    struct KeyLength {
        size_t count;
    };
    static void* operator new(size_t size, KeyLength words) {
        return allocate_lines(size + words.count * sizeof(uint32_t));
    }
    static void operator delete(void* memory, KeyLength /*words*/) { free_lines(memory); }
    static void operator delete(void* memory) { free_lines(memory); }

    explicit FlowEntry(Pipe& owner);
    FlowEntry(const FlowEntry&) = delete;
    FlowEntry& operator=(const FlowEntry&) = delete;
    ~FlowEntry() {
        end_handle();
        if (owns_action_list) delete action_list.load();
    }

    /// A handle holds the number of the entry's cache line and a serial number. An address would not do, because memory
    /// is soon reused and a stale handle would then name another entry.
    doca_flow_pipe_entry* handle() const { return std::bit_cast<doca_flow_pipe_entry*>(handle_bits); }
    void end_handle() { std::atomic_ref(handle_bits).store(0, std::memory_order_relaxed); }
    /// Returns null for a stale or invalid handle. Needs no lock.
    static FlowEntry* find(const doca_flow_pipe_entry* handle);

    uint32_t* key() { return reinterpret_cast<uint32_t*>(this + 1); }
    const uint32_t* key() const { return reinterpret_cast<const uint32_t*>(this + 1); }
    /// Among matching entries, the lowest rank wins.
    uint64_t rank() const { return uint64_t{priority} << 32 | number; }

    // Only for writers.
    Pipe& pipe;
    Subtable* subtable = nullptr;  ///< Null in an indexed pipe.
    void* context = nullptr;
    FlowEntry* previous = nullptr;
    FlowEntry* next = nullptr;
    uint32_t aging_slot = UINT32_MAX;
    uint16_t queue = 0;
    std::atomic<uint8_t> unreported{0};  ///< Operations whose callbacks have not run yet.
    bool owns_action_list : 1 = false;
    bool removed : 1 = false;
    bool counts : 1 = false;
    bool meters : 1 = false;
    bool exported : 1 = false;  ///< Whether the DPA can change the entry.

    uint64_t handle_bits;
    uint8_t padding[8];  ///< Fills the first cache line.

    // Also for the datapath.
    uint32_t priority = 0;
    uint32_t number = 0;  ///< The order of creation, or the index in an indexed pipe.
    std::atomic<uint32_t> aging_seconds{0};
    std::atomic<uint32_t> used_at{0};  ///< The time of the last hit, in milliseconds that wrap around.
    std::unique_ptr<const std::vector<Comparison>> comparisons;
    std::atomic<const ActionList*> action_list{nullptr};
    Counter hits;
};

static_assert(sizeof(FlowEntry) + FlowEntry::kNearKeyWords * sizeof(uint32_t) == 128);

}  // namespace softdpu::flow
