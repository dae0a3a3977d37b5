// SPDX-License-Identifier: Apache-2.0
// A time-out on the RunClock.
#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/base/run_clock.hpp"

namespace softdpu::orchestrator {

/// Its owner waits in slices, and may look at other things between them.
class Patience {
public:
    using Duration = RunClock::duration;

    explicit Patience(Duration limit) : limit_(limit) {}

    Duration spent() const { return RunClock::now() - began_; }
    bool is_over() const { return spent() >= limit_; }
    /// The longest that its owner may wait before asking again.
    Duration slice() const { return std::clamp(limit_ - spent(), Duration::zero(), kSlice); }

    /// `happens_within(duration)` waits for something. Gives whether that came in time.
    template <class Wait>
    bool wait(Wait happens_within) const {
        do {
            if (happens_within(slice())) return true;
        } while (!is_over());
        return false;
    }

private:
    static constexpr Duration kSlice = std::chrono::milliseconds(25);

    const Duration limit_;
    const RunClock::time_point began_ = RunClock::now();
};

}  // namespace softdpu::orchestrator
