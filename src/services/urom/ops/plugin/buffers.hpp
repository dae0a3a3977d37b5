// SPDX-License-Identifier: Apache-2.0
// The buffers of a group's ranks: access checks, and this worker's ways to read and write them.
#pragma once

#include "runtime/link/memory/memory.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

class GroupBuffers {
public:
    /// `keys` has each rank's buffers, and `imports` this rank's.
    GroupBuffers(uint32_t rank, const std::vector<std::vector<BufferKey>>& keys,
                 std::vector<std::unique_ptr<link::Import>> imports);

    /// Throws unless the range lies in a buffer that has the doca_access_flag `right`. `role` names it in the message.
    void check(std::string_view role, uint32_t rank, BufferLocation location, uint64_t length, uint32_t right) const;
    /// Checks the remote side of a put, a get or an atomic.
    void check_remote(Opcode opcode, uint32_t rank, BufferLocation location, uint64_t length) const;

    // The functions below require a range that has been checked.

    /// Returns null unless the buffer is shared memory that this worker can map.
    uint8_t* mapped(uint32_t rank, BufferLocation location);

    // These access this rank's buffers, and throw if the host's memory has gone.
    void read(BufferLocation from, uint8_t* to, size_t length);
    void write(const uint8_t* from, BufferLocation to, size_t length);
    /// Also works on another rank's buffer, if that is mapped. Returns the old value.
    uint64_t atomic(Opcode opcode, uint32_t rank, BufferLocation word, size_t width, uint64_t operand,
                    uint64_t expected);

private:
    struct RankBuffer {
        BufferKey key;
        std::unique_ptr<SharedMemory> shared;  ///< Null until the first attempt to map the buffer.
    };

    void require(Status status) const;

    uint32_t rank_;
    std::vector<std::vector<RankBuffer>> buffers_;
    std::vector<std::unique_ptr<link::Import>> imports_;
};

}  // namespace softdpu::urom::ops
