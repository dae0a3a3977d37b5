// SPDX-License-Identifier: Apache-2.0
#include "tools/selftest/memory_port.hpp"

#include <cstdlib>

#include "runtime/base/settings.hpp"

namespace softdpu::tool {

void start_memory_flow(Fixture& fixture, const char* mode) {
    ::unsetenv(settings::kPorts.variable);  // The test must not open the user's interfaces and files.
    doca_flow_cfg* flow = nullptr;
    check(doca_flow_cfg_create(&flow));
    fixture.defer(doca_flow_cfg_destroy, flow);
    check(doca_flow_cfg_set_mode_args(flow, mode));
    check(doca_flow_cfg_set_pipe_queues(flow, 1));
    check(doca_flow_cfg_set_nr_counters(flow, 1));
    check(doca_flow_init(flow));
    fixture.defer(doca_flow_destroy);
}

doca_flow_port* start_flow_port(Fixture& fixture, uint16_t id, doca_dev_rep* representor) {
    doca_flow_port_cfg* cfg = nullptr;
    check(doca_flow_port_cfg_create(&cfg));
    fixture.defer(doca_flow_port_cfg_destroy, cfg);
    check(doca_flow_port_cfg_set_port_id(cfg, id));
    check(representor != nullptr ? doca_flow_port_cfg_set_dev_rep(cfg, representor)
                                 : doca_flow_port_cfg_set_dev(cfg, fixture.device));
    doca_flow_port* port = nullptr;
    check(doca_flow_port_start(cfg, &port));
    return port;
}

doca_flow_port* start_memory_port(Fixture& fixture) {
    start_memory_flow(fixture, "vnf,hws");
    return start_flow_port(fixture, 0);
}

doca_flow_pipe_cfg* create_pipe_cfg(Fixture& fixture, doca_flow_port* port) {
    doca_flow_pipe_cfg* cfg = nullptr;
    check(doca_flow_pipe_cfg_create(&cfg, port));
    fixture.defer(doca_flow_pipe_cfg_destroy, cfg);
    check(doca_flow_pipe_cfg_set_name(cfg, "selftest"));
    return cfg;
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

PortFrames pass_frames(doca_flow_port* from, const PortFrames& frames, doca_flow_port* to) {
    return frames_on_wire(to, [&] {
        for (const std::vector<uint8_t>& frame : frames) {
            const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
            check(softdpu_flow_port_receive(from, &packet, 1));
        }
    });
}

}  // namespace softdpu::tool
