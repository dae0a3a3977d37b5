// SPDX-License-Identifier: Apache-2.0
// Fault injection: parses SOFTDPU_FAULT, and decides on which passes of a fault point each fault fires.
#pragma once

#include <chrono>
#include <string_view>

#include "runtime/base/status.hpp"

namespace softdpu::diag {

/// Replaces the current faults with `list`. Sets `any` if the list has one.
Status set_faults(std::string_view list, bool& any);

/// What the faults that fire on one pass do to the operation.
struct FaultEffect {
    /// `drop`, `lost` and `mismatch` set some error too.
    Status error = DOCA_SUCCESS;
    std::chrono::nanoseconds delay{0};
};

/// Counts a pass of the point, and logs each fault that fires.
FaultEffect pass_fault_point(std::string_view point);

/// The same for a C function. Sleeps for any delay, and returns any injected error.
Status fault_of_call(const char* call);

/// Names the faults that never fired, so that a test of an error path cannot pass without having taken it.
void report_unfired_faults();

/// True from when a fault fires at the point "device" until the list is replaced.
bool device_lost();

}  // namespace softdpu::diag
