// SPDX-License-Identifier: Apache-2.0
// The entry points of doca_flow_dpa_provider_dev.h. They validate a request as far as possible when it is posted.
#include <algorithm>

#include "libs/flow/dpa/process.hpp"

using namespace softdpu;
using namespace softdpu::flow;
using namespace softdpu::flow::dpa;
using Op = WorkRequest::Op;

namespace {

/// Runs `body` with the exported object and the work queue, and then flushes the queue if `flush` is set.
template <class Body>
Status on_queue(ApiCall call, doca_flow_dpa_addr address, uint32_t type, uint32_t number, bool flush, Body&& body) {
    return api(call, [&] {
        if (current_thread == nullptr) [[unlikely]]
            return fail(DOCA_ERROR_NOT_PERMITTED, "this call is for DPA threads; see softdpu_dpa_thread_start");
        const ExportedObject* object = current_thread->process.find(address);
        if (object == nullptr) [[unlikely]]
            return fail(DOCA_ERROR_INVALID_VALUE, "{:#x} is not the address of an export of this process", +address);
        if (type >= std::size(kQueueTypeNames)) [[unlikely]]
            return fail(DOCA_ERROR_NOT_SUPPORTED, "there are no queues of type {}", +type);
        const auto& queues = (*object->queues)[type];
        if (number >= queues.size()) [[unlikely]] {
            return fail(queues.empty() ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE,
                        "the queue is {}, and the context has {} of type {}", +number, queues.size(),
                        kQueueTypeNames[type]);
        }
        WorkQueue& queue = *queues[number];
        SOFTDPU_TRY(queue.claim(*current_thread));
        SOFTDPU_TRY(body(*object, queue));
        if (flush) queue.flush(current_thread->process);
        return DOCA_SUCCESS;
    });
}

Status check_kind(const ExportedObject& object, ExportedObject::Kind kind) {
    if (object.kind == kind) [[likely]]
        return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_SUPPORTED, "the address is that of {}, and this call is for {}",
                ExportedObject::kKindNames[static_cast<size_t>(object.kind)],
                ExportedObject::kKindNames[static_cast<size_t>(kind)]);
}

[[gnu::always_inline]] inline Status check_entry_change(const PipeExport& pipe, Op op, uint32_t index, uint64_t value) {
    if (index >= pipe.count) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the index is {}, and {} exports {} entries", +index, pipe.title,
                    pipe.count);
    }
    if (op == Op::kEntryState) {
        if (pipe.states) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "{} cannot avoid an index; that needs algorithms among RANDOM, ROUND_ROBIN and SELECT_ENABLED",
                    pipe.title);
    }
    if (pipe.value_bits == 0) {
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "{} has no path selector; its actions must leave exactly one field, of at most 32 bits, to entries",
                    pipe.title);
    }
    if (value >> pipe.value_bits == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the value is {}, and the path selector of {} has {} bits", +value,
                pipe.title, pipe.value_bits);
}

template <Op op>
Status change_entry(ApiCall call, doca_flow_dpa_addr pipe, uint16_t number, uint32_t index, uint32_t value,
                    bool flush) {
    return on_queue(call, pipe, DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL, number, flush,
                    [&](const ExportedObject& object, WorkQueue& queue) {
                        SOFTDPU_TRY(check_kind(object, ExportedObject::Kind::kPipe));
                        SOFTDPU_TRY(check_entry_change(*object.pipe, op, index, value));
                        SOFTDPU_TRY(queue.check_room(1));
                        queue.post({pipe, value, index, 1, op});
                        return DOCA_SUCCESS;
                    });
}

/// Posts `count` items, at most `step` to a request. `request(first, size)` builds each request.
template <class Make>
Status post_range(WorkQueue& queue, uint32_t count, uint32_t step, Make&& request) {
    SOFTDPU_TRY(queue.check_room((count + step - 1) / step));
    for (uint32_t done = 0; done < count; done += step)
        queue.post(request(done, static_cast<uint8_t>(std::min(step, count - done))));
    return DOCA_SUCCESS;
}

}  // namespace

