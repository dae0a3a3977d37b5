// SPDX-License-Identifier: Apache-2.0
// The active messages between workers. Each has a header and at most one segment of data. They arrive in order.
#pragma once

#include "services/urom/ops/plugin/blocks.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

enum class AmType : uint32_t {
    kCollectiveData,  ///< A collective's data.
    kCredit,          ///< Flow control: the receiver has consumed half a window.
    kRequest,         ///< A fragment of a one-sided operation, with data for a put or an accumulate.
    kReply,           ///< The result of a kRequest, with the data that it fetched.
    kLockRequest,     ///< `operand` is the lock, and `op` a softdpu_urom_lock_action.
    kLockReply,
    kPing,
    kPong,
    kLeave,       ///< The sender leaves the group, and asks whether all its messages have arrived.
    kLeaveAck,    ///< The reply to kLeave.
    kNoSuchRank,  ///< The reply to any other message for a rank that has left.
    kAbort,       ///< The group has failed. The data says why.
    kLoanReturn,  ///< Returns a lent slot. It belongs to no group.
};

inline bool is_collective(AmType type) { return type == AmType::kCollectiveData || type == AmType::kCredit; }
inline bool is_rma(AmType type) { return type == AmType::kRequest || type == AmType::kReply; }
inline bool is_lock(AmType type) { return type == AmType::kLockRequest || type == AmType::kLockReply; }
inline bool is_data(AmType type) { return type < AmType::kPing; }

/// A rank's position in the group's sequence of collectives.
struct CollectiveSeq {
    uint64_t stage = 0;      ///< Odd during a collective, and even between two.
    uint64_t signature = 0;  ///< A hash of the latest one's arguments.

    uint64_t number() const { return (stage + 1) / 2; }
    bool operator==(const CollectiveSeq&) const = default;
};

struct AmHeader {
    AmType type{};
    uint32_t status = DOCA_SUCCESS;
    uint32_t from = 0;
    uint32_t to = 0;
    link::Token group{};
    uint64_t subgroup = 0;  ///< Its id, or 0 for the first group.
    // The two ranks as the first group numbers them.
    uint32_t from_member = 0;
    uint32_t to_member = 0;
    CollectiveSeq sequence{};

    // AmTransport sets these.
    uint64_t worker = 0;      ///< The sender's id.
    uint32_t can_borrow = 0;  ///< The sender has mapped the receiver's arena.
    uint32_t loan_slot = 0;   ///< In the sender's arena.
    uint64_t loan_size = 0;   ///< If not 0, the data is in `loan_slot`, and not in the message.

    // The fields of a kRequest. A kReply has the same lane, and an atomic's old value as its operand.
    Opcode opcode{};
    uint32_t lane = 0;
    uint16_t element_type = 0;
    uint16_t op = 0;
    uint32_t fetches = 0;  ///< Whether the reply is to bring the former data.
    RemoteBlocks blocks{};
    uint64_t position = 0;  ///< Of the fragment in the blocks.
    uint64_t length = 0;    ///< Of the fragment. A collective has its `whole` here.
    uint64_t operand = 0;
    uint64_t expected = 0;
};

}  // namespace softdpu::urom::ops
