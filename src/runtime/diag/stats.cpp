// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/stats.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <map>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu::diag {
namespace {

/// Each power of two has 32 buckets, so a percentile is within 2% in fixed memory.
class Histogram {
public:
    void add(uint64_t value) {
        const unsigned shift = std::max<unsigned>(static_cast<unsigned>(std::bit_width(value)), kBits + 1) - kBits - 1;
        ++buckets_[(uint64_t{shift} << kBits) + (value >> shift)];
        ++count_;
        max_ = std::max(max_, value);
    }
    bool empty() const { return count_ == 0; }
    uint64_t max() const { return max_; }

    uint64_t percentile(uint64_t percent) const {
        uint64_t left = (count_ * percent + 99) / 100;
        size_t index = 0;
        for (; buckets_[index] < left; ++index) left -= buckets_[index];
        const size_t shift = std::max<size_t>(index >> kBits, 1) - 1;
        return std::min(max_, ((index - (shift << kBits)) << shift) + (uint64_t{1} << shift) / 2);
    }

private:
    static constexpr unsigned kBits = 5;
    std::array<uint64_t, 64 << kBits> buckets_{};
    uint64_t count_ = 0;
    uint64_t max_ = 0;
};

struct StatsRow {
    uint64_t count = 0;
    uint64_t failed = 0;
    uint64_t bytes = 0;
    Histogram times;
};

std::map<std::string_view, StatsRow>& stats_rows() SOFTDPU_REQUIRES(shared_mutex) {
    static auto& all = *new std::map<std::string_view, StatsRow>;
    return all;
}

}  // namespace

void count_in_stats(std::string_view name, bool failed, uint64_t bytes, int64_t nanoseconds) {
    const auto held = lock();
    StatsRow& row = stats_rows()[name];
    ++row.count;
    row.failed += failed ? 1 : 0;
    row.bytes += bytes;
    if (nanoseconds >= 0) row.times.add(nanoseconds);
}

void print_stats() {
    const auto held = lock();
    if (stats_rows().empty()) return;
    size_t width = 0;
    for (const auto& [name, row] : stats_rows()) width = std::max(width, name.size());
    std::string text = fmt::format("softdpu: process {} ({}); microseconds from submit to callback\n", ::getpid(),
                                   program_invocation_short_name);
    text += fmt::format("  {:{}} {:>10} {:>7} {:>14} {:>10} {:>10} {:>10} {:>10}\n", "", width, "count", "failed",
                        "bytes", "p50", "p90", "p99", "max");
    for (const auto& [name, row] : stats_rows()) {
        text += fmt::format("  {:{}} {:>10} {:>7} {:>14}", name, width, row.count, row.failed, row.bytes);
        if (const Histogram& times = row.times; !times.empty()) {
            for (const uint64_t time : {times.percentile(50), times.percentile(90), times.percentile(99), times.max()})
                text += fmt::format(" {:>10.1f}", static_cast<double>(time) / 1000);
        }
        text += '\n';
    }
    write_all(STDERR_FILENO, text);
}

void reset_stats() {
    const auto held = lock();
    stats_rows().clear();
}

}  // namespace softdpu::diag
