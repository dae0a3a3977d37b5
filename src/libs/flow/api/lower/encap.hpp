// SPDX-License-Identifier: Apache-2.0
// Builds the headers that DOCA's encap and decap structs describe. A field that is all ones in `pipe` takes its value
// from `entry`, unless that is null.
#pragma once

#include <doca_flow.h>

#include "libs/flow/packet/edit.hpp"
#include "runtime/base/status.hpp"

namespace softdpu::flow {

/// Sets `changeable` to the name of the first field that the pipe leaves to its entries, if there is one.
Status build_encap_header(const doca_flow_resource_encap_cfg& pipe, const doca_flow_resource_encap_cfg* entry,
                          EncapHeader& outer, const char*& changeable);
Status build_encap_header(const doca_flow_resource_decap_cfg& pipe, const doca_flow_resource_decap_cfg* entry,
                          EncapHeader& outer, const char*& changeable);

/// Reports a tunnel that no router would forward. Returns whether it is one.
bool check_ttl(const EncapHeader& outer);

}  // namespace softdpu::flow
