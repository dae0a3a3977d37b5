// SPDX-License-Identifier: Apache-2.0
// Joins a port to what SOFTDPU_PORTS names for it. It uses only softdpu/flow.h and the count of rule changes.
#pragma once

#include <doca_flow.h>

#include <memory>

#include "runtime/base/status.hpp"

namespace softdpu::flow {

/// Destroying it stops its threads and removes its sinks.
class Wire {
public:
    virtual ~Wire() = default;
};

/// `wire` stays null if the setting has nothing for the port. Neither call this nor destroy a wire under the library's
/// lock.
Status open_wire(doca_flow_port* port, uint16_t id, std::unique_ptr<Wire>& wire);

}  // namespace softdpu::flow
