// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <bit>

#include "libs/flow/action/counter.hpp"
#include "libs/flow/table/block_pool.hpp"

namespace softdpu::flow {

struct ActionData;
class Pipe;

/// A rule in a pipe. What its table keeps of it follows in memory, so that an entry with a key of 16 bytes fills one
/// cache line. After that come its timeout, if the pipe has aging, and its first action data, if it has its own.
///
/// The lock of the queue that it names guards all that is not atomic.
struct Entry {
    /// A handle holds the entry's block number and its serial number. An address would not do, because memory is soon
    /// reused and a stale handle would then name another entry.
    ///
    /// NVIDIA's flow_pipes_manager.c makes its ids from the 8 bytes that a handle points to. So the handle of an entry
    /// with an early serial number is the address of such a word, which is never reused.
    using Handle = uint64_t;

    Handle handle() const {
        const uint32_t own = serial.load(std::memory_order_relaxed);
        return own < kEarlySerials ? std::bit_cast<Handle>(&early_handles[own]) : packed_handle(own);
    }
    /// Draws the serial number, from when on `find` knows the entry.
    void begin_handle();
    /// Returns null for a stale or invalid handle. Needs no lock.
    static Entry* find(Handle handle);
    /// Draws a serial number, which is never 0.
    static uint32_t draw_serial();

    Pipe& pipe() const { return *static_cast<Pipe*>(BlockPool::owner_of(this)); }
    template <class T>
    T* payload() const {
        return reinterpret_cast<T*>(const_cast<Entry*>(this) + 1);
    }

    void* context;
    std::atomic<const ActionData*> actions;
    Counter hits;
    /// 0 once the handle has ended.
    std::atomic<uint32_t> serial;
    /// The index in an indexed pipe. In others, it counts the entries that one queue adds.
    uint32_t number;
    /// The time of the last hit, in milliseconds that wrap around.
    std::atomic<uint32_t> used_at;
    std::atomic<uint16_t> queue;
    /// Operations whose callbacks have not run yet.
    std::atomic<uint8_t> unreported;
    bool is_removed : 1;
    /// Whether it is charged to the pipe's size and the port's quotas.
    bool is_charged : 1;
    bool counts : 1;
    bool meters : 1;
    bool has_action_memory : 1;

private:
    /// No user-space address has this bit, so a garbage collector cannot mistake a handle for a pointer.
    static constexpr Handle kHandleMark = Handle{1} << 63;
    static constexpr uint32_t kEarlySerials = 1 << 18;

    Handle packed_handle(uint32_t own) const { return kHandleMark | Handle{own} << 32 | number_of_block(this); }

    [[gnu::visibility("hidden")]] static std::atomic<Handle> early_handles[kEarlySerials];
};

static_assert(sizeof(Entry) == 48);

}  // namespace softdpu::flow
