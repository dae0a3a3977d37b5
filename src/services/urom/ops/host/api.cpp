// SPDX-License-Identifier: Apache-2.0
// The entry points of softdpu/urom_ops.h.
#include "services/urom/ops/host/allocations.hpp"
#include "services/urom/ops/host/group.hpp"

using namespace softdpu;
using namespace softdpu::urom::ops;

namespace {

uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// A number too large for the command's field must stay invalid.
uint16_t field_of(uint32_t number) { return static_cast<uint16_t>(std::min<uint32_t>(number, UINT16_MAX)); }

Status submit_atomic(OpsGroup& group, Opcode opcode, const softdpu_urom_remote& word, size_t width, uint64_t value,
                     uint64_t expected, uint64_t* old, softdpu_urom_request& request) {
    return group.submit({.opcode = opcode,
                         .rank = word.rank,
                         .buffer = word.buffer,
                         .offset = word.offset,
                         .count = width,
                         .operand = value,
                         .expected = expected},
                        request, {}, {old != nullptr ? room_of(*old) : std::span<uint8_t>()});
}

Status submit_one_sided(OpsGroup& group, OpCommand operation, const void* from, void* to,
                        const softdpu_urom_blocks& blocks, softdpu_urom_request& request) {
    if (__builtin_mul_overflow(blocks.count, blocks.length, &operation.count)) operation.count = UINT64_MAX;
    operation.rank = blocks.first.rank;
    operation.buffer = blocks.first.buffer;
    operation.offset = blocks.first.offset;
    operation.operand = blocks.count > 1 && blocks.stride != blocks.length ? blocks.length : 0;
    operation.expected = blocks.stride;
    operation.source = address_of(from);
    operation.target = address_of(to);
    if (from != nullptr) SOFTDPU_TRY(group.reads(from, operation.count));
    if (to != nullptr) SOFTDPU_TRY(group.writes(to, operation.count));
    return group.submit(operation, request);
}

/// `sent` and `received` count the shares in the two ranges.
Status submit_collective(OpsGroup& group, OpCommand operation, const void* send, size_t sent, void* receive,
                         size_t received, softdpu_urom_request& request) {
    const uint64_t share = operation.count * element_size(operation.type);
    operation.source = address_of(send);
    operation.target = address_of(receive);
    if (send != receive || received == 0) SOFTDPU_TRY(group.reads(send, sent * share));
    SOFTDPU_TRY(group.writes(receive, received * share));
    return group.submit(operation, request);
}

const void* start_of(const void* base, const softdpu_urom_part& part) {
    return reinterpret_cast<const void*>(address_of(base) + static_cast<uint64_t>(part.offset));
}

/// `parts` has a list for `send`, unless this is an allgatherv, and then one for `receive`.
Status submit_with_parts(OpsGroup& group, Opcode opcode, const void* send, void* receive,
                         std::span<const softdpu_urom_part> parts, softdpu_urom_request& request) {
    if (opcode == Opcode::kAllgatherv) SOFTDPU_TRY(group.reads(send, parts[group.rank()].length));
    for (const softdpu_urom_part& part : parts.first(parts.size() - group.size()))
        SOFTDPU_TRY(group.reads(start_of(send, part), part.length));
    for (const softdpu_urom_part& part : parts.last(group.size()))
        SOFTDPU_TRY(group.writes(start_of(receive, part), part.length));
    return group.submit({.opcode = opcode, .source = address_of(send), .target = address_of(receive)}, request,
                        {reinterpret_cast<const uint8_t*>(parts.data()), parts.size_bytes()});
}

}  // namespace

