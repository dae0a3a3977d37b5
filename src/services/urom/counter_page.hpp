// SPDX-License-Identifier: Apache-2.0
// The counters of one worker process. They lie in memory that it shares with the daemon, so they cost it no system
// call and outlive a crash.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::urom {

/// Bucket N holds latencies of at most 2^N microseconds, and the last one all the rest.
inline constexpr size_t kLatencyBuckets = 26;

constexpr size_t latency_bucket(uint64_t nanoseconds) {
    const uint64_t microseconds_less_one = (std::max<uint64_t>(nanoseconds, 1) - 1) / 1000;
    return std::min<size_t>(std::bit_width(microseconds_less_one), kLatencyBuckets - 1);
}

/// Only one thread writes it, so it needs no locked instruction.
class SharedCounter {
public:
    uint64_t get() const { return value_.load(std::memory_order_acquire); }
    void add(uint64_t amount = 1) { value_.store(get() + amount, std::memory_order_release); }
    void raise_to(uint64_t level) { value_.store(std::max(get(), level), std::memory_order_release); }

private:
    std::atomic<uint64_t> value_;
};

struct CounterPage {
    static constexpr size_t kMaxOperations = 128;
    using Name = std::array<char, 64>;

    /// Bytes and latencies are those of the completed commands.
    struct Operation {
        Name plugin;
        Name name;  ///< Empty for a plugin's housekeeping.
        SharedCounter started, completed, failed, bytes, nanoseconds, max_nanoseconds;
        std::array<SharedCounter, kLatencyBuckets> latencies;
    };

    struct Unmap {
        void operator()(CounterPage* page) const;
    };
    using Mapping = std::unique_ptr<CounterPage, Unmap>;

    /// A sealed file of zeros. Both functions throw Error.
    static FileDescriptor make_file();
    static Mapping map(const FileDescriptor& file);

    SharedCounter refused_submissions, queue_high_water, stray_notifications;
    /// Raised once the new operation has its names.
    SharedCounter operation_count;
    std::array<Operation, kMaxOperations> operations;
};

}  // namespace softdpu::urom
