// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace softdpu::diag {

/// When the oldest ancestor began that was started with `assignment` (NAME=VALUE), as were all between it and this
/// process. Nothing if the parent was not.
std::optional<std::chrono::system_clock::time_point> start_of_ancestor_with(const std::string& assignment);

}  // namespace softdpu::diag
