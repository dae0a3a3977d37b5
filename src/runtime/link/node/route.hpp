// SPDX-License-Identifier: Apache-2.0
// How a process on another node finds this one's services.
#pragma once

#include <vector>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/node/token.hpp"

namespace softdpu::link {

struct NodeRoute {
    /// The node's directory, which processes on the same machine can use.
    std::string directory;
    /// HOST:PORT of the `softdpu node` that serves it, if there is one.
    std::string gateway;
    /// The `process_token` of the process that made the descriptor.
    Token maker{};

    static Status own(NodeRoute& route);
};

/// A descriptor that programs carry between nodes: a payload, the route to its maker, and a checksum.
struct NetDescriptor {
    /// What the payload is, so that one kind's descriptor is not taken for another's. Each user defines its own.
    struct Kind {
        uint8_t id;        ///< Unique among all kinds, and part of the protocol. 1 to 4 are taken.
        const char* name;  ///< For messages, with its article.
    };

    static bool has_magic(Bytes bytes);
    static std::vector<uint8_t> encode(Kind kind, Bytes payload, const NodeRoute& route);
    /// Logs what is wrong with bad bytes, and returns `if_invalid`. The payload points into `bytes`.
    Status decode(Kind kind, Bytes bytes, Status if_invalid = DOCA_ERROR_INVALID_VALUE);

    Bytes payload;
    NodeRoute route;
};

}  // namespace softdpu::link
