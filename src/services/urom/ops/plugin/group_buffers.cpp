// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/group_buffers.hpp"

namespace softdpu::urom::ops {

GroupBuffers::GroupBuffers(const Keys& keys) : buffers_(keys.size()) {
    for (uint32_t rank = 0; rank < keys.size(); ++rank) {
        for (uint32_t index = 0; index < keys[rank].size(); ++index) add(rank, index, keys[rank][index]);
    }
}

void GroupBuffers::remove(uint32_t index) {
    for (auto& of_rank : buffers_) of_rank.erase(index);
}

const GroupBuffers::RankBuffer& GroupBuffers::find(std::string_view role, uint32_t rank, uint32_t index) const {
    const auto found = buffers_[rank].find(index);
    if (found != buffers_[rank].end()) return found->second;
    if (index >= kFirstAddedBuffer) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the {} is in buffer {}, which was removed or is not added yet", role,
                    index);
    }
    throw Error(DOCA_ERROR_INVALID_VALUE, "the {} is in buffer {} of rank {}, which has {} buffers", role, index, rank,
                buffers_[rank].size());
}

void GroupBuffers::check(Opcode opcode, uint32_t rank, const RemoteBlocks& blocks) const {
    if (blocks.length != 0 && (blocks.stride < blocks.length || blocks.bytes % blocks.length != 0)) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "blocks of {} bytes overlap at a stride of {}", blocks.length,
                    blocks.stride);
    }
    if (is_atomic(opcode) && blocks.bytes != 4 && blocks.bytes != 8) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the width is {}, and must be 4 or 8", blocks.bytes);
    }
    const std::string_view role = opcode == Opcode::kGet ? "source" : is_atomic(opcode) ? "word" : "target";
    const uint32_t right = opcode == Opcode::kPut   ? DOCA_ACCESS_FLAG_RDMA_WRITE
                           : opcode == Opcode::kGet ? DOCA_ACCESS_FLAG_RDMA_READ
                                                    : DOCA_ACCESS_FLAG_RDMA_ATOMIC;
    const BufferKey& key = find(role, rank, blocks.buffer).key;
    check_range(role, rank, blocks.buffer, key, blocks.offset, blocks.extent(), right);
    if (is_atomic(opcode) && (key.address + blocks.offset) % blocks.bytes != 0) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "the word at offset {} of buffer {} of rank {} is not aligned to {} bytes", blocks.offset,
                    blocks.buffer, rank, blocks.bytes);
    }
}

uint8_t* GroupBuffers::mapped(uint32_t rank, uint32_t index) {
    const RankBuffer& buffer = find("target", rank, index);
    const BufferKey& key = buffer.key;
    if (buffer.shared == nullptr) {
        buffer.shared = std::make_unique<SharedMemory>();
        if (key.length <= UINT64_MAX - key.shared_offset)
            buffer.shared->map(key.shared, key.shared_offset + key.length);
    }
    return buffer.shared->data() != nullptr ? buffer.shared->data() + key.shared_offset : nullptr;
}

}  // namespace softdpu::urom::ops
