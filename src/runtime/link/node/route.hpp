// SPDX-License-Identifier: Apache-2.0
// How a process on another node finds this one's services. RDMA's descriptors carry a route; PCI ones need none.
#pragma once

#include <vector>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/node/token.hpp"

namespace softdpu::link {

struct Route {
    /// The node's directory, for its own machine.
    std::string directory;
    /// HOST:PORT of the `softdpu node` that serves it, if there is one.
    std::string gateway;
    /// The `process_token` of the process that sealed the envelope.
    Token maker{};

    static Status own(Route& route);
};

/// Bytes that cross between nodes: a payload, its maker and the route to that, and a checksum.
struct Envelope {
    /// What the payload is, so that one kind's descriptor is not taken for another's.
    enum class Kind : uint8_t { kMemory = 1, kSyncEvent, kConnection };

    static bool is_one(Bytes bytes);
    static std::vector<uint8_t> seal(Kind kind, Bytes payload, const Route& route);
    /// Logs what is wrong. The payload points into `bytes`.
    Status open(Kind kind, Bytes bytes, Status refusal = DOCA_ERROR_INVALID_VALUE);

    Bytes payload;
    Route route;
};

}  // namespace softdpu::link
