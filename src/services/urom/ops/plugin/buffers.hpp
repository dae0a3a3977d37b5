// SPDX-License-Identifier: Apache-2.0
// The buffers of a group's ranks: what may be done to them, and how this worker reaches them.
#pragma once

#include "runtime/link/memory/memory.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

class Buffers {
public:
    /// `keys` has each rank's buffers, and `imports` this rank's.
    Buffers(uint32_t rank, const std::vector<std::vector<BufferKey>>& keys,
            std::vector<std::unique_ptr<link::Import>> imports);

    /// Throws unless the range lies in a buffer that has the doca_access_flag `right`. `role` names it in the message.
    void check(std::string_view role, uint32_t rank, Place place, uint64_t length, uint32_t right) const;
    /// For the far end of a put, a get or an atomic.
    void check_remote(Kind kind, uint32_t rank, Place place, uint64_t length) const;

    // The rest are for ranges that were checked.

    /// Null unless the buffer is shared memory within reach.
    uint8_t* mapped(uint32_t rank, Place place);

    // On this rank's buffers. They throw if the host's memory has gone.
    void read(Place from, uint8_t* to, size_t length);
    void write(const uint8_t* from, Place to, size_t length);
    /// Also on another rank's buffer, if that is mapped. Gives the old value.
    uint64_t atomic(Kind kind, uint32_t rank, Place word, size_t width, uint64_t operand, uint64_t expected);

private:
    struct Buffer {
        BufferKey key;
        std::unique_ptr<SharedMemory> shared;  ///< Null until it is first tried.
    };

    void require(Status status) const;

    uint32_t rank_;
    std::vector<std::vector<Buffer>> buffers_;
    std::vector<std::unique_ptr<link::Import>> imports_;
};

}  // namespace softdpu::urom::ops
