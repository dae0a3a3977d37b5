// SPDX-License-Identifier: Apache-2.0
// The commands from the host library to the plugin. A host attaches its buffers one by one, joins, issues operations
// and leaves. The plugin validates every command, and returns an error message that the host logs.
#pragma once

#include <softdpu/urom_ops.h>

#include "runtime/base/error.hpp"
#include "runtime/link/node/token.hpp"
#include "services/urom/operations.hpp"
#include "services/urom/ops/shared_memory.hpp"

namespace softdpu::urom::ops {

inline constexpr std::string_view kPluginName = "softdpu_ops";
/// The version of these commands and of the messages between workers.
inline constexpr uint64_t kPluginVersion = 2;

/// A command's first field. The operations are in the order of ../operations.hpp. A command's arguments follow it.
enum class Opcode : uint32_t {
    kPut,
    kGet,
    kFence,
    kFetchAdd,
    kSwap,
    kCompareSwap,
    kAccumulate,
    kLock,  ///< `operand` is the lock, and `op` a softdpu_urom_lock_action.
    kBarrier,
    kBroadcast,
    kReduce,
    kAllreduce,
    kAllgather,
    kAlltoall,
    kAllgatherv,  ///< Arguments: a softdpu_urom_part for each rank.
    kAlltoallv,   ///< Arguments: the parts to send, and then those to receive.
    kAddBuffer,   ///< Arguments as for kAttach, but with no descriptor if the worker reaches the memory already.
    kRemoveBuffer,
    kAttach,        ///< Arguments: a BufferKey, and a link descriptor, which grants more rights than other ranks have.
    kJoin,          ///< Arguments: a JoinArguments. The reply has the `bit_of` each exposed operation.
    kJoinSubgroup,  ///< `operand` is its id. Arguments: its ranks in the first group, 32 bits each.
    kAttachAll,     ///< Arguments: a link descriptor of the whole address space.
    kMap,           ///< Arguments: the BufferKey of a whole shared allocation.
    kUnmap,         ///< `source` is the allocation's address.
    kLeave,
    kCounters,
    kArguments,
};

/// Whether a daemon can withhold it.
constexpr bool is_operation(Opcode opcode) { return opcode < Opcode::kAddBuffer; }
constexpr bool is_collective(Opcode opcode) { return opcode >= Opcode::kBarrier && opcode <= Opcode::kRemoveBuffer; }
constexpr bool is_atomic(Opcode opcode) { return opcode >= Opcode::kFetchAdd && opcode <= Opcode::kCompareSwap; }
constexpr uint32_t bit_of(Opcode opcode) { return 1U << static_cast<uint32_t>(opcode); }

/// The text ends with a null byte.
constexpr std::string_view name_of(Opcode opcode) {
    const auto index = static_cast<size_t>(opcode);
    if (opcode == Opcode::kAddBuffer) return "addition of a buffer";
    if (opcode == Opcode::kRemoveBuffer) return "removal of a buffer";
    if (!is_operation(opcode)) return "command";
    return is_collective(opcode) ? kCollectiveNames[index - kOperationNames.size()] : kOperationNames[index];
}
static_assert(name_of(Opcode::kLock) == "lock" && name_of(Opcode::kAlltoallv) == "alltoallv");

/// The size of a softdpu_urom_type, or 0 if it is none.
constexpr size_t element_size(uint32_t type) {
    constexpr std::array<size_t, 10> kSizes{1, 1, 2, 2, 4, 4, 8, 8, sizeof(float), sizeof(double)};
    return type < kSizes.size() ? kSizes[type] : 0;
}

/// The index of the first buffer that is added to a group after its creation.
inline constexpr uint32_t kFirstAddedBuffer = SOFTDPU_UROM_MAX_BUFFERS;
inline constexpr size_t kMaxArgumentsSize = 2 * sizeof(softdpu_urom_part) * SOFTDPU_UROM_MAX_RANKS;

/// Every command but kArguments.
struct OpCommand {
    Opcode opcode{};
    uint32_t group = 0;  ///< The host's number for a subgroup, or 0 for the first group.
    uint32_t rank = 0;   ///< The other side, or the root.
    uint16_t type = SOFTDPU_UROM_UINT8;
    uint16_t op = SOFTDPU_UROM_SUM;
    uint64_t source = 0;             ///< The address of the local memory to read.
    uint64_t target = 0;             ///< The address of the local memory to write.
    uint32_t buffer = 0;             ///< With `offset`, the remote side of a one-sided operation.
    uint32_t earlier_arguments = 0;  ///< How many bytes of the arguments came in kArguments commands.
    uint64_t offset = 0;
    uint64_t count = 0;  ///< A collective's elements, a one-sided operation's bytes, or an atomic's width.
    /// For a put, a get or an accumulate, these two are the length and the stride of the blocks; 0 means one block.
    uint64_t operand = 0;
    uint64_t expected = 0;
};
static_assert(sizeof(OpCommand) == 72, "the manual's least --max-msg-size follows from this");

/// Followed by a piece of the next command's arguments, if those do not fit in its own message.
struct ArgumentsCommand {
    Opcode opcode = Opcode::kArguments;
    uint32_t offset = 0;
};

/// Sent once the host's domain is running. The worker ids in that domain are the ranks.
struct JoinArguments {
    uint32_t rank = 0;
    uint32_t size = 0;
    uint32_t timeout_ms = 0;
    link::Token group{};  ///< Known only to the ranks, and carried by each message between their workers.
};

/// What the other ranks know of a buffer. For the first buffers it is the domain's mkey.
struct BufferKey {
    uint64_t address = 0;
    uint64_t length = 0;
    uint64_t access = 0;
    SharedMemory::Name shared{};
    uint64_t shared_offset = 0;  ///< Where the buffer starts in that memory.
};

// A reply holds an atomic's old value, a softdpu_urom_counters, an error message, or nothing.

}  // namespace softdpu::urom::ops
