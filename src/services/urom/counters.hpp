// SPDX-License-Identifier: Apache-2.0
// A reading of the service's counters: those of one worker, or the sum of many workers or daemons.
#pragma once

#include <map>
#include <span>
#include <string>

#include "services/urom/counter_page.hpp"

namespace softdpu::urom {

struct OperationTotals {
    uint64_t queued = 0;
    uint64_t completed = 0;
    uint64_t failed = 0;
    uint64_t bytes = 0;
    uint64_t nanoseconds = 0;
    uint64_t max_nanoseconds = 0;
    std::array<uint64_t, kLatencyBuckets> latencies{};

    bool operator==(const OperationTotals&) const = default;
};

struct ServiceCounters {
    /// Further operations are summed under the name "other", so that no plugin can fill the daemon's memory.
    static constexpr size_t kMaxOperations = 256;

    struct Definition {
        enum class Kind : uint8_t { kLevel, kTotal, kPeak };

        uint64_t ServiceCounters::* member;
        Kind kind;
        const char* key;     ///< In `softdpu status`.
        const char* metric;  ///< For Prometheus, without the prefix.
        const char* help;
    };
    /// Every member but `operations`.
    static std::span<const Definition> fields();

    static ServiceCounters read(const CounterPage& page);
    std::string encode() const;
    /// Throws Error for malformed bytes.
    static ServiceCounters decode(std::string_view bytes);

    void add(const ServiceCounters& other);
    /// For counters whose process has ended: its queued commands have failed, and its levels are 0.
    ServiceCounters& retire();
    bool operator==(const ServiceCounters&) const = default;

    uint64_t hosts = 0;
    uint64_t refused_hosts = 0;
    uint64_t workers = 0;
    uint64_t started = 0;
    uint64_t crashed = 0;
    uint64_t refused = 0;
    uint64_t queued = 0;
    uint64_t queue_high_water = 0;
    uint64_t refused_submissions = 0;
    uint64_t commands = 0;
    uint64_t completed = 0;
    uint64_t failed = 0;
    uint64_t bytes = 0;
    uint64_t stray_notifications = 0;
    /// By plugin and operation. The names are valid UTF-8.
    std::map<std::pair<std::string, std::string>, OperationTotals> operations;

private:
    void add_operation(std::string_view plugin, std::string_view name, const OperationTotals& more);
};

/// `text`, with U+FFFD for what is not UTF-8.
std::string valid_utf8(std::string_view text);

}  // namespace softdpu::urom
