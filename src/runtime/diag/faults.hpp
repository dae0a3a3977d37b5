// SPDX-License-Identifier: Apache-2.0
// SOFTDPU_FAULT: the list, and which passes of a point it strikes.
#pragma once

#include <chrono>
#include <string_view>

#include "runtime/base/status.hpp"

namespace softdpu::diag {

/// Takes the list in place of the last, and says whether it has any fault.
Status set_faults(std::string_view list, bool& any);

struct Strike {
    /// For `drop` and `lost`, any error.
    Status error = DOCA_SUCCESS;
    std::chrono::nanoseconds delay{0};
};

/// Counts a pass of the point, and logs what strikes it.
Strike pass(std::string_view point);

/// `pass` for a C function. It sleeps for any delay.
Status fault_of_call(const char* call);

/// At exit: a test of an error path that was never taken must not pass in silence.
void report_idle_faults();

/// Once the point "device" has been struck, until the list changes.
bool device_lost();

}  // namespace softdpu::diag
