// SPDX-License-Identifier: Apache-2.0
// The devices of a run, and their Flow ports.
#pragma once

#include <doca_flow.h>
#include <softdpu/dpa.h>

#include <optional>
#include <string>

#include "runtime/base/cleanup_stack.hpp"
#include "tools/flow_dpa_perf/check.hpp"

namespace softdpu::dpa_perf {

struct OpenDevice {
    doca_dev* dev = nullptr;
    std::string address;
    std::string ibdev_name;
};

/// Open devices that can run the tool, and a DPA process on the active one.
class Devices {
public:
    /// A name is a PCI address, an ibdev name or aux/N. The active device defaults to the first. Throws kBadInput.
    Devices(const std::optional<std::string>& active_name, const std::optional<std::string>& passive_name);

    OpenDevice active;
    std::optional<OpenDevice> passive;
    std::string profile;
    flexio_process* process = nullptr;

private:
    OpenDevice open(const char* flag, const std::optional<std::string>& name);

    CleanupStack cleanups_;
};

/// Initialises Flow, and starts port 0 on the active device and port 1 on the passive one.
class FlowPorts {
public:
    explicit FlowPorts(const Devices& devices);

    flexio_process* process;
    bool has_passive;
    doca_flow_port* active = nullptr;
    /// Where the tables send packets: the passive port, or without one the active port, which then drops them.
    doca_flow_port* out = nullptr;

    uint16_t out_id() const { return has_passive ? 1 : 0; }

private:
    CleanupStack cleanups_;
};

}  // namespace softdpu::dpa_perf
