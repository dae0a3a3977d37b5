// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/host_memory.hpp"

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

bool contains(uint64_t start, uint64_t size, uint64_t address, uint64_t length) {
    return address - start <= size && length <= size - (address - start);
}

std::unique_ptr<link::Import> open_import(link::Bytes descriptor) {
    std::unique_ptr<link::Import> import;
    const Status status = link::Import::open(descriptor, import);
    if (status != DOCA_SUCCESS) throw Error(status, "the worker cannot import the host's memory");
    return import;
}

}  // namespace

void check_range(std::string_view role, uint32_t rank, uint32_t index, const BufferKey& key, uint64_t offset,
                 uint64_t length, uint32_t right) {
    if (!contains(0, key.length, offset, length)) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "the {}, {} bytes at offset {}, passes the end of buffer {} of rank {}, which has {} bytes", role,
                    length, offset, index, rank, key.length);
    }
    if ((key.access & right) != right) {
        throw Error(DOCA_ERROR_NOT_PERMITTED, "the {} is in buffer {} of rank {}, which lacks DOCA_ACCESS_FLAG_{}",
                    role, index, rank, flag_name(right));
    }
}

uint64_t apply_atomic(Opcode opcode, uint8_t* word, size_t width, uint64_t operand, uint64_t expected) {
    return (width == 4 ? atomic_on<uint32_t> : atomic_on<uint64_t>)(opcode, word, operand, expected);
}

void HostMemory::attach(uint32_t group, uint32_t index, const BufferKey& key, link::Bytes descriptor) {
    buffers_[{group, index}] = {key, open_import(descriptor)};
}

void HostMemory::detach_all_of(uint32_t group) {
    buffers_.erase(buffers_.lower_bound({group, 0}), buffers_.upper_bound({group, UINT32_MAX}));
}

void HostMemory::attach_everything(link::Bytes descriptor) { everything_ = open_import(descriptor); }

void HostMemory::map(const BufferKey& allocation) {
    mappings_.erase(allocation.address);
    mappings_[allocation.address].map(allocation.shared, allocation.length);
}

void HostMemory::check(std::string_view role, uint64_t address, uint64_t length, uint32_t right) const {
    if (length == 0) return;
    if (everything_ != nullptr) {
        if (address != 0 && contains(0, everything_->length(), address, length)) return;
        throw Error(DOCA_ERROR_INVALID_VALUE, "the {}, {} bytes at {:#x}, cannot be memory", role, length, address);
    }
    auto nearest = buffers_.end();
    for (auto buffer = buffers_.begin(); buffer != buffers_.end(); ++buffer) {
        const BufferKey& key = buffer->second.key;
        if (contains(key.address, key.length, address, length) && (key.access & right) == right) return;
        if (contains(key.address, key.length, address, 1)) nearest = buffer;
    }
    if (nearest == buffers_.end()) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "the {} is in none of the group's buffers (see softdpu_urom_allow_any_memory)", role);
    }
    const BufferKey& key = nearest->second.key;
    check_range(role, rank, nearest->first.second, key, address - key.address, length, right);
}

uint8_t* HostMemory::mapped(uint64_t address, size_t length) const {
    const auto found = mappings_.lower_bound(address);
    if (found == mappings_.end() || found->second.data() == nullptr) return nullptr;
    const auto& [start, memory] = *found;
    return contains(start, memory.length(), address, length) ? memory.data() + (address - start) : nullptr;
}

link::Import& HostMemory::import_for(uint64_t address, size_t length, link::Direction direction) const {
    if (everything_ != nullptr) return *everything_;
    const uint32_t right = direction == link::Direction::kWrite ? link::kWrite : link::kRead;
    for (const auto& [name, buffer] : buffers_) {
        link::Import& import = *buffer.import;
        if (contains(import.address(), import.length(), address, length) && (import.rights() & right) != 0)
            return import;
    }
    throw Error(DOCA_ERROR_IO_FAILED, "rank {} removed the buffer at {:#x} while an operation used it", rank, address);
}

void HostMemory::require(Status status, uint64_t address) const {
    if (status == DOCA_SUCCESS) return;
    throw Error(DOCA_ERROR_IO_FAILED, "the memory of rank {} is out of its worker's reach from {:#x} on{}", rank,
                address, status == DOCA_ERROR_IO_FAILED ? "" : fmt::format(": {}", status_name(status)));
}

void HostMemory::read(uint64_t from, uint8_t* to, size_t length) {
    if (const uint8_t* bytes = mapped(from, length)) return void(std::memmove(to, bytes, length));
    link::Import& import = import_for(from, length, link::Direction::kRead);
    require(import.read(from - import.address(), to, length), from);
}

void HostMemory::write(const uint8_t* from, uint64_t to, size_t length) {
    if (uint8_t* bytes = mapped(to, length)) return void(std::memmove(bytes, from, length));
    link::Import& import = import_for(to, length, link::Direction::kWrite);
    require(import.write(to - import.address(), from, length), to);
}

void HostMemory::copy_blocks(link::Direction direction, uint64_t base, const RemoteBlocks& blocks, uint64_t position,
                             uint8_t* fragment, size_t size) {
    const uint64_t start = base + blocks.offset;
    if (blocks.length == 0 || mapped(start, blocks.extent()) != nullptr) {
        return blocks.for_each_piece(position, size, [&](uint64_t offset, size_t at, size_t piece) {
            direction == link::Direction::kRead ? read(base + offset, fragment + at, piece)
                                                : write(fragment + at, base + offset, piece);
        });
    }
    link::Import& import = import_for(start, blocks.extent(), direction);
    std::array<link::Segment, link::kMaxSegments> batch{};
    size_t count = 0;
    const auto flush = [&] {
        size_t done = 0;
        for (auto rest = link::Segments(batch).first(std::exchange(count, 0)); !rest.empty(); rest = rest.subspan(done))
            require(import.transfer(direction, rest, done), start);
    };
    blocks.for_each_piece(position, size, [&](uint64_t offset, size_t at, size_t piece) {
        batch[count++] = {base + offset - import.address(), fragment + at, piece};
        if (count == batch.size()) flush();
    });
    flush();
}

uint64_t HostMemory::atomic(Opcode opcode, uint64_t word, size_t width, uint64_t operand, uint64_t expected) {
    if (uint8_t* address = mapped(word, width)) return apply_atomic(opcode, address, width, operand, expected);
    const link::Atomic operation = opcode == Opcode::kFetchAdd ? link::Atomic::kAdd
                                   : opcode == Opcode::kSwap   ? link::Atomic::kSwap
                                                               : link::Atomic::kCompareSwap;
    const uint64_t mask = width == 4 ? UINT32_MAX : UINT64_MAX;
    link::Import& import = import_for(word, width, link::Direction::kWrite);
    uint64_t old = 0;
    require(import.atomic(operation, word - import.address(), width, operand & mask, expected & mask, old), word);
    return old;
}

}  // namespace softdpu::urom::ops
