// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace softdpu::diag {

struct FaultPoint {
    enum class Kind : uint8_t { kTask, kAllocation, kStart, kOtherCall, kLink, kDevice };

    std::string_view name;
    Kind kind;

    /// A name that stands for all points of its kind, or nothing.
    std::string_view group() const;
    /// With commas between.
    std::string_view actions() const;
};

std::span<const FaultPoint> fault_points();

}  // namespace softdpu::diag
