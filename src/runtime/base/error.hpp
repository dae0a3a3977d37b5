// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>

#include "runtime/base/status.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {

/// The one exception type, for set-up and for programs; hot paths return a Status. Whoever catches it reports it. At
/// the C boundary, `api` logs the message and returns the status.
class Error : public std::runtime_error {
public:
    template <class... Args>
    Error(Status status, fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), status_(status) {}

    Status status() const { return status_; }

private:
    Status status_;
};

/// An Error with OPERATING_SYSTEM, for the call `what` that failed with the error number `error`.
inline Error system_failure(std::string_view what, int error = errno) {
    return {DOCA_ERROR_OPERATING_SYSTEM, "{}: {}", what, errno_text(error)};
}

}  // namespace softdpu
