// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/host/rank_memory.hpp"

#include <fstream>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/wire.hpp"
#include "runtime/link/memory/kernel_copy.hpp"
#include "services/urom/ops/host/allocations.hpp"

namespace softdpu::urom::ops {
namespace {

constexpr uint32_t kWritable =
    DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;

/// Where /proc is not mounted, a bad buffer is found only by the operation that touches it.
Status check_mapped(size_t index, const BufferKey& key) {
    std::ifstream maps("/proc/thread-self/maps");
    if (!maps) return DOCA_SUCCESS;
    uint64_t next = key.address;
    uint64_t start = 0;
    uint64_t end = 0;
    char dash = 0;
    for (std::string rights; maps >> std::hex >> start >> dash >> end >> std::ws && std::getline(maps, rights);) {
        if (end <= next) continue;
        if (start > next || !rights.starts_with('r')) break;
        if ((key.access & kWritable) != 0 && !rights.starts_with("rw")) {
            return fail(DOCA_ERROR_INVALID_VALUE, "buffer {} is read-only at {:#x}, and its access allows writing",
                        index, next);
        }
        next = end;
        if (next - key.address >= key.length) return DOCA_SUCCESS;
    }
    return fail(
        DOCA_ERROR_INVALID_VALUE,
        "buffer {} has no readable memory at {:#x}; if an earlier group allocated it, set its address to null again",
        index, next);
}

bool link_is_shared_memory() {
    std::string transport;
    std::string node;
    return settings::kTransport.read(transport) == DOCA_SUCCESS && settings::kNode.read(node) == DOCA_SUCCESS &&
           transport == "shm" && node.empty();
}

}  // namespace

RankMemory::RankMemory(WorkerSession& session) : session_(session), shares_memory_(link_is_shared_memory()) {}

RankMemory::~RankMemory() {
    while (!buffers_.empty()) remove(buffers_.begin()->first);
}

Status RankMemory::add(BufferName name, const softdpu_urom_buffer& buffer) {
    const uint32_t index = name.second;
    BufferKey key{reinterpret_cast<uintptr_t>(buffer.address), buffer.length, buffer.access};
    if ((key.length == 0 && index < kFirstAddedBuffer) || key.length > UINT64_MAX - key.address) {
        return fail(DOCA_ERROR_INVALID_VALUE, "buffer {} has the impossible length {}", index, key.length);
    }
    if ((buffer.access & ~(kWritable | DOCA_ACCESS_FLAG_RDMA_READ)) != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "buffer {} has access {:#x}; use only LOCAL_READ_WRITE and the RDMA flags", index, buffer.access);
    }
    if (key.length == 0) {
        buffers_[name] = {key};
        return DOCA_SUCCESS;
    }
    void* address = buffer.address;
    if (address == nullptr) SOFTDPU_TRY(allocations::allocate(key.length, address));
    key.address = reinterpret_cast<uintptr_t>(address);
    const std::optional<BufferKey> allocation = allocations::find(key.address, key.length);
    // With everything open, memory is looked at only when an operation touches it.
    if (!allocation && everything_ == nullptr) SOFTDPU_TRY(check_mapped(index, key));
    if (shares_memory_ && allocation) {
        key.shared = allocation->shared;
        key.shared_offset = key.address - allocation->address;
    } else if (shares_memory_ && everything_ == nullptr) {
        link::prefer_huge_pages(key.address, key.length);
    }
    OwnBuffer& added = buffers_[name] = {key, buffer.address == nullptr};
    const bool is_writable = (buffer.access & kWritable) != 0;
    if (everything_ != nullptr) {
        if (is_writable) mark_remotely_written(address, key.length);
        return DOCA_SUCCESS;
    }
    const uint32_t rights = link::kRead | (is_writable ? link::kWrite | link::kAtomic : 0);
    const Status status = link::Export::create(address, key.length, rights, 0, added.exported);
    if (status != DOCA_SUCCESS) remove(name);
    return status;
}

Status RankMemory::prepare_to_attach(BufferName name, std::vector<uint8_t>& arguments) {
    const OwnBuffer& buffer = buffers_.at(name);
    WireWriter(arguments).put(buffer.key);
    if (buffer.exported != nullptr) WireWriter(arguments).put_raw(as_text(buffer.exported->descriptor()));
    SOFTDPU_TRY(follow_allocations());
    const std::optional<BufferKey> allocation = allocations::find(buffer.key.address, buffer.key.length);
    return allocation ? map_in_worker(*allocation) : DOCA_SUCCESS;
}

