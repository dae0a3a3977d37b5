// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/host/group.hpp"

#include <unistd.h>

#include <bit>
#include <fstream>

#include "runtime/base/settings.hpp"
#include "runtime/base/wire.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/link/memory/kernel_copy.hpp"

namespace softdpu::urom::ops {
namespace {

constexpr uint32_t kWritable =
    DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;
constexpr uint32_t kMaxRequests = 16384;

Status check_oob(const doca_urom_domain_oob_coll& oob) {
    if (oob.allgather == nullptr || oob.req_test == nullptr || oob.req_free == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the oob needs allgather, req_test and req_free");
    }
    if (oob.oob_index < oob.n_oob_indexes && oob.n_oob_indexes <= SOFTDPU_UROM_MAX_RANKS) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the oob has index {} of {}; a group has 1 to {} ranks", oob.oob_index,
                oob.n_oob_indexes, SOFTDPU_UROM_MAX_RANKS);
}

/// Allgathers the ranks' statuses. Returns this rank's failure, or else the first other. Sets `token` to rank 0's.
Status agree_on_status(const doca_urom_domain_oob_coll& oob, Status own, link::Token& token) {
    struct RankStatus {
        uint32_t status;
        link::Token token;
    };
    RankStatus report{static_cast<uint32_t>(own), token};
    std::vector<RankStatus> reports(oob.n_oob_indexes);
    void* request = nullptr;
    Status status = oob.allgather(&report, reports.data(), sizeof(report), oob.coll_info, &request);
    if (status == DOCA_SUCCESS) {
        while ((status = oob.req_test(request)) == DOCA_ERROR_IN_PROGRESS) ::usleep(200);
        std::ignore = oob.req_free(request);
    }
    SOFTDPU_TRY(own);
    if (status != DOCA_SUCCESS) return fail(status, "the program's oob allgather failed");
    for (size_t rank = 0; rank < reports.size(); ++rank) {
        if (reports[rank].status == DOCA_SUCCESS) continue;
        return fail(static_cast<Status>(reports[rank].status), "rank {} could not join the group", rank);
    }
    token = reports[0].token;
    return DOCA_SUCCESS;
}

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

/// Whether the settings let the host and the DPU side share memory.
bool link_is_shared_memory() {
    std::string transport;
    std::string node;
    return settings::kTransport.read(transport) == DOCA_SUCCESS && settings::kNode.read(node) == DOCA_SUCCESS &&
           transport == "shm" && node.empty();
}

}  // namespace

Status OpsGroup::join(softdpu_urom_config config) {
    const doca_urom_domain_oob_coll& oob = config.oob;
    SOFTDPU_TRY(check_oob(oob));
    if (config.max_requests == 0) config.max_requests = 64;
    if (config.timeout_ms == 0) config.timeout_ms = 10000;
    JoinCommand join{.rank = oob.oob_index,
                     .size = oob.n_oob_indexes,
                     .timeout_ms = config.timeout_ms,
                     .group = link::random_token()};
    SOFTDPU_TRY(agree_on_status(oob, prepare(config), join.group));

    Status status = session_.start_domain(oob, keys_);
    if (status == DOCA_SUCCESS) status = session_.call(Opcode::kJoin, link::bytes_of(join));
    // No worker may send before all have joined.
    SOFTDPU_TRY(agree_on_status(oob, status, join.group));
    for (size_t i = 0; i < keys_.size(); ++i) config.buffers[i].address = reinterpret_cast<void*>(keys_[i].address);
    return DOCA_SUCCESS;
}

Status OpsGroup::prepare(const softdpu_urom_config& config) {
    if (!std::has_single_bit(config.max_requests) || config.max_requests > kMaxRequests) {
        return fail(DOCA_ERROR_INVALID_VALUE, "max_requests is {}, and must be a power of two up to {}",
                    config.max_requests, kMaxRequests);
    }
    if (config.buffer_count > SOFTDPU_UROM_MAX_BUFFERS) {
        return fail(DOCA_ERROR_INVALID_VALUE, "there are {} buffers, and at most {} are allowed", config.buffer_count,
                    SOFTDPU_UROM_MAX_BUFFERS);
    }
    if (config.buffer_count > 0 && config.buffers == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "buffers is null");
    for (size_t i = 0; i < config.buffer_count; ++i) SOFTDPU_TRY(add_buffer(config.buffers[i]));

    SOFTDPU_TRY(session_.open(config));
    for (const auto& exported : exports_) {
        std::vector<uint8_t> command;
        WireWriter(command).put(AttachCommand()).put_raw(as_text(exported->descriptor()));
        SOFTDPU_TRY(session_.call(Opcode::kAttach, command));
    }
    return DOCA_SUCCESS;
}

