// SPDX-License-Identifier: Apache-2.0
// Looks up the libucp functions that the layer interposes.
#pragma once

#include "libs/urom/ucx_layer/ucp.hpp"

namespace softdpu::ucx_layer {

/// Null if this process's UCX has no such function.
void* find_real(const char* name) noexcept;
/// Aborts if the function is missing, as the dynamic loader would.
void* require_real(const char* name) noexcept;

}  // namespace softdpu::ucx_layer

/// libucp's own `function`, looked up at the first use.
#define REAL(function)                                                                              \
    ([] {                                                                                           \
        static const auto found =                                                                   \
            reinterpret_cast<decltype(&::function)>(::softdpu::ucx_layer::require_real(#function)); \
        return found;                                                                               \
    }())
