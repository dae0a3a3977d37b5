// SPDX-License-Identifier: Apache-2.0
// What the two ends of an RDMA connection say to each other. One-sided tasks go past this, to the link's exports.
#pragma once

#include <cstdint>

#include "runtime/link/node/token.hpp"

namespace softdpu::rdma {

struct Frame {
    enum Kind : uint32_t {
        kHello,     ///< First, from an end that was given the other's descriptor.
        kRequest,   ///< First, from a client of the connection manager.
        kWelcome,   ///< The answer to either. A refusal closes the channel.
        kData,      ///< The bytes from `offset` on of message `sequence`.
        kAck,       ///< The messages before `sequence` have arrived.
        kNotReady,  ///< As kAck; that one found no receive, and it and all after it are being discarded.
        kReady,     ///< Send those again.
        kTooLong,   ///< As kAck; that one did not fit its receive, which has `length` bytes. The channel closes.
        kClaim,     ///< Keep a receive for message `sequence`, or else answer kNotReady.
        kClaimed,   ///< As kAck; that one has its receive.
    };

    uint32_t kind = kAck;
    uint32_t sequence = 0;
    /// The sender's permissions in the first three kinds, and the immediate data in kData.
    uint32_t value = 0;
    uint32_t opcode = 0;
    uint64_t length = 0;
    uint64_t offset = 0;
};

/// Follows each of the first three kinds.
struct Greeting {
    link::Token to;
    link::Token from;
    link::Token process;  ///< As in the envelopes of its exports.
};

/// The payload of what doca_rdma_export gives.
struct Card {
    link::Token adapter;
    link::Token connection;
};

inline constexpr size_t kMaxPiece = 65536;

}  // namespace softdpu::rdma
