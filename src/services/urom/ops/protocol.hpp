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
inline constexpr uint64_t kPluginVersion = 1;

/// A command's first field. The operations are in the order of ../operations.hpp.
enum class Opcode : uint32_t {
    kPut,
    kGet,
    kFence,
    kFetchAdd,
    kSwap,
    kCompareSwap,
    kBarrier,
    kBroadcast,
    kReduce,
    kAllreduce,
    kAllgather,
    kAlltoall,
    kAttach,
    kJoin,
    kLeave,
    kCounters,
};

constexpr bool is_operation(Opcode opcode) { return opcode < Opcode::kAttach; }
constexpr bool is_collective(Opcode opcode) { return opcode >= Opcode::kBarrier && is_operation(opcode); }
constexpr bool is_atomic(Opcode opcode) { return opcode >= Opcode::kFetchAdd && opcode <= Opcode::kCompareSwap; }
constexpr uint32_t bit_of(Opcode opcode) { return 1U << static_cast<uint32_t>(opcode); }

constexpr std::string_view name_of(Opcode opcode) {
    const auto index = static_cast<size_t>(opcode);
    if (!is_operation(opcode)) return "command";
    return is_collective(opcode) ? kCollectiveNames[index - kOperationNames.size()] : kOperationNames[index];
}
static_assert(name_of(Opcode::kCompareSwap) == "compare-swap" && name_of(Opcode::kAlltoall) == "alltoall");

/// A position in one of a rank's buffers.
struct BufferLocation {
    static constexpr uint64_t kNowhere = ~uint64_t{0};
    uint64_t buffer = kNowhere;
    uint64_t offset = 0;

    BufferLocation operator+(uint64_t bytes) const { return {buffer, offset + bytes}; }
};

/// Also serves for kLeave and kCounters. An atomic's word is its `target`.
struct OpCommand {
    Opcode opcode{};
    uint32_t rank = 0;  ///< The other side, or the root.
    uint32_t type = SOFTDPU_UROM_UINT8;
    uint32_t op = SOFTDPU_UROM_SUM;
    BufferLocation source{};
    BufferLocation target{};
    uint64_t count = 0;  ///< In elements of `type`.
    uint64_t operand = 0;
    uint64_t expected = 0;
};

/// Followed by the next buffer's link descriptor. That grants more rights than other ranks have, so it is not shared
/// through the domain.
struct AttachCommand {
    Opcode opcode = Opcode::kAttach;
};

/// Sent once the host's domain is running. The worker ids in that domain are the ranks.
struct JoinCommand {
    Opcode opcode = Opcode::kJoin;
    uint32_t rank = 0;
    uint32_t size = 0;
    uint32_t timeout_ms = 0;
    link::Token group{};  ///< Known only to the ranks, and carried by each message between their workers.
};

/// A domain buffer's mkey.
struct BufferKey {
    uint64_t address = 0;
    uint64_t length = 0;
    uint64_t access = 0;
    SharedMemory::Name shared{};
};

// A reply holds an atomic's old value, a softdpu_urom_counters, an error message, or nothing.

}  // namespace softdpu::urom::ops
