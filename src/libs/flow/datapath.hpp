// SPDX-License-Identifier: Apache-2.0
// Takes packets through the pipes, in bursts.
#pragma once

#include <span>

#include "libs/flow/port.hpp"

namespace softdpu::flow {

inline constexpr uint32_t kMaxHops = 64;
/// How many flooding pipes a packet's copies may pass, one after another.
inline constexpr size_t kMaxFloods = 3;
/// Of one packet, by all of those together.
inline constexpr uint32_t kMaxCopies = 4096;

/// Hears each packet's way, as lines of text. Any thread may call it, while it holds a Reading.
class Tracer {
public:
    virtual void record(std::string story) = 0;

protected:
    ~Tracer() = default;
};

/// Or null. After taking one away, call `await_readers`.
extern std::atomic<Tracer*> current_tracer;

Status run_packets(Port& port, bool from_program, std::span<const softdpu_flow_packet> packets);

}  // namespace softdpu::flow
