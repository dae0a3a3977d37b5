// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/core.h>

#include <stdexcept>

#include "runtime/base/status.hpp"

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

}  // namespace softdpu