void RankMemory::remove(BufferName name) {
    auto entry = buffers_.extract(name);
    if (!entry) return;
    OwnBuffer& buffer = entry.mapped();
    buffer.exported.reset();
    if (buffer.is_allocated) allocations::retire(reinterpret_cast<void*>(buffer.key.address));
}

void RankMemory::remove_all_of(uint32_t group) {
    for (auto next = buffers_.lower_bound({group, 0}); next != buffers_.end() && next->first.first == group;) {
        const BufferKey key = next->second.key;
        const bool outlives_group = key.shared.process != 0 && !next->second.is_allocated;
        remove(next++->first);
        const auto shares_it = [&](const auto& other) { return other.second.key.shared.token == key.shared.token; };
        if (!outlives_group || std::ranges::any_of(buffers_, shares_it)) continue;
        // Another rank's worker may still put to it directly.
        if (group != 0) std::ignore = unmap_in_worker(key.address - key.shared_offset);
        allocations::make_private(key.address);
    }
}

Status RankMemory::allow_everything() {
    if (everything_ != nullptr) return DOCA_SUCCESS;
    std::unique_ptr<link::Export> exported;
    SOFTDPU_TRY(link::Export::create_for_address_space(exported));
    SOFTDPU_TRY(session_.call({.opcode = Opcode::kAttachAll}, exported->descriptor()));
    everything_ = std::move(exported);
    return DOCA_SUCCESS;
}

Status RankMemory::use(const void* address, uint64_t length, bool is_written) {
    if (length == 0) return DOCA_SUCCESS;
    const auto start = reinterpret_cast<uintptr_t>(address);
    if (is_written && everything_ != nullptr) mark_remotely_written(const_cast<void*>(address), length);
    SOFTDPU_TRY(follow_allocations());
    if (const std::optional<BufferKey> allocation = allocations::find(start, length)) return map_in_worker(*allocation);
    if (shares_memory_ && everything_ != nullptr) count_use(start, length);
    return DOCA_SUCCESS;
}

// Moving a range onto huge pages costs about what two operations on it save. The first operation has touched all of it,
// so no more memory becomes resident.
void RankMemory::count_use(uint64_t address, uint64_t length) {
    constexpr uint64_t kHugePage = 2 << 20;
    constexpr uint32_t kUsesThatPay = 3;
    if (length < kHugePage) return;
    auto* range = std::ranges::find_if(
        recent_, [&](const RecentRange& other) { return other.address == address && other.length == length; });
    if (range == recent_.end()) *(range = &recent_[next_recent_++ % recent_.size()]) = {address, length};
    if (++range->uses == kUsesThatPay) link::prefer_huge_pages(address, length);
}

Status RankMemory::map_in_worker(const BufferKey& allocation) {
    if (!shares_memory_ || allocation.shared.process == 0 || mapped_.contains(allocation.address)) return DOCA_SUCCESS;
    SOFTDPU_TRY(session_.call({.opcode = Opcode::kMap}, link::bytes_of(allocation)));
    mapped_[allocation.address] = allocation.shared.token;
    return DOCA_SUCCESS;
}

Status RankMemory::unmap_in_worker(uint64_t address) {
    if (mapped_.erase(address) == 0) return DOCA_SUCCESS;
    return session_.call({.opcode = Opcode::kUnmap, .source = address});
}

Status RankMemory::follow_allocations() {
    if (const uint64_t now = allocations::changes(); std::exchange(changes_seen_, now) == now) return DOCA_SUCCESS;
    for (const auto& [address, token] : std::map(mapped_)) {
        const std::optional<BufferKey> allocation = allocations::find(address, 0);
        const bool is_same = allocation && allocation->shared.token == token;
        if (!is_same) SOFTDPU_TRY(unmap_in_worker(address));
        if (!is_same || allocation->shared.process != 0) continue;
        session_.abort_worker();
        return fail(DOCA_ERROR_IO_FAILED, "the memory at {:#x} was a part of another group, which has failed or ended",
                    address);
    }
    return DOCA_SUCCESS;
}

void RankMemory::revoke() {
    everything_.reset();
    for (auto& [name, buffer] : buffers_) buffer.exported.reset();
    for (const auto& [address, token] : std::exchange(mapped_, {})) {
        const std::optional<BufferKey> allocation = allocations::find(address, 0);
        if (allocation && allocation->shared.token == token) allocations::make_private(address);
    }
}

}  // namespace softdpu::urom::ops
