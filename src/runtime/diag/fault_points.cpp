// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/fault_points.hpp"

#include <algorithm>
#include <array>

namespace softdpu::diag {

std::string_view FaultPoint::group() const {
    constexpr std::string_view kGroups[] = {"task", "alloc", "start", "", "", ""};
    return kGroups[static_cast<size_t>(kind)];
}

std::string_view FaultPoint::actions() const {
    if (kind == Kind::kLink) return "drop, delay";
    return kind == Kind::kDevice ? "lost" : "error, delay";
}

std::span<const FaultPoint> fault_points() {
    using enum FaultPoint::Kind;
    static constexpr auto kPoints = [] {
        auto points = std::to_array<FaultPoint>({
#define SOFTDPU_TASK(name) {name, kTask},
#define SOFTDPU_CAP(...)
#include "manifests.inc"
            {"link", kLink},
            {"device", kDevice},
#include "fault_calls.inc"  // Made from the public headers.
        });
        std::ranges::sort(points.begin(), std::ranges::find(points, kLink, &FaultPoint::kind), {}, &FaultPoint::name);
        return points;
    }();
    return kPoints;
}

}  // namespace softdpu::diag
