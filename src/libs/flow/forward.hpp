// SPDX-License-Identifier: Apache-2.0
// Translates doca_flow_fwd into a Forward.
#pragma once

#include "libs/flow/rule/action.hpp"

struct doca_flow_target {};

namespace softdpu::flow {

/// Whether a pipe with this `fwd` lets each entry choose its own.
bool is_changeable_forward(const doca_flow_fwd* fwd);
/// Fails unless the pipe `from` may forward there. A null `fwd`, or type NONE, gives the default forward.
Status make_forward(const doca_flow_fwd* fwd, const Pipe& from, Forward& forward);
std::string describe_forward(const Forward& forward);

}  // namespace softdpu::flow
