// SPDX-License-Identifier: Apache-2.0
// The wire format of an RDMA connection. One-sided operations bypass it, and use the link's exports.
#pragma once

#include <cstdint>

#include "runtime/link/node/token.hpp"

namespace softdpu::rdma {

struct RdmaFrame {
    enum Kind : uint32_t {
        kHello,     ///< Opens a connection made from exported descriptors.
        kRequest,   ///< Opens a connection through the connection manager.
        kAccept,    ///< The reply to either. To reject, the peer closes the channel.
        kData,      ///< The bytes from `offset` on of message `sequence`. Another kData may follow its last byte.
        kAck,       ///< The messages before `sequence` have arrived.
        kRnrNak,    ///< kAck, and message `sequence` found no receive. It and later ones are discarded.
        kReady,     ///< A receive is now posted: resend the discarded messages.
        kTooLong,   ///< kAck, and message `sequence` exceeds its receive's `length`. The channel closes.
        kReserve,   ///< Reserve a receive for message `sequence`, or else reply kRnrNak.
        kReserved,  ///< kAck, and message `sequence` has its receive.
    };

    uint32_t kind = kAck;
    uint32_t sequence = 0;
    /// The sender's permissions in kHello, kRequest and kAccept, and the immediate data in kData.
    uint32_t value = 0;
    uint16_t opcode = 0;
    /// In kData: the sender retries without limit, and so needs no kRnrNak.
    uint16_t may_wait = 0;
    uint64_t length = 0;
    uint64_t offset = 0;
};

/// The body of kHello, kRequest and kAccept.
struct HandshakeInfo {
    link::Token to;
    link::Token from;
    link::Token process;  ///< Identifies the sender as the owner of its memory exports.
};

/// The payload of the descriptor that doca_rdma_export returns.
struct QpAddress {
    link::Token hca;
    link::Token connection;
};

inline constexpr size_t kMaxFragment = 65536;

}  // namespace softdpu::rdma
