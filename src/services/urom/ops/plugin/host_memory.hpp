// SPDX-License-Identifier: Apache-2.0
// The memory of one host that its worker may touch, by address, and the fastest way to it.
#pragma once

#include <map>

#include "runtime/link/memory/memory.hpp"
#include "services/urom/ops/plugin/blocks.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

/// Throws unless the range lies in the buffer, and that has the doca_access_flag `right`. `role` names the range.
void check_range(std::string_view role, uint32_t rank, uint32_t index, const BufferKey& key, uint64_t offset,
                 uint64_t length, uint32_t right);

/// Returns the word's old value.
uint64_t apply_atomic(Opcode opcode, uint8_t* word, size_t width, uint64_t operand, uint64_t expected);

class HostMemory {
public:
    uint32_t rank = 0;  ///< The host's rank in its first group, for messages.

    void attach(uint32_t group, uint32_t index, const BufferKey& key, link::Bytes descriptor);
    void detach(uint32_t group, uint32_t index) { buffers_.erase({group, index}); }
    void detach_all_of(uint32_t group);
    void attach_everything(link::Bytes descriptor);
    bool has_everything() const { return everything_ != nullptr; }
    size_t buffer_count() const { return buffers_.size(); }

    /// A shared allocation is only a faster way to memory that is attached.
    void map(const BufferKey& allocation);
    void unmap(uint64_t address) { mappings_.erase(address); }
    /// Null unless the range is in one that this worker has mapped.
    uint8_t* mapped(uint64_t address, size_t length) const;

    /// Throws unless an operation may use the range as its local memory.
    void check(std::string_view role, uint64_t address, uint64_t length, uint32_t right) const;

    // These need a range that has been checked, and throw if the memory has gone.
    void read(uint64_t from, uint8_t* to, size_t length);
    void write(const uint8_t* from, uint64_t to, size_t length);
    /// Copies a fragment of the blocks, whose buffer starts at `base`.
    void copy_blocks(link::Direction direction, uint64_t base, const RemoteBlocks& blocks, uint64_t position,
                     uint8_t* fragment, size_t size);
    uint64_t atomic(Opcode opcode, uint64_t word, size_t width, uint64_t operand, uint64_t expected);

private:
    struct AttachedBuffer {
        BufferKey key;
        std::unique_ptr<link::Import> import;
    };

    link::Import& import_for(uint64_t address, size_t length, link::Direction direction) const;
    void require(Status status, uint64_t address) const;

    std::map<std::pair<uint32_t, uint32_t>, AttachedBuffer> buffers_;  ///< By group and index.
    std::unique_ptr<link::Import> everything_;
    std::map<uint64_t, SharedMemory, std::greater<>> mappings_;  ///< By the host's address.
};

}  // namespace softdpu::urom::ops