doca_error_t softdpu_urom_group_create(const softdpu_urom_config* config, softdpu_urom_group** group) {
    return api(NON_NULL(config, group), [&] {
        *group = nullptr;
        auto made = std::make_unique<OpsGroup>();
        SOFTDPU_TRY(made->join(*config));
        *group = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_urom_subgroup_create(softdpu_urom_group* parent, const uint32_t* ranks, uint32_t count,
                                          uint64_t id, softdpu_urom_group** group) {
    return api(NON_NULL(parent, ranks, group), [&] {
        *group = nullptr;
        auto made = std::make_unique<OpsGroup>();
        SOFTDPU_TRY(made->join_subgroup(self(parent), {ranks, count}, id));
        *group = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_urom_group_destroy(softdpu_urom_group* group) {
    return api(NON_NULL(group), [&] { return delete_if(self(group).leave(), self(group)); });
}

doca_error_t softdpu_urom_is_exposed(const softdpu_urom_group* group, const char* operation) {
    return api(NON_NULL(group, operation), [&] { return self(group).check_exposed(operation); });
}

doca_error_t softdpu_urom_test(softdpu_urom_group* group, softdpu_urom_request request) {
    return api(NON_NULL(group), [&] { return self(group).test(request); });
}

doca_error_t softdpu_urom_wait(softdpu_urom_group* group, softdpu_urom_request request) {
    return api(NON_NULL(group), [&] { return self(group).wait(request); });
}

doca_error_t softdpu_urom_test_any(softdpu_urom_group* group, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] { return self(group).test_any(*request); });
}

doca_error_t softdpu_urom_arm(softdpu_urom_group* group, int* fd) {
    return api(NON_NULL(group, fd), [&] { return self(group).arm(*fd); });
}

doca_error_t softdpu_urom_allow_any_memory(softdpu_urom_group* group) {
    return api(NON_NULL(group), [&] { return self(group).allow_any_memory(); });
}

doca_error_t softdpu_urom_memory_alloc(size_t length, void** address) {
    return api(NON_NULL(address), [&] { return allocations::allocate(length, *address); });
}

doca_error_t softdpu_urom_memory_free(void* address) {
    return api(NON_NULL(), [&] {
        if (allocations::free(address)) return DOCA_SUCCESS;
        return fail_quietly(DOCA_ERROR_NOT_FOUND, "{:#x} is not from softdpu_urom_memory_alloc", address_of(address));
    });
}

doca_error_t softdpu_urom_buffer_add(softdpu_urom_group* group, softdpu_urom_buffer* buffer, uint32_t* index,
                                     softdpu_urom_request* request) {
    return api(NON_NULL(group, buffer, index, request),
               [&] { return self(group).add_buffer(*buffer, *index, *request); });
}

doca_error_t softdpu_urom_buffer_remove(softdpu_urom_group* group, uint32_t index, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] { return self(group).remove_buffer(index, *request); });
}

doca_error_t softdpu_urom_put(softdpu_urom_group* group, const void* from, softdpu_urom_remote to, size_t length,
                              softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_one_sided(self(group), {.opcode = Opcode::kPut}, from, nullptr, {to, 1, length, 0}, *request);
    });
}

doca_error_t softdpu_urom_get(softdpu_urom_group* group, softdpu_urom_remote from, void* to, size_t length,
                              softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_one_sided(self(group), {.opcode = Opcode::kGet}, nullptr, to, {from, 1, length, 0}, *request);
    });
}

doca_error_t softdpu_urom_put_blocks(softdpu_urom_group* group, const void* from, softdpu_urom_blocks to,
                                     softdpu_urom_request* request) {
    return api(NON_NULL(group, request),
               [&] { return submit_one_sided(self(group), {.opcode = Opcode::kPut}, from, nullptr, to, *request); });
}

doca_error_t softdpu_urom_get_blocks(softdpu_urom_group* group, softdpu_urom_blocks from, void* to,
                                     softdpu_urom_request* request) {
    return api(NON_NULL(group, request),
               [&] { return submit_one_sided(self(group), {.opcode = Opcode::kGet}, nullptr, to, from, *request); });
}

doca_error_t softdpu_urom_accumulate(softdpu_urom_group* group, const void* from, softdpu_urom_blocks to,
                                     softdpu_urom_type type, softdpu_urom_op op, void* old,
                                     softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_one_sided(
            self(group),
            {.opcode = Opcode::kAccumulate, .type = field_of(number_of(type)), .op = field_of(number_of(op))}, from,
            old, to, *request);
    });
}

doca_error_t softdpu_urom_lock(softdpu_urom_group* group, uint32_t rank, uint32_t lock, softdpu_urom_lock_action action,
                               softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return self(group).submit(
            {.opcode = Opcode::kLock, .rank = rank, .op = field_of(number_of(action)), .operand = lock}, *request);
    });
}

