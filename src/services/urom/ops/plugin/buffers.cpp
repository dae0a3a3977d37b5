// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/buffers.hpp"

#include <atomic>
#include <cstring>

namespace softdpu::urom::ops {
namespace {

const char* flag_name(uint32_t right) {
    if (right == DOCA_ACCESS_FLAG_RDMA_READ) return "RDMA_READ";
    if (right == DOCA_ACCESS_FLAG_RDMA_WRITE) return "RDMA_WRITE";
    return right == DOCA_ACCESS_FLAG_RDMA_ATOMIC ? "RDMA_ATOMIC" : "LOCAL_READ_WRITE";
}

template <class Word>
uint64_t atomic_on(Opcode opcode, uint8_t* address, uint64_t operand, uint64_t expected) {
    const std::atomic_ref word(*reinterpret_cast<Word*>(address));
    if (opcode == Opcode::kFetchAdd) return word.fetch_add(static_cast<Word>(operand));
    if (opcode == Opcode::kSwap) return word.exchange(static_cast<Word>(operand));
    auto found = static_cast<Word>(expected);
    word.compare_exchange_strong(found, static_cast<Word>(operand));
    return found;
}

}  // namespace

GroupBuffers::GroupBuffers(uint32_t rank, const std::vector<std::vector<BufferKey>>& keys,
                           std::vector<std::unique_ptr<link::Import>> imports)
    : rank_(rank), buffers_(keys.size()), imports_(std::move(imports)) {
    if (imports_.size() != keys[rank].size()) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the host attached {} buffers, and its domain has {}", imports_.size(),
                    keys[rank].size());
    }
    for (size_t owner = 0; owner < keys.size(); ++owner) {
        for (const BufferKey& key : keys[owner]) buffers_[owner].push_back({key, nullptr});
    }
}

void GroupBuffers::check(std::string_view role, uint32_t rank, BufferLocation location, uint64_t length,
                         uint32_t right) const {
    if (location.buffer == BufferLocation::kNowhere) {
        if (length == 0) return;
        throw Error(DOCA_ERROR_INVALID_VALUE, "the {} is in none of the group's buffers", role);
    }
    if (location.buffer >= buffers_[rank].size()) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the {} is in buffer {} of rank {}, which has {} buffers", role,
                    location.buffer, rank, buffers_[rank].size());
    }
    const BufferKey& key = buffers_[rank][location.buffer].key;
    if (location.offset > key.length || length > key.length - location.offset) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "the {}, {} bytes at offset {}, passes the end of buffer {} of rank {}, which has {} bytes", role,
                    length, location.offset, location.buffer, rank, key.length);
    }
    if ((key.access & right) != right) {
        throw Error(DOCA_ERROR_NOT_PERMITTED, "the {} is in buffer {} of rank {}, which lacks DOCA_ACCESS_FLAG_{}",
                    role, location.buffer, rank, flag_name(right));
    }
}

void GroupBuffers::check_remote(Opcode opcode, uint32_t rank, BufferLocation location, uint64_t length) const {
    if (opcode == Opcode::kPut) return check("target", rank, location, length, DOCA_ACCESS_FLAG_RDMA_WRITE);
    if (opcode == Opcode::kGet) return check("source", rank, location, length, DOCA_ACCESS_FLAG_RDMA_READ);
    if (!is_atomic(opcode) || (length != 4 && length != 8)) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the width is {}, and must be 4 or 8", length);
    }
    check("word", rank, location, length, DOCA_ACCESS_FLAG_RDMA_ATOMIC);
    const BufferKey& key = buffers_[rank][location.buffer].key;
    if ((key.address + location.offset) % length != 0) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "the word at offset {} of buffer {} of rank {} is not aligned to {} bytes", location.offset,
                    location.buffer, rank, length);
    }
}

uint8_t* GroupBuffers::mapped(uint32_t rank, BufferLocation location) {
    RankBuffer& buffer = buffers_[rank][location.buffer];
    if (buffer.shared == nullptr) {
        buffer.shared = std::make_unique<SharedMemory>();
        buffer.shared->map(buffer.key.shared, buffer.key.length);
    }
    return buffer.shared->data() != nullptr ? buffer.shared->data() + location.offset : nullptr;
}

void GroupBuffers::require(Status status) const {
    if (status == DOCA_SUCCESS) return;
    throw Error(DOCA_ERROR_IO_FAILED, "the memory of rank {} is out of its worker's reach{}", rank_,
                status == DOCA_ERROR_IO_FAILED ? "" : fmt::format(": {}", status_name(status)));
}

void GroupBuffers::read(BufferLocation from, uint8_t* to, size_t length) {
    if (const uint8_t* bytes = mapped(rank_, from)) return void(std::memmove(to, bytes, length));
    require(imports_[from.buffer]->read(from.offset, to, length));
}

void GroupBuffers::write(const uint8_t* from, BufferLocation to, size_t length) {
    if (uint8_t* bytes = mapped(rank_, to)) return void(std::memmove(bytes, from, length));
    require(imports_[to.buffer]->write(to.offset, from, length));
}

uint64_t GroupBuffers::atomic(Opcode opcode, uint32_t rank, BufferLocation word, size_t width, uint64_t operand,
                              uint64_t expected) {
    if (uint8_t* address = mapped(rank, word)) {
        return (width == 4 ? atomic_on<uint32_t> : atomic_on<uint64_t>)(opcode, address, operand, expected);
    }
    const link::Atomic operation = opcode == Opcode::kFetchAdd ? link::Atomic::kAdd
                                   : opcode == Opcode::kSwap   ? link::Atomic::kSwap
                                                               : link::Atomic::kCompareSwap;
    const uint64_t mask = width == 4 ? UINT32_MAX : UINT64_MAX;
    uint64_t old = 0;
    require(imports_[word.buffer]->atomic(operation, word.offset, width, operand & mask, expected & mask, old));
    return old;
}

}  // namespace softdpu::urom::ops
