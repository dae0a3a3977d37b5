// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/meter.hpp"

#include <algorithm>
#include <chrono>

#include "runtime/base/api.hpp"

namespace softdpu::flow {
namespace {

/// A tick is short enough to time a small frame at 400 Gbit/s, and 63 bits of ticks last for years.
using Ticks = std::chrono::duration<int64_t, std::ratio<1, 16'000'000'000>>;
constexpr double kMaxTicks = 0x1p61;

int64_t ticks_now() {
    static const auto kStart = std::chrono::steady_clock::now();
    return Ticks(std::chrono::steady_clock::now() - kStart).count();
}

bool take_tokens(std::atomic<int64_t>& full_at, int64_t now, int64_t cost, int64_t depth) {
    for (int64_t seen = full_at.load(std::memory_order_relaxed);;) {
        const int64_t later = std::max(seen, now) + cost;
        if (depth == 0 || later - now > depth) return false;
        if (full_at.compare_exchange_weak(seen, later, std::memory_order_relaxed)) return true;
    }
}

}  // namespace

Status Meter::configure(const doca_flow_resource_meter_cfg& config) {
    const uint32_t algorithm = number_of(config.alg);
    if (algorithm > DOCA_FLOW_METER_ALGORITHM_TYPE_RFC4115 || number_of(config.limit_type) > 1 ||
        number_of(config.color_mode) > 1) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the meter's alg, limit_type or color_mode is not one of DOCA's");
    }
    if (config.cir == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the meter's cir is 0");
    if (algorithm == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2698 && config.rfc2698.pir < config.cir) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the meter's pir, {}, is below its cir, {}", config.rfc2698.pir,
                    config.cir);
    }
    const auto rate = [](uint64_t per_second, uint64_t burst) {
        if (per_second == 0) return Rate();
        const double each = Ticks::period::den / static_cast<double>(per_second);
        return Rate{each, static_cast<int64_t>(std::min(each * static_cast<double>(burst), kMaxTicks))};
    };
    config_ = config;
    rates_[0] = rate(config.cir, config.cbs);
    // For the single-rate marker, the second bucket models the RFC's committed and excess buckets together.
    rates_[1] = algorithm == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2697 ? rate(config.cir, config.rfc2697.ebs)
                                                                    : rate(config.rfc2698.pir, config.rfc2698.pbs);
    return DOCA_SUCCESS;
}

doca_flow_meter_color Meter::mark(TokenBuckets& buckets, uint32_t bytes, doca_flow_meter_color before) const {
    if (config_.color_mode == DOCA_FLOW_METER_COLOR_MODE_BLIND) before = DOCA_FLOW_METER_COLOR_GREEN;
    if (before == DOCA_FLOW_METER_COLOR_RED) return before;
    const int64_t now = ticks_now();
    const double size = config_.limit_type == DOCA_FLOW_METER_LIMIT_TYPE_BYTES ? bytes : 1;
    const auto cost = [&](int bucket) { return static_cast<int64_t>(size * rates_[bucket].ticks_each); };
    const auto take = [&](int bucket, int64_t more = 0) {
        return take_tokens(buckets.full_at[bucket], now, cost(bucket), rates_[bucket].depth + more);
    };
    const bool may_be_green = before == DOCA_FLOW_METER_COLOR_GREEN;
    if (config_.alg == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2698) {
        if (!take(1)) return DOCA_FLOW_METER_COLOR_RED;
        return may_be_green && take(0) ? DOCA_FLOW_METER_COLOR_GREEN : DOCA_FLOW_METER_COLOR_YELLOW;
    }
    const bool one_rate = config_.alg == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2697;
    if (may_be_green && take(0)) {
        if (one_rate) take(1, static_cast<int64_t>(kMaxTicks));
        return DOCA_FLOW_METER_COLOR_GREEN;
    }
    const int64_t deficit =
        one_rate ? std::max<int64_t>(buckets.full_at[0].load(std::memory_order_relaxed) - now, 0) : 0;
    return take(1, deficit) ? DOCA_FLOW_METER_COLOR_YELLOW : DOCA_FLOW_METER_COLOR_RED;
}

}  // namespace softdpu::flow
