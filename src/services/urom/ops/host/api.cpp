// SPDX-License-Identifier: Apache-2.0
// The entry points of softdpu/urom_ops.h.
#include "services/urom/ops/host/group.hpp"

using namespace softdpu;
using namespace softdpu::urom::ops;

namespace {

BufferLocation location_of(const softdpu_urom_remote& remote) { return {remote.buffer, remote.offset}; }

OpCommand atomic_operation(Opcode opcode, const softdpu_urom_remote& word, size_t width, uint64_t value,
                           uint64_t expected = 0) {
    return {.opcode = opcode,
            .rank = word.rank,
            .target = location_of(word),
            .count = width,
            .operand = value,
            .expected = expected};
}

Status submit_collective(OpsGroup& group, OpCommand operation, const void* send, const void* receive,
                         softdpu_urom_request& request) {
    operation.source = group.locate(send);
    operation.target = group.locate(receive);
    return group.submit(operation, request);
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

doca_error_t softdpu_urom_group_destroy(softdpu_urom_group* group) {
    return api(NON_NULL(group), [&] { std::unique_ptr<OpsGroup>(&self(group))->leave(); });
}

doca_error_t softdpu_urom_test(softdpu_urom_group* group, softdpu_urom_request request) {
    return api(NON_NULL(group), [&] { return self(group).test(request); });
}

doca_error_t softdpu_urom_wait(softdpu_urom_group* group, softdpu_urom_request request) {
    return api(NON_NULL(group), [&] { return self(group).wait(request); });
}

doca_error_t softdpu_urom_put(softdpu_urom_group* group, const void* from, softdpu_urom_remote to, size_t length,
                              softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        const BufferLocation source = self(group).locate(from);
        return self(group).submit(
            {.opcode = Opcode::kPut, .rank = to.rank, .source = source, .target = location_of(to), .count = length},
            *request);
    });
}

doca_error_t softdpu_urom_get(softdpu_urom_group* group, softdpu_urom_remote from, void* to, size_t length,
                              softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        const BufferLocation target = self(group).locate(to);
        return self(group).submit(
            {.opcode = Opcode::kGet, .rank = from.rank, .source = location_of(from), .target = target, .count = length},
            *request);
    });
}

doca_error_t softdpu_urom_fence(softdpu_urom_group* group, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] { return self(group).submit({.opcode = Opcode::kFence}, *request); });
}

doca_error_t softdpu_urom_fetch_add(softdpu_urom_group* group, softdpu_urom_remote word, size_t width, uint64_t value,
                                    uint64_t* old, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return self(group).submit(atomic_operation(Opcode::kFetchAdd, word, width, value), *request, old);
    });
}

doca_error_t softdpu_urom_swap(softdpu_urom_group* group, softdpu_urom_remote word, size_t width, uint64_t value,
                               uint64_t* old, softdpu_urom_request* request) {
    return api(NON_NULL(group, request),
               [&] { return self(group).submit(atomic_operation(Opcode::kSwap, word, width, value), *request, old); });
}

doca_error_t softdpu_urom_compare_swap(softdpu_urom_group* group, softdpu_urom_remote word, size_t width,
                                       uint64_t expected, uint64_t value, uint64_t* old,
                                       softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return self(group).submit(atomic_operation(Opcode::kCompareSwap, word, width, value, expected), *request, old);
    });
}

doca_error_t softdpu_urom_barrier(softdpu_urom_group* group, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] { return self(group).submit({.opcode = Opcode::kBarrier}, *request); });
}

doca_error_t softdpu_urom_broadcast(softdpu_urom_group* group, void* data, size_t length, uint32_t root,
                                    softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(self(group), {.opcode = Opcode::kBroadcast, .rank = root, .count = length}, data, data,
                                 *request);
    });
}

doca_error_t softdpu_urom_reduce(softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                 softdpu_urom_type type, softdpu_urom_op op, uint32_t root,
                                 softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(
            self(group),
            {.opcode = Opcode::kReduce, .rank = root, .type = number_of(type), .op = number_of(op), .count = count},
            send, receive, *request);
    });
}

doca_error_t softdpu_urom_allreduce(softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                    softdpu_urom_type type, softdpu_urom_op op, softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(
            self(group), {.opcode = Opcode::kAllreduce, .type = number_of(type), .op = number_of(op), .count = count},
            send, receive, *request);
    });
}

doca_error_t softdpu_urom_allgather(softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                    softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(self(group), {.opcode = Opcode::kAllgather, .count = length}, send, receive, *request);
    });
}

doca_error_t softdpu_urom_alltoall(softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                   softdpu_urom_request* request) {
    return api(NON_NULL(group, request), [&] {
        return submit_collective(self(group), {.opcode = Opcode::kAlltoall, .count = length}, send, receive, *request);
    });
}

doca_error_t softdpu_urom_get_counters(softdpu_urom_group* group, softdpu_urom_counters* counters) {
    return api(NON_NULL(group, counters), [&] { return self(group).read_counters(*counters); });
}
