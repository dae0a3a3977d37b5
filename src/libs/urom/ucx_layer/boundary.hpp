// SPDX-License-Identifier: Apache-2.0
// The layer's C boundaries: calls from the program, which return UCX's codes in place of DOCA's, and calls to libucp.
#pragma once

#include "libs/urom/ucx_layer/ucp.hpp"
#include "runtime/base/api.hpp"

namespace softdpu::ucx_layer {

/// libucp's own function `name`, or null if this process's UCX has none.
void* find_real(const char* name) noexcept;
/// Aborts if the function is missing, as the dynamic loader would.
void* require_real(const char* name) noexcept;

ucs_status_t ucs_status_of(Status status) noexcept;

/// Logs why the current call fails, and returns `status`.
template <class... Args>
[[gnu::cold]] ucs_status_t ucs_fail(ucs_status_t status, fmt::format_string<Args...> format, Args&&... args) noexcept {
    vlog(DOCA_LOG_LEVEL_ERROR, DOCA_SUCCESS, format, fmt::make_format_args(args...));
    return status;
}

inline ucs_status_ptr_t as_pointer(ucs_status_t status) { return UCS_STATUS_PTR(static_cast<intptr_t>(status)); }

/// Runs `body`, which gives a status or a status pointer, under the name `call`. An exception becomes a status.
template <class Body>
auto ucs_api(const char* call, Body&& body) {
    decltype(body()) result{};
    const Status thrown = api({call, "", 0}, [&] { result = body(); });
    if (thrown == DOCA_SUCCESS) return result;
    if constexpr (std::is_pointer_v<decltype(result)>) {
        return as_pointer(ucs_status_of(thrown));
    } else {
        return ucs_status_of(thrown);
    }
}

}  // namespace softdpu::ucx_layer

/// Returns from the calling function unless `expression` gives UCS_OK.
#define SOFTDPU_UCS_TRY(expression)                                  \
    do {                                                             \
        const ucs_status_t softdpu_ucs_status = (expression);        \
        if (softdpu_ucs_status != UCS_OK) return softdpu_ucs_status; \
    } while (false)

/// libucp's own `function`, looked up at the first use.
#define REAL(function)                                                                              \
    ([] {                                                                                           \
        static const auto found =                                                                   \
            reinterpret_cast<decltype(&::function)>(::softdpu::ucx_layer::require_real(#function)); \
        return found;                                                                               \
    }())
