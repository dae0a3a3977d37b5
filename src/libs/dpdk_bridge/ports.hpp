// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow.h>

#include <map>
#include <optional>
#include <set>
#include <span>

#include "libs/dpdk_bridge/port_bridge.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::dpdk {

/// Maps each DPDK port to the DOCA device that it was probed from. Thread-safe, and never destroyed.
class DpdkPorts {
public:
    static DpdkPorts& instance();

    /// Creates a DPDK port for the device and for each representor. On failure, none of them remains.
    Status probe(Device& device, std::span<doca_dev_rep* const> representors);
    Status device_of(uint16_t id, doca_dev*& device);
    Status first_id_of(const Device& device, uint16_t& id);
    Status open_representor(uint16_t id, const Device& device, doca_dev_rep*& representor);

private:
    struct ProbedPort {
        explicit ProbedPort(uint16_t id) : bridge(id) {}

        Device* device = nullptr;
        Representor* representor = nullptr;
        PortBridge bridge;
    };

    static Status on_flow_port(doca_flow_port* flow, doca_dev* dev, bool started);
    Status plug(Device& device, Representor* representor) SOFTDPU_REQUIRES(mutex_);
    Status find(uint16_t id, ProbedPort*& port) SOFTDPU_REQUIRES(mutex_);

    static inline constinit ProcessMutex mutex_;
    /// The process that made the first probe.
    std::optional<OwnerProcess> origin_ SOFTDPU_GUARDED_BY(mutex_);
    /// A closed port stays here until DPDK reuses its id.
    std::map<uint16_t, ProbedPort> ports_ SOFTDPU_GUARDED_BY(mutex_);
    std::set<std::string> plugged_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::dpdk
