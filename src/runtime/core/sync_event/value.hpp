// SPDX-License-Identifier: Apache-2.0
// The value of a sync event, wherever it lives, and the means to sleep until it changes.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/base/private_descriptor.hpp"
#include "runtime/link/memory/memory.hpp"

namespace softdpu::sync_event {

struct WaitCondition {
    enum class Test : uint8_t { kEqual, kNotEqual, kGreater };

    Test test;
    uint64_t value = 0;
    uint64_t mask = 0;

    bool holds(uint64_t current) const {
        if (test == Test::kGreater) return (current & mask) > value;
        return ((current & mask) == value) == (test == Test::kEqual);
    }
};

/// One waiter's view of the value. One thread at a time may use it, and it must not outlive the EventValue.
class ValueWatch {
public:
    virtual ~ValueWatch() = default;

    /// For a value that the program can write directly: also makes `changed` true once every kTick.
    void enable_polling() { timer_ = PrivateDescriptor::make_timer(); }

    /// Returns the current value, and sets `history`. Once the exporter has gone, returns its last value if that is
    /// unread, and then IO_FAILED.
    virtual Status read(uint64_t& value) = 0;
    /// `history` need only be recorded while there is a waiter.
    virtual void set_has_waiter(bool /*has_waiter*/) {}
    /// Whether the value may have changed since the last `read`. Also clears the descriptors' readiness.
    bool changed();
    /// Call before sleeping. Returns true if there is already a change; otherwise the next makes a descriptor readable.
    bool arm();
    /// Either may be -1.
    std::array<int, 2> descriptors() const { return {fd(), timer_.get()}; }

    /// Sleeps until the condition holds.
    Status wait(const WaitCondition& condition);

    /// The values written between the last two reads, so that a wait misses none.
    std::vector<uint64_t> history;
    /// If set, an update in this process calls it, on the updating thread, as it makes a descriptor readable.
    std::function<void()> on_wakeup;

private:
    static constexpr std::chrono::milliseconds kTick{1};

    virtual bool consume_wakeup() = 0;
    virtual bool arm_wakeup() = 0;
    virtual int fd() const = 0;

    void set_timer(std::chrono::nanoseconds delay) const;

    PrivateDescriptor timer_;
    bool timer_set_ = false;
    std::chrono::steady_clock::time_point next_tick_;
};

/// The 64-bit value of a sync event. Thread-safe.
class EventValue {
public:
    virtual ~EventValue() = default;

    /// `operation` is kLoad, kSwap or kAdd.
    virtual Status apply(link::Atomic operation, uint64_t operand, uint64_t& old) = 0;
    virtual Status watch(std::unique_ptr<ValueWatch>& made) = 0;
};

/// Imports the value that another process has exported.
Status open_remote_value(link::Bytes descriptor, std::unique_ptr<EventValue>& made);

}  // namespace softdpu::sync_event
