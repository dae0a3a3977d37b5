// SPDX-License-Identifier: Apache-2.0
// The server's command line. Like that of NVIDIA's server, it may begin with DPDK's flags and "--".
#pragma once

#include <string_view>
#include <vector>

#include "runtime/device/device_name.hpp"
#include "services/orchestrator/flow/port_device.hpp"

namespace softdpu::flow_server {

class FlowServerOptions {
public:
    /// Throws Error.
    FlowServerOptions();
    FlowServerOptions(const FlowServerOptions&) = delete;
    FlowServerOptions& operator=(const FlowServerOptions&) = delete;
    ~FlowServerOptions();

    /// Returns false after it has printed the mistake on standard error.
    bool read(int argc, char** argv);
    /// The chosen devices and representors, in the order of their ports.
    std::vector<PortDevice> devices() const;

private:
    void register_flags();
    void allow(std::string_view text);
    void read_dpdk_flags(int argc, char** argv);

    Node* node_ = nullptr;
    std::vector<PortDevice> allowed_;
    std::vector<Device*> blocked_;
};

}  // namespace softdpu::flow_server