doca_error_t doca_flow_queue_flush(doca_flow_dpa_addr any, doca_flow_dpa_queue_type type, uint16_t queue) {
    return on_queue(NON_NULL(), any, number_of(type), queue, true,
                    [](const ExportedObject& /*object*/, WorkQueue& /*own*/) { return DOCA_SUCCESS; });
}

doca_error_t doca_flow_queue_poll_completion(doca_flow_dpa_addr any, doca_flow_dpa_queue_type type, uint16_t queue,
                                             uint32_t most, doca_flow_dpa_completion_stats* stats) {
    return on_queue(
        NON_NULL(stats), any, number_of(type), queue, false,
        [&](const ExportedObject& /*object*/, WorkQueue& own) { return *stats = own.poll(most), DOCA_SUCCESS; });
}

doca_error_t doca_flow_pipe_hash_disable_index(doca_flow_dpa_addr pipe, uint16_t queue, uint32_t index, bool flush) {
    return change_entry<Op::kEntryState>(NON_NULL(), pipe, queue, index, kDisabled, flush);
}

doca_error_t doca_flow_pipe_hash_enable_index(doca_flow_dpa_addr pipe, uint16_t queue, uint32_t index, bool flush) {
    return change_entry<Op::kEntryState>(NON_NULL(), pipe, queue, index, kEnabled, flush);
}

doca_error_t doca_flow_pipe_hash_replace_index(doca_flow_dpa_addr pipe, uint16_t queue, uint32_t index, uint32_t value,
                                               bool flush) {
    return change_entry<Op::kEntryValue>(NON_NULL(), pipe, queue, index, value, flush);
}

doca_error_t softdpu_dpa_selector_modify(doca_flow_dpa_addr selectors, uint16_t queue, uint32_t offset,
                                         doca_flow_external_resource_index_selector_operation operation, uint32_t first,
                                         uint32_t last, bool flush) {
    const auto post = [&](const ExportedObject& object, WorkQueue& own) {
        SOFTDPU_TRY(check_kind(object, ExportedObject::Kind::kSelectors));
        SOFTDPU_TRY(object.selectors.check_change(offset, number_of(operation), first, last));
        const uint32_t start = offset * IndexSelectors::kIndexes + first;
        return post_range(own, last - first + 1, WorkQueue::kIndexesPerRequest, [&](uint32_t done, uint8_t count) {
            return WorkRequest{selectors, number_of(operation), start + done, count, Op::kSelector};
        });
    };
    return on_queue(NON_NULL(), selectors, DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_WRITE, queue, flush, post);
}

doca_error_t softdpu_dpa_memory_update(doca_flow_dpa_addr memory, uint16_t queue, uint32_t offset, uint64_t value,
                                       bool flush) {
    const auto post = [&](const ExportedObject& object, WorkQueue& own) {
        SOFTDPU_TRY(check_kind(object, ExportedObject::Kind::kMemory));
        SOFTDPU_TRY(object.memory.check_range(offset, 1));
        SOFTDPU_TRY(own.check_room(1));
        own.post({memory, value, offset, 1, Op::kWrite});
        return DOCA_SUCCESS;
    };
    return on_queue(NON_NULL(), memory, DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_WRITE, queue, flush, post);
}

doca_error_t softdpu_dpa_memory_read(doca_flow_dpa_addr memory, uint16_t queue, uint32_t offset, uint32_t count,
                                     uint64_t* values, bool flush) {
    const auto post = [&](const ExportedObject& object, WorkQueue& own) {
        SOFTDPU_TRY(check_kind(object, ExportedObject::Kind::kMemory));
        SOFTDPU_TRY(object.memory.check_range(offset, count));
        return post_range(own, count, WorkQueue::kWordsPerRequest, [&](uint32_t done, uint8_t words) {
            return WorkRequest{memory, reinterpret_cast<uintptr_t>(values + done), offset + done, words, Op::kRead};
        });
    };
    return on_queue(NON_NULL(values), memory, DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_READ, queue, flush, post);
}
