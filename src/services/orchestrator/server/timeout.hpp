// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/base/run_clock.hpp"

namespace softdpu::orchestrator {

/// A time-out on the RunClock, which must be read often. The caller therefore waits in short slices.
class SlicedTimeout {
public:
    using Duration = RunClock::duration;

    explicit SlicedTimeout(Duration limit) : limit_(limit) {}

    Duration elapsed() const { return RunClock::now() - start_; }
    bool expired() const { return elapsed() >= limit_; }
    /// The longest that the caller may sleep before it checks again.
    Duration slice() const { return std::clamp(limit_ - elapsed(), Duration::zero(), kSlice); }

    /// Calls `happens_within(slice)` until it returns true, or the time-out expires. Returns its last result.
    template <class Wait>
    bool wait(Wait happens_within) const {
        do {
            if (happens_within(slice())) return true;
        } while (!expired());
        return false;
    }

private:
    static constexpr Duration kSlice = std::chrono::milliseconds(25);

    const Duration limit_;
    const RunClock::time_point start_ = RunClock::now();
};

}  // namespace softdpu::orchestrator
