// SPDX-License-Identifier: Apache-2.0
// Lowers doca_flow_fwd.
#pragma once

#include <doca_flow.h>

#include "libs/flow/engine/pipe.hpp"

struct doca_flow_target {};

namespace softdpu::flow {

/// Whether a pipe with this `fwd` lets each entry choose its own.
bool is_changeable_forward(const doca_flow_fwd* fwd);
/// Fails unless the pipe `from` may forward there. A null `fwd`, or type NONE, gives the default forward. `made` keeps
/// a target that is new; any other lives as long as the rule lock is held.
Status lower_forward(const doca_flow_fwd* fwd, const Pipe& from, Forward& forward, Ref<RssResource>& made);

}  // namespace softdpu::flow
