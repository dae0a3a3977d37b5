// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

namespace softdpu::tool {

/// Compares what `binary` imports with this installation. Returns 0 if it can load and passes our
/// arguments, 1 if that is not sure, 2 if it is unreadable.
int run_compat(const std::string& binary, bool as_json);

}  // namespace softdpu::tool
