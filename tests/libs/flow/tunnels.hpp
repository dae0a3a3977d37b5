// SPDX-License-Identifier: Apache-2.0
// Each tunnel as an action, and as the bytes that it should give.
#pragma once

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {

struct Tunnel {
    const char* name;
    bool carries_frames;
    void (*describe)(doca_flow_tun& tun, const Datagram& inner);
    Segment (*wrap)(const Datagram& inner);
};

const std::vector<Tunnel>& tunnels();
/// With the builder's default outer headers.
Actions encap(const Tunnel& tunnel, doca_flow_l3_type outer, const Datagram& inner = ip4());
Actions decap(bool carries_frames, uint16_t inner_type = 0x0800);

}  // namespace softdpu::test::flow
