// SPDX-License-Identifier: Apache-2.0
// The protocol of one-sided access: a descriptor, which the program carries, then requests and replies on a channel.
#pragma once

#include "runtime/link/channel/frame.hpp"
#include "runtime/link/memory/memory.hpp"
#include "runtime/link/node/token.hpp"

namespace softdpu::link {

struct ExportDescriptor {
    std::array<char, 4> magic{'S', 'D', 'P', 'M'};
    uint32_t version = kProtocolVersion;
    Token exporter{};
    Token key{};
    /// Tells a damaged descriptor from a stale one. The key's size is what stops a forged one.
    uint64_t checksum = 0;

    static ExportDescriptor make(const Token& exporter, const Token& key);
    static Status parse(Bytes bytes, ExportDescriptor& descriptor);
    std::string service() const { return "memory/" + hex(exporter); }
};

inline constexpr size_t kChunk = 65536;

/// A write comes in chunks, each with the range that is left. Its `operand` is 1 if another write belongs to the same
/// batch, and that may follow in the same message. A batch ends at its first failure, and is answered after its last
/// chunk, with the number of bytes written. A read may be followed by further ReadExtents, and is answered in chunks of
/// all their bytes. kDelegate makes an export of the same range, with the rights `operand`, the label `expected` and
/// the key that follows the request. That lasts until kRevoke, or until the channel or the first export ends.
struct MemoryRequest {
    enum Operation : uint32_t { kAttach, kReadRange, kWriteRange, kAtomicWord, kWatchWord, kDelegate, kRevoke };
    uint32_t operation;
    uint32_t atomic;
    Token key;
    uint64_t offset;
    uint64_t length;
    uint64_t operand;
    uint64_t expected;
};

struct ReadExtent {
    uint64_t offset;
    uint64_t length;
};

struct MemoryReply {
    uint64_t status;
    uint64_t value;
};

/// Follows the reply to kAttach.
struct ExportInfo {
    uint64_t address;
    uint64_t length;
    uint32_t rights;
    uint32_t label;
    // For direct access. The ids are in the exporter's namespace.
    uint64_t key_address = 0;
    uint64_t export_number = 0;
    pid_t process = 0;
    pid_t thread = 0;
    /// The exporter's descriptor of its Lifeline, if the range is worth mapping.
    int64_t lifeline = -1;
};

/// Takes a request and its body off the front of a message. Returns false if the message is malformed.
bool take_request(Bytes& message, MemoryRequest& request, Bytes& body);

/// Checks a request's range, alignment and rights. Both sides call it. Does not log.
Status check_access(const MemoryRequest& request, const ExportInfo& range);

}  // namespace softdpu::link
