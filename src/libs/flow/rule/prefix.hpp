// SPDX-License-Identifier: Apache-2.0
// From DOCA's encap and decap structs to the bytes that go in front of a packet. Where `pipe` has all ones and there is
// an `entry`, that gives the value.
#pragma once

#include <string>

#include "libs/flow/packet/edit.hpp"
#include "runtime/base/status.hpp"

namespace softdpu::flow {

/// `open` names a field that the pipe leaves to its entries, or is left empty.
Status build_prefix(const doca_flow_resource_encap_cfg& pipe, const doca_flow_resource_encap_cfg* entry, Prefix& prefix,
                    std::string& open);
Status build_prefix(const doca_flow_resource_decap_cfg& pipe, const doca_flow_resource_decap_cfg* entry, Prefix& prefix,
                    std::string& open);

}  // namespace softdpu::flow
