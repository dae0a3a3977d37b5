// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

namespace softdpu::flow {

/// Returns the graph of pipes as JSON: "nodes" with an "id" and "lines", and "edges" with "from", "to", "label" and
/// "packets". The caller holds the library's lock.
std::string describe_graph();

}  // namespace softdpu::flow
