// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>

namespace softdpu {

/// The clock of all time-outs. It stands still while the process is suspended, as by Ctrl-Z, a debugger or a frozen
/// container. The kernel does not report a suspension, so the clock counts at most a second between two readings.
/// Whoever waits for a deadline must therefore sleep no longer than `sleep_time` says, and then read the clock again.
struct RunClock {
    using duration = std::chrono::nanoseconds;
    using time_point = std::chrono::time_point<RunClock>;

    static time_point now();
    /// In milliseconds, for `poll`: 0 once the deadline has passed, and -1 for `time_point::max()`.
    static int sleep_time(time_point deadline);

    static constexpr std::chrono::milliseconds kLongestSleep{500};
};

}  // namespace softdpu
