// SPDX-License-Identifier: Apache-2.0
// The value of a sync event, wherever it lives, and the means to sleep until it changes.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <vector>

#include "runtime/base/private_descriptor.hpp"
#include "runtime/link/memory/memory.hpp"

namespace softdpu::sync_event {

struct Condition {
    enum class Test : uint8_t { kEqual, kNotEqual, kGreater };

    Test test;
    uint64_t value = 0;
    uint64_t mask = 0;

    bool holds(uint64_t word) const {
        if (test == Test::kGreater) return (word & mask) > value;
        return ((word & mask) == value) == (test == Test::kEqual);
    }
};

/// One waiter's view of a word. It belongs to one thread at a time, and must not outlive the word.
class Watch {
public:
    Watch() = default;
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    virtual ~Watch() = default;

    /// For a word that can change without notice: makes `changed` true every kTick as well.
    void start_ticking() { timer_ = PrivateDescriptor::make_timer(); }

    /// The present value. Once the word has gone, its last value if that is news, and then IO_FAILED.
    /// Also sets `passed`.
    virtual Status read(uint64_t& value) = 0;
    /// Whether somebody waits, and so needs `passed`.
    virtual void set_waited_on(bool /*waited_on*/) {}
    /// Whether another `read` is worth while. Takes back what made the descriptors readable.
    bool changed();
    /// Before sleeping: returns whether there is a change already. If not, one makes a descriptor readable.
    bool arm();
    /// Either may be -1.
    std::array<int, 2> descriptors() const { return {fd(), timer_.get()}; }

    /// Sleeps until the condition holds.
    Status wait(const Condition& condition);

    /// The values that updates gave the word between the last two reads, so that a wait misses none.
    std::vector<uint64_t> passed;

private:
    static constexpr std::chrono::milliseconds kTick{1};

    virtual bool take_notice() = 0;
    virtual bool arm_notice() = 0;
    virtual int fd() const = 0;

    void set_timer(std::chrono::nanoseconds delay) const;

    PrivateDescriptor timer_;
    bool timer_set_ = false;
    std::chrono::steady_clock::time_point next_tick_;
};

/// Thread-safe.
class Word {
public:
    Word() = default;
    Word(const Word&) = delete;
    Word& operator=(const Word&) = delete;
    virtual ~Word() = default;

    /// `operation` is kLoad, kSwap or kAdd.
    virtual Status apply(link::Atomic operation, uint64_t operand, uint64_t& old) = 0;
    virtual Status watch(std::unique_ptr<Watch>& made) = 0;
};

}  // namespace softdpu::sync_event
