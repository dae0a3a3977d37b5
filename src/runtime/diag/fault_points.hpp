// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace softdpu::diag {

/// A site at which SOFTDPU_FAULT can inject a fault.
struct FaultPoint {
    enum class Kind : uint8_t { kTask, kAllocation, kStart, kOtherCall, kLink, kDevice, kLibrary };

    std::string_view name;
    Kind kind;
    /// Only for kLibrary.
    std::string_view library_action{};

    /// The name that selects all points of this kind. Empty if there is none.
    std::string_view group() const;
    /// The actions that the point takes, separated by commas.
    std::string_view actions() const;
};

/// The task types in alphabetical order, the link, the device, the libraries' other points, and then the C
/// functions.
std::span<const FaultPoint> fault_points();

/// Whether some library's manifest.def names this task type.
constexpr bool is_registered_task(std::string_view task) {
#define SOFTDPU_TASK(name) \
    if (task == (name)) return true;
#include "manifests.inc"
    return false;
}

}  // namespace softdpu::diag
