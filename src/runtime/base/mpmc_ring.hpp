// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>

namespace softdpu {

inline constexpr size_t kCacheLine = 64;

/// Tells the CPU that this thread is spinning.
inline void cpu_relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// Starts to take a cache line from other CPUs. For baseline x86-64, the builtin would only fetch a shared copy.
inline void prefetch_for_write(const uint8_t* address) {
#if defined(__x86_64__)
    asm volatile("prefetchw %0" : : "m"(*address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/// A bounded queue for any number of producers and consumers, without locks. Each slot has a sequence number that
/// says which push or pop may use it next.
template <class T, size_t Capacity>
class MpmcRing {
    static_assert(std::has_single_bit(Capacity));

public:
    MpmcRing() {
        for (size_t i = 0; i < Capacity; ++i) slots_[i].sequence.store(i, std::memory_order_relaxed);
    }

    bool try_push(T value) {
        size_t position = 0;
        Slot* slot = claim(tail_, 0, position);
        if (slot == nullptr) return false;
        slot->value = value;
        slot->sequence.store(position + 1, std::memory_order_release);
        return true;
    }

    bool try_pop(T& value) {
        size_t position = 0;
        Slot* slot = claim(head_, 1, position);
        if (slot == nullptr) return false;
        value = slot->value;
        slot->sequence.store(position + Capacity, std::memory_order_release);
        return true;
    }

private:
    struct Slot {
        std::atomic<size_t> sequence;
        T value;
    };

    Slot* claim(std::atomic<size_t>& cursor, size_t sequence_offset, size_t& position) {
        position = cursor.load(std::memory_order_relaxed);
        while (true) {
            Slot& slot = slots_[position % Capacity];
            const auto lead =
                static_cast<ptrdiff_t>(slot.sequence.load(std::memory_order_acquire) - position - sequence_offset);
            if (lead < 0) return nullptr;
            if (lead > 0) {
                position = cursor.load(std::memory_order_relaxed);
            } else if (cursor.compare_exchange_weak(position, position + 1, std::memory_order_relaxed)) {
                return &slot;
            }
        }
    }

    alignas(kCacheLine) std::atomic<size_t> head_{0};
    alignas(kCacheLine) std::atomic<size_t> tail_{0};
    alignas(kCacheLine) std::array<Slot, Capacity> slots_;
};

}  // namespace softdpu
