// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/base/status.hpp"

namespace softdpu::flow {

enum Color : uint8_t { kRed, kYellow, kGreen };

/// The three-colour markers of RFC 2697, 2698 and 4115.
enum class Marker : uint8_t { kOneRate, kTwoRates, kCommittedAndExcess };

/// Rates are per second.
struct MeterSpec {
    Marker marker = Marker::kOneRate;
    bool counts_packets = false;
    bool is_color_aware = false;
    uint64_t committed_rate = 0;
    uint64_t committed_burst = 0;
    /// The peak or the excess.
    uint64_t second_rate = 0;
    uint64_t second_burst = 0;
};

/// The time that meters go by. A burst reads it once.
int64_t meter_clock();

/// A marker with its two token buckets. Thread-safe once configured, and lock-free.
class Meter {
public:
    Status configure(const MeterSpec& spec);
    Color mark(int64_t now, uint32_t bytes, Color before) const;

private:
    struct Rate {
        double ticks_each = 0;
        int64_t depth = 0;  ///< The burst size in ticks. 0 admits nothing.
    };

    /// Each bucket is stored as the time at which it will be full again.
    mutable std::atomic<int64_t> full_at_[2]{};
    Rate rates_[2];
    Marker marker_ = Marker::kOneRate;
    bool counts_packets_ = false;
    bool is_color_aware_ = false;
};

}  // namespace softdpu::flow
