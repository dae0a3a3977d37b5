// SPDX-License-Identifier: Apache-2.0
// The text that `softdpu flow trace` shows for each packet.
#pragma once

#include <atomic>
#include <string>

#include "libs/flow/packet/packet.hpp"

namespace softdpu::flow {

/// Receives a text trace of each packet. Any thread may call `record`, inside an RCU read-side section.
class Tracer {
public:
    virtual void record(std::string trace) = 0;

protected:
    ~Tracer() = default;
};

/// Null unless packets are traced. Call `rcu_synchronize` between removing a tracer and destroying it.
extern std::atomic<Tracer*> current_tracer;

/// Formats a packet's length, addresses, ports and tunnel ids.
std::string summary_of(const Packet& packet);
/// A line for each syndrome that the packet has.
std::string syndromes_of(const Packet& packet);

}  // namespace softdpu::flow
