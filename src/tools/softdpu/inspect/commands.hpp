// SPDX-License-Identifier: Apache-2.0
// `softdpu node`, `status` and `flow`. Each returns its exit status. A `pid` of 0 means the node's only Flow program.
#pragma once

#include <cstdint>
#include <string>

namespace softdpu::tool {

/// Listens on ADDR:PORT until a signal ends the process.
int run_node(const std::string& address);
int print_status(bool as_json);
/// `format` is "dot", "mermaid" or "json".
int print_flow_graph(int pid, const std::string& format);
/// Prints until the program ends, or until `count` packets are shown if that is not 0.
int print_flow_trace(int pid, uint64_t count);

}  // namespace softdpu::tool
