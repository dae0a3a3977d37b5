// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/run_clock.hpp"

#include <algorithm>
#include <atomic>

namespace softdpu {
namespace {

constexpr int64_t kLongestStep = RunClock::duration(2 * RunClock::kLongestSleep).count();

constinit std::atomic<int64_t> latest_reading{0};
/// The total of all suspensions, by which the steady clock is ahead of this one.
constinit std::atomic<int64_t> skipped_time{0};

}  // namespace

RunClock::time_point RunClock::now() {
    constexpr int64_t kWorthStoring = 1'000'000;  // Threads that spin on the clock must not fight over its cache line.
    while (true) {
        int64_t latest = latest_reading;
        int64_t skipped = skipped_time;
        const int64_t reading = duration(std::chrono::steady_clock::now().time_since_epoch()).count() - skipped;
        if (reading - latest <= kLongestStep) {
            if (reading - latest > kWorthStoring) latest_reading.compare_exchange_strong(latest, reading);
            return time_point(duration(reading));
        }
        if (latest == latest_reading)
            skipped_time.compare_exchange_strong(skipped, skipped + reading - latest - kLongestStep / 2);
    }
}

int RunClock::sleep_time(time_point deadline) {
    if (deadline == time_point::max()) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now());
    return static_cast<int>(std::clamp(left, {}, kLongestSleep).count());
}

}  // namespace softdpu
