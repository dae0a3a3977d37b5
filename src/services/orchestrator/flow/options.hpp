// SPDX-License-Identifier: Apache-2.0
// The server's command line. Like that of NVIDIA's server, it may begin with DPDK's flags and "--".
#pragma once

#include <doca_dev.h>

#include <string_view>
#include <vector>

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
    /// The chosen devices, in the order of their ports.
    std::vector<doca_devinfo*> devices() const;

private:
    void register_flags();
    doca_devinfo* find_device(std::string_view text) const;
    void read_dpdk_flags(int argc, char** argv);

    doca_devinfo** all_ = nullptr;
    uint32_t count_ = 0;
    std::vector<doca_devinfo*> allowed_;
    std::vector<doca_devinfo*> blocked_;
};

}  // namespace softdpu::flow_server
