// SPDX-License-Identifier: Apache-2.0
// From doca_flow_fwd to a fate.
#pragma once

#include "libs/flow/rule/program.hpp"

struct doca_flow_target {};

namespace softdpu::flow {

/// Whether a pipe with this forward leaves the choice to its entries.
bool is_open_forward(const doca_flow_fwd* forward);
/// Checks that `from` may send there. Null or NONE gives the default.
Status make_fate(const doca_flow_fwd* forward, const Pipe& from, Fate& fate);
std::string describe_fate(const Fate& fate);

}  // namespace softdpu::flow
