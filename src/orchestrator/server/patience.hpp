// SPDX-License-Identifier: Apache-2.0
// A time-out that does not count the time for which the process was suspended.
#pragma once

#include <algorithm>
#include <chrono>

namespace softdpu::orchestrator {

/// Its owner waits in slices. No clock stops with a process, so a gap far longer than a slice is taken for suspension.
class Patience {
public:
    using Duration = std::chrono::steady_clock::duration;

    explicit Patience(Duration limit) : limit_(limit) {}

    Duration spent() {
        const auto now = std::chrono::steady_clock::now();
        const Duration gap = now - last_;
        last_ = now;
        return spent_ += gap < 4 * kSlice ? gap : std::min(kSlice, limit_ / 4);
    }
    bool is_over() { return spent() >= limit_; }
    /// The longest that its owner may wait before asking again.
    Duration slice() { return std::clamp(limit_ - spent(), Duration::zero(), kSlice); }

    /// `happens_within(duration)` waits for something. Gives whether that came in time.
    template <class Wait>
    bool wait(Wait happens_within) {
        do {
            if (happens_within(slice())) return true;
        } while (!is_over());
        return false;
    }

private:
    static constexpr Duration kSlice = std::chrono::milliseconds(25);

    const Duration limit_;
    Duration spent_{};
    std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace softdpu::orchestrator
