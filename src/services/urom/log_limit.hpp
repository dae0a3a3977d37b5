// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>

#include "runtime/base/log.hpp"

namespace softdpu::urom {

/// Keeps a failure that a host can repeat at will from flooding the log.
class LogLimit {
public:
    /// `subject` is a plural noun, for the line that says that the limit is reached.
    explicit LogLimit(const char* subject) : subject_(subject) {}

    /// Whether to log this failure.
    bool admits() {
        if (const auto now = std::chrono::steady_clock::now(); now >= period_ends_) {
            period_ends_ = now + kPeriod;
            count_ = 0;
        }
        if (++count_ == kLines + 1)
            warn("over {} {} in {} s; the rest of that time's are only counted", kLines, subject_, kPeriod.count());
        return count_ <= kLines;
    }

private:
    static constexpr uint64_t kLines = 20;
    static constexpr std::chrono::seconds kPeriod{10};

    const char* subject_;
    std::chrono::steady_clock::time_point period_ends_;
    uint64_t count_ = 0;
};

}  // namespace softdpu::urom
