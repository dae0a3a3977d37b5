// SPDX-License-Identifier: Apache-2.0
// What the self-tests of Flow and of its DPA provider share.
#pragma once

#include <softdpu/flow.h>

#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

using FlowFrame = std::vector<uint8_t>;

/// UDP from 192.0.2.1 to 192.0.2.`host`, without a UDP checksum.
FlowFrame udp_frame(uint8_t host, uint8_t checksum_low);
/// Initialises Flow, and starts a port whose frames stay in memory.
doca_flow_port* start_flow_port(Fixture& fixture);
/// Creates a root pipe that sends hits back out of the port and drops misses. `configure` adds to its configuration.
doca_flow_pipe* create_root(Fixture& fixture, doca_flow_port* port, doca_flow_actions actions,
                            const std::function<void(doca_flow_pipe_cfg*)>& configure);
/// Feeds frames to the port, and returns those that it sends to the wire.
std::vector<FlowFrame> pass_frames(doca_flow_port* port, const std::vector<FlowFrame>& frames);

}  // namespace softdpu::tool
