// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

namespace softdpu::flow {

/// The pipes and where they send, as JSON: "nodes" with an "id" and "lines", and "edges" with "from", "to", "label" and
/// "packets". Needs the library's lock.
std::string describe_graph();

}  // namespace softdpu::flow
