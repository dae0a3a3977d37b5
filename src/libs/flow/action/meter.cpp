// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/action/meter.hpp"

#include <algorithm>
#include <chrono>

#include "runtime/base/log.hpp"

namespace softdpu::flow {
namespace {

/// A tick is short enough to time a small frame at 400 Gbit/s, and 63 bits of ticks last for years.
using Ticks = std::chrono::duration<int64_t, std::ratio<1, 16'000'000'000>>;
constexpr double kMaxTicks = 0x1p61;

bool take_tokens(std::atomic<int64_t>& full_at, int64_t now, int64_t cost, int64_t depth) {
    for (int64_t seen = full_at.load(std::memory_order_relaxed);;) {
        const int64_t later = std::max(seen, now) + cost;
        if (depth == 0 || later - now > depth) return false;
        if (full_at.compare_exchange_weak(seen, later, std::memory_order_relaxed)) return true;
    }
}

}  // namespace

int64_t meter_clock() {
    static const auto kStart = std::chrono::steady_clock::now();
    return Ticks(std::chrono::steady_clock::now() - kStart).count();
}

Status Meter::configure(const MeterSpec& spec) {
    if (spec.committed_rate == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the meter's cir is 0");
    if (spec.marker == Marker::kTwoRates && spec.second_rate < spec.committed_rate) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the meter's pir, {}, is below its cir, {}", spec.second_rate,
                    spec.committed_rate);
    }
    const auto rate = [](uint64_t per_second, uint64_t burst) {
        if (per_second == 0) return Rate();
        const double each = Ticks::period::den / static_cast<double>(per_second);
        return Rate{each, static_cast<int64_t>(std::min(each * static_cast<double>(burst), kMaxTicks))};
    };
    marker_ = spec.marker;
    counts_packets_ = spec.counts_packets;
    is_color_aware_ = spec.is_color_aware;
    rates_[0] = rate(spec.committed_rate, spec.committed_burst);
    // For the single-rate marker, the second bucket models the RFC's committed and excess buckets together.
    rates_[1] = rate(marker_ == Marker::kOneRate ? spec.committed_rate : spec.second_rate, spec.second_burst);
    return DOCA_SUCCESS;
}

Color Meter::mark(int64_t now, uint32_t bytes, Color before) const {
    if (!is_color_aware_) before = kGreen;
    if (before == kRed) return before;
    const double size = counts_packets_ ? 1 : bytes;
    const auto take = [&](int bucket, int64_t more = 0) {
        return take_tokens(full_at_[bucket], now, static_cast<int64_t>(size * rates_[bucket].ticks_each),
                           rates_[bucket].depth + more);
    };
    if (marker_ == Marker::kTwoRates) {
        if (!take(1)) return kRed;
        return before == kGreen && take(0) ? kGreen : kYellow;
    }
    const bool one_rate = marker_ == Marker::kOneRate;
    if (before == kGreen && take(0)) {
        if (one_rate && rates_[1].depth != 0) take(1, static_cast<int64_t>(kMaxTicks));
        return kGreen;
    }
    if (rates_[1].depth == 0) return kRed;
    const int64_t deficit = one_rate ? std::max<int64_t>(full_at_[0].load(std::memory_order_relaxed) - now, 0) : 0;
    return take(1, deficit) ? kYellow : kRed;
}

}  // namespace softdpu::flow
