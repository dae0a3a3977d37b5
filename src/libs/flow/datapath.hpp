// SPDX-License-Identifier: Apache-2.0
// The datapath, which runs bursts of packets through the pipes.
#pragma once

#include <span>

#include "libs/flow/port.hpp"

namespace softdpu::flow {

inline constexpr uint32_t kMaxHops = 64;
/// The deepest nesting of flooding pipes.
inline constexpr size_t kMaxFloods = 3;
/// The most clones of one packet, over all flooding pipes.
inline constexpr uint32_t kMaxClones = 4096;

/// Receives a text trace of each packet. Any thread may call `record`, inside an RCU read-side section.
class Tracer {
public:
    virtual void record(std::string trace) = 0;

protected:
    ~Tracer() = default;
};

/// Null unless packets are traced. Call `rcu_synchronize` between removing a tracer and destroying it.
extern std::atomic<Tracer*> current_tracer;

/// Sends packets into the port's ingress domain, or with `from_program` into its egress domain.
Status run_packets(Port& port, bool from_program, std::span<const softdpu_flow_packet> packets);

}  // namespace softdpu::flow
