// SPDX-License-Identifier: Apache-2.0
// The fault points of manifest.def. Both ends pass them, so that a fault can be set for one job or for a whole daemon.
#pragma once

#include <string>

#include "libs/urom/protocol/message.hpp"
#include "runtime/diag/faults.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu::urom {

inline constexpr std::string_view kFabricFault = "urom.fabric";

inline bool fault_strikes(std::string_view point) {
    return diag::options.faults && diag::pass_fault_point(point).error != DOCA_SUCCESS;
}

/// The version that this `end` states in a pairing. Under the fault it differs from the other end's, faulted or not.
inline std::string stated_version(std::string_view end) {
    return kVersion + (fault_strikes("urom.version") ? "+faulty-" + std::string(end) : "");
}

}  // namespace softdpu::urom
