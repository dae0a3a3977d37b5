// SPDX-License-Identifier: Apache-2.0
// The commands that are about a node. Each returns its exit status.
#pragma once

#include <string>

namespace softdpu::tool {

/// `softdpu node --listen ADDR:PORT`. Serves until a signal ends the process.
int run_node(const std::string& address);

/// `softdpu status [--json]`.
int print_status(bool as_json);

}  // namespace softdpu::tool
