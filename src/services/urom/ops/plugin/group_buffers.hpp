// SPDX-License-Identifier: Apache-2.0
// The buffers of a group's ranks, as one-sided operations name them: their keys, and mappings of the shared ones.
#pragma once

#include "services/urom/ops/plugin/host_memory.hpp"

namespace softdpu::urom::ops {

class GroupBuffers {
public:
    /// Each rank's first buffers.
    using Keys = std::vector<std::vector<BufferKey>>;

    explicit GroupBuffers(const Keys& keys);

    void add(uint32_t rank, uint32_t index, const BufferKey& key) { buffers_[rank][index].key = key; }
    void remove(uint32_t index);

    /// Throws unless the blocks are a valid remote side for the operation.
    void check(Opcode opcode, uint32_t rank, const RemoteBlocks& blocks) const;

    // These need a buffer that has been checked, and throw if it has been removed since.

    /// Where the buffer starts in its own host.
    uint64_t address_of(uint32_t rank, uint32_t index) const { return find("target", rank, index).key.address; }
    /// Where it starts in this worker. Null unless it is shared memory that this worker can map.
    uint8_t* mapped(uint32_t rank, uint32_t index);

private:
    struct RankBuffer {
        BufferKey key;
        mutable std::unique_ptr<SharedMemory> shared;  ///< Null until the first attempt to map the buffer.
    };

    const RankBuffer& find(std::string_view role, uint32_t rank, uint32_t index) const;

    std::vector<std::map<uint32_t, RankBuffer>> buffers_;
};

}  // namespace softdpu::urom::ops