Status OpsGroup::add_buffer(const softdpu_urom_buffer& buffer) {
    const size_t index = keys_.size();
    BufferKey key{reinterpret_cast<uintptr_t>(buffer.address), buffer.length, buffer.access};
    if (key.length == 0 || key.length > UINT64_MAX - key.address) {
        return fail(DOCA_ERROR_INVALID_VALUE, "buffer {} has the impossible length {}", index, key.length);
    }
    if ((buffer.access & ~(kWritable | DOCA_ACCESS_FLAG_RDMA_READ)) != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "buffer {} has access {:#x}; use only LOCAL_READ_WRITE and the RDMA flags", index, buffer.access);
    }
    if (buffer.address == nullptr) {
        SharedMemory& memory = *allocated_.emplace_back(std::make_unique<SharedMemory>());
        SOFTDPU_TRY(memory.allocate(key.length));
        key.address = reinterpret_cast<uintptr_t>(memory.data());
        if (link_is_shared_memory()) key.shared = memory.name();
    } else {
        SOFTDPU_TRY(check_mapped(index, key));
        if (link_is_shared_memory()) link::prefer_huge_pages(key.address, key.length);
    }
    for (size_t other = 0; other < index; ++other) {
        if (key.address < keys_[other].address + keys_[other].length &&
            keys_[other].address < key.address + key.length) {
            return fail(DOCA_ERROR_INVALID_VALUE, "buffers {} and {} overlap", other, index);
        }
    }
    keys_.push_back(key);
    const uint32_t rights = link::kRead | ((buffer.access & kWritable) != 0 ? link::kWrite | link::kAtomic : 0);
    return link::Export::create(reinterpret_cast<void*>(key.address), key.length, rights, 0, exports_.emplace_back());
}

void OpsGroup::leave() {
    // If this call fails, the other ranks detect the departure as they would a crash.
    if (!origin_.inherited() && session_.has_worker())
        std::ignore = session_.call(Opcode::kLeave, link::bytes_of(OpCommand{.opcode = Opcode::kLeave}));
}

Status OpsGroup::check_own() const {
    if (!origin_.inherited()) return DOCA_SUCCESS;
    diag::report(diag::Rule::kInheritedHandle, {handle_of<softdpu_urom_group>(this)},
                 "a forked child used its parent's UROM group");
    return fail(DOCA_ERROR_BAD_STATE, "the group is the parent process's; create one after fork");
}

BufferLocation OpsGroup::locate(const void* address) const {
    for (size_t index = 0; index < keys_.size(); ++index) {
        const uint64_t offset = reinterpret_cast<uintptr_t>(address) - keys_[index].address;
        if (offset < keys_[index].length) return {index, offset};
    }
    return {};
}

Status OpsGroup::submit(const OpCommand& operation, softdpu_urom_request& request, uint64_t* old) {
    SOFTDPU_TRY(check_own());
    return session_.submit(operation.opcode, link::bytes_of(operation),
                           {reinterpret_cast<uint8_t*>(old), old != nullptr ? sizeof(*old) : 0}, request);
}

Status OpsGroup::test(softdpu_urom_request request) {
    SOFTDPU_TRY(check_own());
    return session_.test(request);
}

Status OpsGroup::wait(softdpu_urom_request request) {
    SOFTDPU_TRY(check_own());
    return session_.wait(request);
}

Status OpsGroup::read_counters(softdpu_urom_counters& counters) {
    SOFTDPU_TRY(check_own());
    return session_.call(Opcode::kCounters, link::bytes_of(OpCommand{.opcode = Opcode::kCounters}),
                         {reinterpret_cast<uint8_t*>(&counters), sizeof(counters)});
}

}  // namespace softdpu::urom::ops
