// SPDX-License-Identifier: Apache-2.0
// What the host library and the plugin say to each other. A host attaches its buffers one by one, joins, issues
// operations and leaves. The plugin checks everything, and explains a refusal in words that the host logs.
#pragma once

#include <softdpu/urom_ops.h>

#include "runtime/link/node/token.hpp"
#include "services/urom/operations.hpp"
#include "services/urom/ops/shared_memory.hpp"

namespace softdpu::urom::ops {

inline constexpr std::string_view kPluginName = "softdpu_ops";
/// Of this file and of the messages between workers.
inline constexpr uint64_t kPluginVersion = 1;

/// A command's first field. The operations are in the order of ../operations.hpp.
enum class Kind : uint32_t {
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

constexpr bool is_operation(Kind kind) { return kind < Kind::kAttach; }
constexpr bool is_collective(Kind kind) { return kind >= Kind::kBarrier && is_operation(kind); }
constexpr bool is_atomic(Kind kind) { return kind >= Kind::kFetchAdd && kind <= Kind::kCompareSwap; }
constexpr uint32_t bit_of(Kind kind) { return 1U << static_cast<uint32_t>(kind); }

constexpr std::string_view name_of(Kind kind) {
    const auto index = static_cast<size_t>(kind);
    if (!is_operation(kind)) return "command";
    return is_collective(kind) ? kCollectiveNames[index - kOperationNames.size()] : kOperationNames[index];
}
static_assert(name_of(Kind::kCompareSwap) == "compare-swap" && name_of(Kind::kAlltoall) == "alltoall");

/// A position in one of a rank's buffers.
struct Place {
    static constexpr uint64_t kNowhere = ~uint64_t{0};
    uint64_t buffer = kNowhere;
    uint64_t offset = 0;

    Place operator+(uint64_t bytes) const { return {buffer, offset + bytes}; }
};

/// Also serves for kLeave and kCounters. An atomic's word is its `target`.
struct Operation {
    Kind kind{};
    uint32_t rank = 0;  ///< The other side, or the root.
    uint32_t type = SOFTDPU_UROM_UINT8;
    uint32_t op = SOFTDPU_UROM_SUM;
    Place source{};
    Place target{};
    uint64_t count = 0;  ///< Of `type`.
    uint64_t operand = 0;
    uint64_t expected = 0;
};

/// The next buffer's link descriptor follows. It gives more rights than other ranks have, so it stays out of the
/// domain.
struct Attach {
    Kind kind = Kind::kAttach;
};

/// The host's domain is running, and its members' ids are their ranks.
struct Join {
    Kind kind = Kind::kJoin;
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

// An answer holds an atomic's old value, a softdpu_urom_counters, the words for a failure, or nothing.

}  // namespace softdpu::urom::ops
