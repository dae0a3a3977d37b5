// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/host/group.hpp"

#include <unistd.h>

#include <bit>

#include "runtime/diag/finding.hpp"

namespace softdpu::urom::ops {
namespace {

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

}  // namespace

Status OpsGroup::join(softdpu_urom_config config) {
    const doca_urom_domain_oob_coll& oob = config.oob;
    SOFTDPU_TRY(check_oob(oob));
    if (config.max_requests == 0) config.max_requests = 64;
    if (config.timeout_ms == 0) config.timeout_ms = 10000;
    family_ = std::make_shared<Family>();
    rank_ = oob.oob_index;
    size_ = oob.n_oob_indexes;
    JoinArguments join{.rank = rank_, .size = size_, .timeout_ms = config.timeout_ms, .group = link::random_token()};
    std::vector<BufferKey> keys;
    SOFTDPU_TRY(agree_on_status(oob, prepare(config, keys), join.group));

    Status status = family_->session.start_domain(oob, keys);
    if (status == DOCA_SUCCESS)
        status = family_->session.call({.opcode = Opcode::kJoin}, link::bytes_of(join), room_of(family_->exposed));
    // No worker may send before all have joined.
    SOFTDPU_TRY(agree_on_status(oob, status, join.group));
    for (size_t i = 0; i < keys.size(); ++i) config.buffers[i].address = reinterpret_cast<void*>(keys[i].address);
    return DOCA_SUCCESS;
}

Status OpsGroup::prepare(const softdpu_urom_config& config, std::vector<BufferKey>& keys) {
    if (!std::has_single_bit(config.max_requests) || config.max_requests > kMaxRequests) {
        return fail(DOCA_ERROR_INVALID_VALUE, "max_requests is {}, and must be a power of two up to {}",
                    config.max_requests, kMaxRequests);
    }
    if (config.buffer_count > SOFTDPU_UROM_MAX_BUFFERS) {
        return fail(DOCA_ERROR_INVALID_VALUE, "there are {} buffers, and at most {} are allowed", config.buffer_count,
                    SOFTDPU_UROM_MAX_BUFFERS);
    }
    if (config.buffer_count > 0 && config.buffers == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "buffers is null");
    for (uint32_t index = 0; index < config.buffer_count; ++index) {
        SOFTDPU_TRY(family_->memory.add({0, index}, config.buffers[index]));
        const BufferKey& key = keys.emplace_back(family_->memory.key_of({0, index}));
        for (size_t other = 0; other < index; ++other) {
            if (key.address < keys[other].address + keys[other].length &&
                keys[other].address < key.address + key.length)
                return fail(DOCA_ERROR_INVALID_VALUE, "buffers {} and {} overlap", other, index);
        }
    }

    SOFTDPU_TRY(family_->session.open(config));
    for (uint32_t index = 0; index < config.buffer_count; ++index) {
        std::vector<uint8_t> arguments;
        SOFTDPU_TRY(family_->memory.prepare_to_attach({0, index}, arguments));
        SOFTDPU_TRY(family_->session.call({.opcode = Opcode::kAttach, .buffer = index}, arguments));
    }
    return DOCA_SUCCESS;
}

Status OpsGroup::join_subgroup(const OpsGroup& parent, std::span<const uint32_t> ranks, uint64_t id) {
    SOFTDPU_TRY(parent.check_own());
    if (parent.number_ != 0) return fail(DOCA_ERROR_INVALID_VALUE, "the parent is a subgroup itself");
    if (ranks.size() > parent.size_) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the list has {} ranks, and the parent {}", ranks.size(), parent.size_);
    }
    family_ = parent.family_;
    number_ = ++family_->last_number;
    rank_ = static_cast<uint32_t>(std::ranges::find(ranks, parent.rank_) - ranks.begin());
    size_ = static_cast<uint32_t>(ranks.size());
    SOFTDPU_TRY(family_->session.call({.opcode = Opcode::kJoinSubgroup, .group = number_, .operand = id},
                                      {reinterpret_cast<const uint8_t*>(ranks.data()), ranks.size_bytes()}));
    ++family_->subgroups;
    return DOCA_SUCCESS;
}

