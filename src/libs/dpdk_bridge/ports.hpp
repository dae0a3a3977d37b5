// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow.h>

#include <map>
#include <optional>
#include <set>
#include <span>

#include "libs/dpdk_bridge/datapath.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::dpdk {

/// Which device each DPDK port was probed from. Thread-safe, and never destroyed.
class Ports {
public:
    static Ports& instance();

    /// All the ports or none.
    Status probe(Device& device, std::span<doca_dev_rep* const> representors);
    Status device_of(uint16_t id, doca_dev*& device);
    Status first_id_of(const Device& device, uint16_t& id);
    Status open_representor(uint16_t id, const Device& device, doca_dev_rep*& representor);

private:
    struct Port {
        explicit Port(uint16_t id) : datapath(id) {}

        Device* device = nullptr;
        Representor* representor = nullptr;
        Datapath datapath;
    };

    static Status on_flow_port(doca_flow_port* flow, doca_dev* dev, bool started);
    Status plug(Device& device, Representor* representor) SOFTDPU_REQUIRES(mutex_);
    Status find(uint16_t id, Port*& port) SOFTDPU_REQUIRES(mutex_);

    static inline constinit ProcessMutex mutex_;
    /// Of the first probe.
    std::optional<Origin> origin_ SOFTDPU_GUARDED_BY(mutex_);
    /// A closed port stays until DPDK gives its number to another.
    std::map<uint16_t, Port> ports_ SOFTDPU_GUARDED_BY(mutex_);
    std::set<std::string> plugged_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::dpdk
