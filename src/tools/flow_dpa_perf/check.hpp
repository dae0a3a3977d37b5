// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include "runtime/base/error.hpp"

namespace softdpu::dpa_perf {

/// The status of an Error for bad input, with which the tool exits with 2. Any other gives 1.
inline constexpr Status kBadInput = DOCA_ERROR_INVALID_VALUE;

/// Throws if a DOCA call failed. The library has already logged the call and the cause.
inline void check(doca_error_t status) {
    if (status != DOCA_SUCCESS) throw Error(DOCA_ERROR_DRIVER, "a call failed with {}", doca_error_get_name(status));
}

}  // namespace softdpu::dpa_perf
