// SPDX-License-Identifier: Apache-2.0
// What workers say to each other. Each message is a header and at most a segment of data, and they arrive in order.
#pragma once

#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

enum class Topic : uint32_t {
    kStep,     ///< A collective's data.
    kCredit,   ///< Some steps were consumed.
    kRequest,  ///< A piece of a one-sided operation; a put's has data.
    kReply,    ///< Its result; a get's has data.
    kPing,
    kPong,
    kGoodbye,  ///< The sender leaves the group, and wants to know that all it sent has arrived.
    kHeard,    ///< The answer to that.
    kAbsent,   ///< The answer to anything else for a rank that has left.
    kAbort,    ///< The group has failed. The data says why.
    kReturn,   ///< Of a loan. It belongs to no group.
};

/// How far a rank has come with the group's collectives.
struct Position {
    uint64_t stage = 0;      ///< Odd during a collective, and even between two.
    uint64_t signature = 0;  ///< A hash of the latest one's arguments.

    uint64_t number() const { return (stage + 1) / 2; }
    bool operator==(const Position&) const = default;
};

struct Header {
    Topic topic{};
    uint32_t status = DOCA_SUCCESS;
    uint32_t from = 0;
    uint32_t to = 0;
    link::Token group{};
    Position position{};

    // Set by the fabric.
    uint64_t worker = 0;      ///< The sender's.
    uint32_t can_borrow = 0;  ///< The sender has mapped the receiver's arena.
    uint32_t loan_slot = 0;   ///< In the sender's arena.
    uint64_t loan_size = 0;   ///< If not 0, the data is there and does not follow.

    // Of a request. A reply has the same lane, and an atomic's old value as its operand.
    Kind kind{};
    uint32_t lane = 0;
    Place place{};
    uint64_t length = 0;
    uint64_t operand = 0;
    uint64_t expected = 0;
};

}  // namespace softdpu::urom::ops
