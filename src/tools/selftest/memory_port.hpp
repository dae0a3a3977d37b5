// SPDX-License-Identifier: Apache-2.0
// A Flow port whose frames stay in memory.
#pragma once

#include <softdpu/flow.h>

#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

using PortFrames = std::vector<std::vector<uint8_t>>;

/// Initialises Flow with one counter, and starts port 0 on the fixture's device.
doca_flow_port* start_memory_port(Fixture& fixture);
/// The frames that the port sends to the wire while `act` runs.
PortFrames frames_on_wire(doca_flow_port* port, const std::function<void()>& act);

}  // namespace softdpu::tool
