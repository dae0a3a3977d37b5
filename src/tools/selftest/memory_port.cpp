// SPDX-License-Identifier: Apache-2.0
#include "tools/selftest/memory_port.hpp"

#include <cstdlib>

#include "runtime/base/settings.hpp"

namespace softdpu::tool {

doca_flow_port* start_memory_port(Fixture& fixture) {
    ::unsetenv(settings::kPorts.variable);  // The test must not open the user's interfaces and files.
    doca_flow_cfg* flow = nullptr;
    check(doca_flow_cfg_create(&flow));
    fixture.defer(doca_flow_cfg_destroy, flow);
    check(doca_flow_cfg_set_mode_args(flow, "vnf,hws"));
    check(doca_flow_cfg_set_pipe_queues(flow, 1));
    check(doca_flow_cfg_set_nr_counters(flow, 1));
    check(doca_flow_init(flow));
    fixture.defer(doca_flow_destroy);

    doca_flow_port_cfg* cfg = nullptr;
    check(doca_flow_port_cfg_create(&cfg));
    fixture.defer(doca_flow_port_cfg_destroy, cfg);
    check(doca_flow_port_cfg_set_port_id(cfg, 0));
    check(doca_flow_port_cfg_set_dev(cfg, fixture.device));
    doca_flow_port* port = nullptr;
    check(doca_flow_port_start(cfg, &port));
    return port;
}

PortFrames frames_on_wire(doca_flow_port* port, const std::function<void()>& act) {
    const auto keep = [](void* frames, const softdpu_flow_packet* packets, size_t count) {
        for (const softdpu_flow_packet& packet : std::span(packets, count))
            static_cast<PortFrames*>(frames)->emplace_back(packet.data, packet.data + packet.length);
        return count;
    };
    PortFrames sent;
    check(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, keep, &sent));
    act();
    check(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, nullptr, nullptr));
    return sent;
}

}  // namespace softdpu::tool
