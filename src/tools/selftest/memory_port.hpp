// SPDX-License-Identifier: Apache-2.0
// A Flow port whose frames stay in memory.
#pragma once

#include <softdpu/flow.h>

#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

using PortFrames = std::vector<std::vector<uint8_t>>;

/// Initialises Flow with one queue and one counter.
void start_memory_flow(Fixture& fixture, const char* mode);
/// Without a representor, the port is that of the fixture's device.
doca_flow_port* start_flow_port(Fixture& fixture, uint16_t id, doca_dev_rep* representor = nullptr);
/// Does both, for port 0 in VNF mode.
doca_flow_port* start_memory_port(Fixture& fixture);
doca_flow_pipe_cfg* create_pipe_cfg(Fixture& fixture, doca_flow_port* port);
/// The frames that the port sends to the wire while `act` runs.
PortFrames frames_on_wire(doca_flow_port* port, const std::function<void()>& act);
/// Feeds frames to one port, and returns those that the other sends to its wire.
PortFrames pass_frames(doca_flow_port* from, const PortFrames& frames, doca_flow_port* to);

}  // namespace softdpu::tool