Status OpsGroup::leave() {
    if (family_->origin.inherited()) return DOCA_SUCCESS;
    if (number_ == 0 && family_->subgroups > 0)
        return fail(DOCA_ERROR_IN_USE, "the group still has {} subgroups; destroy those first", family_->subgroups);
    if (number_ != 0) --family_->subgroups;
    // If this call fails, the other ranks detect the departure as they would a crash.
    if (family_->session.has_worker())
        std::ignore = family_->session.call({.opcode = Opcode::kLeave, .group = number_});
    family_->memory.remove_all_of(number_);
    return DOCA_SUCCESS;
}

Status OpsGroup::check_own() const {
    if (!family_->origin.inherited()) return DOCA_SUCCESS;
    diag::report(diag::Rule::kInheritedHandle, {handle_of<softdpu_urom_group>(this)},
                 "a forked child used its parent's UROM group");
    return fail(DOCA_ERROR_BAD_STATE, "the group is the parent process's; create one after fork");
}

Status OpsGroup::check_exposed(std::string_view name) const {
    for (uint32_t index = 0; is_operation(Opcode{index}); ++index) {
        if (name_of(Opcode{index}) != name) continue;
        if ((family_->exposed & bit_of(Opcode{index})) != 0) return DOCA_SUCCESS;
        return fail_quietly(DOCA_ERROR_NOT_SUPPORTED, "a daemon of this group does not expose {}", name);
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "there is no operation {}", quote(name));
}

Status OpsGroup::allow_any_memory() {
    SOFTDPU_TRY(check_own());
    return family_->memory.allow_everything();
}

Status OpsGroup::add_buffer(softdpu_urom_buffer& buffer, uint32_t& index, softdpu_urom_request& request) {
    SOFTDPU_TRY(check_own());
    RankMemory& memory = family_->memory;
    const RankMemory::BufferName name{number_, next_buffer_};
    SOFTDPU_TRY(memory.add(name, buffer));
    std::vector<uint8_t> arguments;
    Status status = memory.prepare_to_attach(name, arguments);
    if (status == DOCA_SUCCESS)
        status = submit({.opcode = Opcode::kAddBuffer, .buffer = name.second}, request, arguments);
    if (status != DOCA_SUCCESS) {
        memory.remove(name);
        return status;
    }
    buffer.address = reinterpret_cast<void*>(memory.key_of(name).address);
    index = next_buffer_++;
    return DOCA_SUCCESS;
}

Status OpsGroup::remove_buffer(uint32_t index, softdpu_urom_request& request) {
    SOFTDPU_TRY(check_own());
    RankMemory& memory = family_->memory;
    const RankMemory::BufferName name{number_, index};
    if (index < kFirstAddedBuffer || !memory.has(name))
        return fail(DOCA_ERROR_INVALID_VALUE, "buffer {} was removed, or is not from softdpu_urom_buffer_add", index);
    return submit({.opcode = Opcode::kRemoveBuffer, .buffer = index}, request, {},
                  {.on_success = [&memory, name] { memory.remove(name); }});
}

Status OpsGroup::use(const void* address, uint64_t length, bool is_written) {
    SOFTDPU_TRY(check_own());
    return family_->memory.use(address, length, is_written);
}

Status OpsGroup::submit(OpCommand operation, softdpu_urom_request& request, link::Bytes arguments,
                        WorkerSession::Outcome outcome) {
    SOFTDPU_TRY(check_own());
    operation.group = number_;
    return family_->session.submit(operation, arguments, std::move(outcome), request);
}

Status OpsGroup::confirm(Status result) {
    return result == DOCA_SUCCESS ? family_->memory.follow_allocations() : result;
}

Status OpsGroup::test(softdpu_urom_request request) {
    SOFTDPU_TRY(check_own());
    return confirm(family_->session.test(request));
}

Status OpsGroup::test_any(softdpu_urom_request& request) {
    request = 0;
    SOFTDPU_TRY(check_own());
    return confirm(family_->session.test_any(request));
}

Status OpsGroup::wait(softdpu_urom_request request) {
    SOFTDPU_TRY(check_own());
    return confirm(family_->session.wait(request));
}

Status OpsGroup::arm(int& descriptor) {
    SOFTDPU_TRY(check_own());
    return family_->session.arm(descriptor);
}

Status OpsGroup::read_counters(softdpu_urom_counters& counters) {
    SOFTDPU_TRY(check_own());
    return family_->session.call({.opcode = Opcode::kCounters, .group = number_}, {}, room_of(counters));
}

}  // namespace softdpu::urom::ops
