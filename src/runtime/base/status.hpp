// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_error.h>

#include <tuple>

namespace softdpu {

/// The result of anything that can fail. Whoever first identifies a failure logs it, with `fail` from base/log.hpp.
/// It is [[nodiscard]]: assign it to `std::ignore` where nothing can be done about a failure.
using Status = doca_error_t;

const char* status_name(Status status) noexcept;
const char* status_description(Status status) noexcept;

}  // namespace softdpu

/// Returns from the calling function unless `expression` gives DOCA_SUCCESS.
#define SOFTDPU_TRY(expression)                                    \
    do {                                                           \
        const ::softdpu::Status softdpu_try_status = (expression); \
        if (softdpu_try_status != DOCA_SUCCESS) [[unlikely]]       \
            return softdpu_try_status;                             \
    } while (false)