doca_error_t softdpu_urom_fence(softdpu_urom_group* group, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] { return self(group).submit({.opcode = Opcode::kFence}, *request); });
}

doca_error_t softdpu_urom_fetch_add(softdpu_urom_group* group, softdpu_urom_remote word, size_t width, uint64_t value,
                                    uint64_t* old, softdpu_urom_request* request) {
    return api(NON_NULL(group, request),
               [&] { return submit_atomic(self(group), Opcode::kFetchAdd, word, width, value, 0, old, *request); });
}

doca_error_t softdpu_urom_swap(softdpu_urom_group* group, softdpu_urom_remote word, size_t width, uint64_t value,
                               uint64_t* old, softdpu_urom_request* request) {
    return api(NON_NULL(group, request),
               [&] { return submit_atomic(self(group), Opcode::kSwap, word, width, value, 0, old, *request); });
}

doca_error_t softdpu_urom_compare_swap(softdpu_urom_group* group, softdpu_urom_remote word, size_t width,
                                       uint64_t expected, uint64_t value, uint64_t* old,
                                       softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_atomic(self(group), Opcode::kCompareSwap, word, width, value, expected, old, *request);
    });
}

doca_error_t softdpu_urom_barrier(softdpu_urom_group* group, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] { return self(group).submit({.opcode = Opcode::kBarrier}, *request); });
}

doca_error_t softdpu_urom_broadcast(softdpu_urom_group* group, void* data, size_t length, uint32_t root,
                                    softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(self(group), {.opcode = Opcode::kBroadcast, .rank = root, .count = length}, data, 1,
                                 data, self(group).rank() == root ? 0 : 1, *request);
    });
}

doca_error_t softdpu_urom_reduce(softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                 softdpu_urom_type type, softdpu_urom_op op, uint32_t root,
                                 softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(self(group),
                                 {.opcode = Opcode::kReduce,
                                  .rank = root,
                                  .type = field_of(number_of(type)),
                                  .op = field_of(number_of(op)),
                                  .count = count},
                                 send, 1, receive, self(group).rank() == root ? 1 : 0, *request);
    });
}

doca_error_t softdpu_urom_allreduce(softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                    softdpu_urom_type type, softdpu_urom_op op, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(self(group),
                                 {.opcode = Opcode::kAllreduce,
                                  .type = field_of(number_of(type)),
                                  .op = field_of(number_of(op)),
                                  .count = count},
                                 send, 1, receive, 1, *request);
    });
}

doca_error_t softdpu_urom_allgather(softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                    softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(self(group), {.opcode = Opcode::kAllgather, .count = length}, send, 1, receive,
                                 self(group).size(), *request);
    });
}

doca_error_t softdpu_urom_alltoall(softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                   softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        const size_t size = self(group).size();
        return submit_collective(self(group), {.opcode = Opcode::kAlltoall, .count = length}, send, size, receive, size,
                                 *request);
    });
}

doca_error_t softdpu_urom_allgatherv(softdpu_urom_group* group, const void* send, void* receive,
                                     const softdpu_urom_part* parts, softdpu_urom_request* request) {
    return api(NON_NULL(group, parts, request), [&] {
        return submit_with_parts(self(group), Opcode::kAllgatherv, send, receive, {parts, self(group).size()},
                                 *request);
    });
}

doca_error_t softdpu_urom_alltoallv(softdpu_urom_group* group, const void* send, const softdpu_urom_part* send_parts,
                                    void* receive, const softdpu_urom_part* receive_parts,
                                    softdpu_urom_request* request) {
    return api(NON_NULL(group, send_parts, receive_parts, request), [&] {
        std::vector parts(send_parts, send_parts + self(group).size());
        parts.insert(parts.end(), receive_parts, receive_parts + self(group).size());
        return submit_with_parts(self(group), Opcode::kAlltoallv, send, receive, parts, *request);
    });
}

doca_error_t softdpu_urom_get_counters(softdpu_urom_group* group, softdpu_urom_counters* counters) {
    return api(NON_NULL(group, counters), [&] { return self(group).read_counters(*counters); });
}
