// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <bit>

#include "libs/flow/rule/matcher.hpp"
#include "libs/flow/rule/program.hpp"
#include "libs/flow/table/memory.hpp"

namespace softdpu::flow {

class Tuple;

/// A rule. Its key follows it in memory, next to the other members that packets use.
class Entry {
public:
    /// So many share a cache line with the other members that packets use.
    static constexpr size_t kNearKeyWords = 4;

    struct KeyWords {
        size_t count;
    };
    static void* operator new(size_t size, KeyWords words) {
        return allocate_lines(size + words.count * sizeof(uint32_t));
    }
    static void operator delete(void* memory, KeyWords /*words*/) { free_lines(memory); }
    static void operator delete(void* memory) {
        free_lines(memory);
    }  // NOLINT(misc-new-delete-overloads,cert-dcl54-cpp)

    explicit Entry(Pipe& owner);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {
        end_handle();
        if (owns_program) delete program.load();
    }

    /// A handle is no address, since memory is soon used again. It is the number of the entry's line, and a serial
    /// number.
    doca_flow_pipe_entry* handle() const { return std::bit_cast<doca_flow_pipe_entry*>(handle_bits); }
    void end_handle() { std::atomic_ref(handle_bits).store(0, std::memory_order_relaxed); }
    /// Null for a handle that has ended, or never was one. Any thread may ask.
    static Entry* find(const doca_flow_pipe_entry* handle);

    uint32_t* key() { return reinterpret_cast<uint32_t*>(this + 1); }
    const uint32_t* key() const { return reinterpret_cast<const uint32_t*>(this + 1); }
    /// Of two that match, the lower wins.
    uint64_t rank() const { return uint64_t{priority} << 32 | number; }

    // Only for writers.
    Pipe& pipe;
    Tuple* tuple = nullptr;  ///< Null in a pipe that is indexed.
    void* context = nullptr;
    Entry* previous = nullptr;
    Entry* next = nullptr;
    uint32_t aging_slot = UINT32_MAX;
    uint16_t queue = 0;
    std::atomic<uint8_t> unreported{0};  ///< Operations that have had no callback.
    bool owns_program : 1 = false;
    bool removed : 1 = false;
    bool counts : 1 = false;
    bool meters : 1 = false;
    bool exported : 1 = false;  ///< To the DPA.

    uint64_t handle_bits;
    uint8_t padding[8];  ///< To the end of the first cache line.

    // For packets too.
    uint32_t priority = 0;
    uint32_t number = 0;  ///< In the order of adding; or the index, in a pipe that is indexed.
    std::atomic<uint32_t> aging_seconds{0};
    std::atomic<uint32_t> used_at{0};  ///< In milliseconds, which wrap.
    std::unique_ptr<const std::vector<Comparison>> comparisons;
    std::atomic<const Program*> program{nullptr};
    Counter hits;
};

static_assert(sizeof(Entry) + Entry::kNearKeyWords * sizeof(uint32_t) == 128);

}  // namespace softdpu::flow
