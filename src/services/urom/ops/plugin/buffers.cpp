// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/buffers.hpp"

#include <atomic>
#include <cstring>

#include "services/urom/ops/plugin/failure.hpp"

namespace softdpu::urom::ops {
namespace {

const char* flag_name(uint32_t right) {
    if (right == DOCA_ACCESS_FLAG_RDMA_READ) return "RDMA_READ";
    if (right == DOCA_ACCESS_FLAG_RDMA_WRITE) return "RDMA_WRITE";
    return right == DOCA_ACCESS_FLAG_RDMA_ATOMIC ? "RDMA_ATOMIC" : "LOCAL_READ_WRITE";
}

template <class Word>
uint64_t atomic_on(Kind kind, uint8_t* address, uint64_t operand, uint64_t expected) {
    const std::atomic_ref word(*reinterpret_cast<Word*>(address));
    if (kind == Kind::kFetchAdd) return word.fetch_add(static_cast<Word>(operand));
    if (kind == Kind::kSwap) return word.exchange(static_cast<Word>(operand));
    auto found = static_cast<Word>(expected);
    word.compare_exchange_strong(found, static_cast<Word>(operand));
    return found;
}

}  // namespace

Buffers::Buffers(uint32_t rank, const std::vector<std::vector<BufferKey>>& keys,
                 std::vector<std::unique_ptr<link::Import>> imports)
    : rank_(rank), buffers_(keys.size()), imports_(std::move(imports)) {
    if (imports_.size() != keys[rank].size()) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "the host attached {} buffers, and its domain has {}", imports_.size(),
                      keys[rank].size());
    }
    for (size_t owner = 0; owner < keys.size(); ++owner) {
        for (const BufferKey& key : keys[owner]) buffers_[owner].push_back({key, nullptr});
    }
}

void Buffers::check(std::string_view role, uint32_t rank, Place place, uint64_t length, uint32_t right) const {
    if (place.buffer == Place::kNowhere) {
        if (length == 0) return;
        throw Failure(DOCA_ERROR_INVALID_VALUE, "the {} is in none of the group's buffers", role);
    }
    if (place.buffer >= buffers_[rank].size()) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "the {} is in buffer {} of rank {}, which has {} buffers", role,
                      place.buffer, rank, buffers_[rank].size());
    }
    const BufferKey& key = buffers_[rank][place.buffer].key;
    if (place.offset > key.length || length > key.length - place.offset) {
        throw Failure(DOCA_ERROR_INVALID_VALUE,
                      "the {}, {} bytes at offset {}, passes the end of buffer {} of rank {}, which has {} bytes", role,
                      length, place.offset, place.buffer, rank, key.length);
    }
    if ((key.access & right) != right) {
        throw Failure(DOCA_ERROR_NOT_PERMITTED, "the {} is in buffer {} of rank {}, which lacks DOCA_ACCESS_FLAG_{}",
                      role, place.buffer, rank, flag_name(right));
    }
}

void Buffers::check_remote(Kind kind, uint32_t rank, Place place, uint64_t length) const {
    if (kind == Kind::kPut) return check("target", rank, place, length, DOCA_ACCESS_FLAG_RDMA_WRITE);
    if (kind == Kind::kGet) return check("source", rank, place, length, DOCA_ACCESS_FLAG_RDMA_READ);
    if (!is_atomic(kind) || (length != 4 && length != 8)) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "the width is {}, and must be 4 or 8", length);
    }
    check("word", rank, place, length, DOCA_ACCESS_FLAG_RDMA_ATOMIC);
    const BufferKey& key = buffers_[rank][place.buffer].key;
    if ((key.address + place.offset) % length != 0) {
        throw Failure(DOCA_ERROR_INVALID_VALUE,
                      "the word at offset {} of buffer {} of rank {} is not aligned to {} bytes", place.offset,
                      place.buffer, rank, length);
    }
}

uint8_t* Buffers::mapped(uint32_t rank, Place place) {
    Buffer& buffer = buffers_[rank][place.buffer];
    if (buffer.shared == nullptr) {
        buffer.shared = std::make_unique<SharedMemory>();
        buffer.shared->map(buffer.key.shared, buffer.key.length);
    }
    return buffer.shared->data() != nullptr ? buffer.shared->data() + place.offset : nullptr;
}

void Buffers::require(Status status) const {
    if (status == DOCA_SUCCESS) return;
    throw Failure(DOCA_ERROR_IO_FAILED, "the memory of rank {} is out of its worker's reach{}", rank_,
                  status == DOCA_ERROR_IO_FAILED ? "" : fmt::format(": {}", status_name(status)));
}

void Buffers::read(Place from, uint8_t* to, size_t length) {
    if (const uint8_t* bytes = mapped(rank_, from)) return void(std::memmove(to, bytes, length));
    require(imports_[from.buffer]->read(from.offset, to, length));
}

void Buffers::write(const uint8_t* from, Place to, size_t length) {
    if (uint8_t* bytes = mapped(rank_, to)) return void(std::memmove(bytes, from, length));
    require(imports_[to.buffer]->write(to.offset, from, length));
}

uint64_t Buffers::atomic(Kind kind, uint32_t rank, Place word, size_t width, uint64_t operand, uint64_t expected) {
    if (uint8_t* address = mapped(rank, word)) {
        return (width == 4 ? atomic_on<uint32_t> : atomic_on<uint64_t>)(kind, address, operand, expected);
    }
    const link::Atomic operation = kind == Kind::kFetchAdd ? link::Atomic::kAdd
                                   : kind == Kind::kSwap   ? link::Atomic::kSwap
                                                           : link::Atomic::kCompareSwap;
    const uint64_t mask = width == 4 ? UINT32_MAX : UINT64_MAX;
    uint64_t old = 0;
    require(imports_[word.buffer]->atomic(operation, word.offset, width, operand & mask, expected & mask, old));
    return old;
}

}  // namespace softdpu::urom::ops
