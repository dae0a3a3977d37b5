// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstdint>

namespace softdpu::flow {

struct Count {
    Count& operator+=(Count other) {
        packets += other.packets;
        bytes += other.bytes;
        return *this;
    }

    uint64_t packets = 0;
    uint64_t bytes = 0;
};

class Counter {
public:
    void add(Count count) {
        packets_.fetch_add(count.packets, std::memory_order_relaxed);
        bytes_.fetch_add(count.bytes, std::memory_order_relaxed);
    }
    /// For a thread that is the only one to add at present. It is several times as fast.
    void add_alone(Count count) {
        packets_.store(packets_.load(std::memory_order_relaxed) + count.packets, std::memory_order_relaxed);
        bytes_.store(bytes_.load(std::memory_order_relaxed) + count.bytes, std::memory_order_relaxed);
    }
    Count read() const { return {packets_, bytes_}; }
    void reset() {
        packets_.store(0, std::memory_order_relaxed);
        bytes_.store(0, std::memory_order_relaxed);
    }

private:
    std::atomic<uint64_t> packets_{0};
    std::atomic<uint64_t> bytes_{0};
};

/// Sums up what a batch adds to counters that other threads share, and adds each sum once. It has a few slots, so that
/// a busy counter stays in its own while rarer ones pass through the rest.
class CounterBatch {
public:
    CounterBatch() = default;
    CounterBatch(const CounterBatch&) = delete;
    CounterBatch& operator=(const CounterBatch&) = delete;
    ~CounterBatch() {
        for (; used_ != 0; used_ &= used_ - 1) {
            const Slot& slot = slots_[__builtin_ctz(used_)];
            slot.counter->add({slot.packets, slot.bytes});
        }
    }

    void add(Counter& counter, Count count) {
        const auto index = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&counter) * 0x9E3779B97F4A7C15 >> 59);
        Slot& slot = slots_[index];
        if ((used_ >> index & 1) == 0) {
            used_ |= 1U << index;
            slot = {&counter, count.packets, count.bytes};
        } else if (slot.counter == &counter) {
            slot.packets += count.packets;
            slot.bytes += count.bytes;
        } else {
            counter.add(count);
        }
    }

private:
    struct Slot {
        Counter* counter;
        uint64_t packets;
        uint64_t bytes;
    };

    Slot slots_[32];
    uint32_t used_ = 0;
};

}  // namespace softdpu::flow
