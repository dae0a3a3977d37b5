// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/core.h>

#include <stdexcept>

#include "runtime/base/status.hpp"

namespace softdpu::urom::ops {

/// Thrown while a command is checked, it refuses that command. Thrown later, it ends the group. Either way the host
/// gets the status and the words.
class Failure : public std::runtime_error {
public:
    template <class... Args>
    Failure(Status status, fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), status_(status) {}

    Status status() const { return status_; }

private:
    Status status_;
};

}  // namespace softdpu::urom::ops
