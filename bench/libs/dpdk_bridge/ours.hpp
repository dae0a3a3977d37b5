// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow.h>

#include "libs/dpdk_bridge/traffic.hpp"

namespace softdpu::bench {

/// Frames arrive on port 0, where a pipe counts and rewrites them and sends them to a DPDK queue. This thread takes
/// them from there to the DPDK queue of port 1, whose wire checks them.
class DpdkForwarder {
public:
    explicit DpdkForwarder(uint32_t flows);
    DpdkForwarder(const DpdkForwarder&) = delete;
    DpdkForwarder& operator=(const DpdkForwarder&) = delete;
    ~DpdkForwarder();

    /// Returns the thread's seconds. Throws unless each frame came out rewritten.
    double forward(uint64_t bursts);

private:
    void add_rules(uint32_t flows);

    FrameSource source_;
    doca_dev* devices_[2]{};
    doca_flow_port* ports_[2]{};
    uint64_t translated_ = 0;
};

}  // namespace softdpu::bench
