// SPDX-License-Identifier: Apache-2.0
// The entry points for external resources, and the operations that the DPA provider calls.
#include "libs/flow/api/external.hpp"

#include "libs/flow/api/guard.hpp"
#include "runtime/diag/finding.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

template <class H, class Body>
Status with_resource(ApiCall call, H* handle, const doca_flow_port* port, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) -> Status {
        ApiPort* owner = nullptr;
        if (port != nullptr) SOFTDPU_TRY(find_owner(port, owner));
        SOFTDPU_TRY(ExternalResources<typename H::Object>::get().check(handle, owner));
        return body(self(handle));
    });
}

template <class H>
Status destroy_resource(ApiCall call, H* handle) {
    return cleaning_up(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(ExternalResources<typename H::Object>::get().check(handle));
        ExternalResources<typename H::Object>::get().remove(handle);
        return DOCA_SUCCESS;
    });
}

Status check_resource_count(uint32_t count, uint32_t most) {
    if (count > 0 && count <= most) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "num_resources is {}; it must be from 1 to {}", count, most);
}

Status modify_selector(ApiCall call, doca_flow_port* port, doca_flow_external_resource_index_selector* selectors,
                       uint32_t offset, uint32_t operation, uint32_t first, uint32_t last) {
    return with_resource(call, selectors, port, [&](const IndexSelectors& own) {
        SOFTDPU_TRY(own.check_change(offset, operation, first, last));
        for (uint32_t index = first; index <= last; ++index)
            store_release(own.states[offset * IndexSelectors::kIndexes + index], static_cast<uint8_t>(operation));
        return DOCA_SUCCESS;
    });
}

ApiCall provider_call() { return {current_call, "", 0}; }

Status prepare_pipe(const ApiPort& port, doca_flow_pipe* pipe, uint32_t count, std::shared_ptr<PipeExport>& made) {
    return with_pipe(provider_call(), pipe, [&](Pipe& own) {
        if (&own.port() != &port) {
            return fail(DOCA_ERROR_INVALID_VALUE, "it belongs to port {}, and the context's queues to port {}",
                        own.port().id, port.id);
        }
        HashTable* table = own.hash_table();
        if (table == nullptr) {
            return fail(DOCA_ERROR_NOT_SUPPORTED, "its type is {}, and only hash pipes can be exported",
                        name_of(own.spec.kind));
        }
        SOFTDPU_TRY(table->prepare_export(own.title, own.handle(), count, made));
        if (own.size() == 0) return DOCA_SUCCESS;
        warn("its {} entries came before this call, so the DPA cannot reach them", own.size());
        diag::report(diag::Rule::kFlowNotExported, {own.handle()},
                     "{} entries were added before the pipe was prepared, so the DPA cannot reach them", own.size());
        return DOCA_SUCCESS;
    });
}

template <class T>
Status share_resource(const ApiPort& port, const void* handle, T& made) {
    return locked(provider_call(), [&](Lock& /*lock*/) {
        SOFTDPU_TRY(ExternalResources<T>::get().check(handle, &port));
        made = *static_cast<const T*>(handle);
        return DOCA_SUCCESS;
    });
}

}  // namespace

const DpaOps softdpu::flow::kDpaOps = {prepare_pipe, share_resource<IndexSelectors>, share_resource<ExternalMemory>};

doca_error_t doca_flow_external_resource_index_selector_create(doca_flow_external_resource_index_selector_cfg* cfg,
                                                               doca_flow_port* port,
                                                               doca_flow_external_resource_index_selector** selectors) {
    return with_port(NON_NULL(cfg, port, selectors), port, [&](ApiPort& own) {
        SOFTDPU_TRY(check_resource_count(cfg->num_resources, IndexSelectors::kMaxCount));
        SOFTDPU_TRY(check_enum("policy", cfg->policy, DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_POLICY_ROUND_ROBIN));
        const uint32_t count = cfg->num_resources;
        *selectors = ExternalResources<IndexSelectors>::get().add(
            {{}, Ref(&own), count, make_shared_array<uint8_t>(count * IndexSelectors::kIndexes)});
        return DOCA_SUCCESS;
    });
}

void doca_flow_external_resource_index_selector_destroy(doca_flow_external_resource_index_selector* selectors) {
    std::ignore = destroy_resource(NON_NULL(selectors), selectors);
}

doca_error_t doca_flow_external_resource_index_selector_get_max_index(
    doca_flow_external_resource_index_selector* selectors, uint32_t* index) {
    return with_resource(NON_NULL(selectors, index), selectors, nullptr, [&](const IndexSelectors& /*own*/) {
        return *index = IndexSelectors::kIndexes - 1, DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_external_resource_index_selector_modify(
    doca_flow_port* port, doca_flow_external_resource_index_selector* selectors, uint32_t offset,
    doca_flow_external_resource_index_selector_operation operation, uint32_t index) {
    return modify_selector(NON_NULL(port, selectors), port, selectors, offset, number_of(operation), index, index);
}

doca_error_t doca_flow_external_resource_index_selector_modify_range(
    doca_flow_port* port, doca_flow_external_resource_index_selector* selectors, uint32_t offset,
    doca_flow_external_resource_index_selector_operation operation, uint32_t first, uint32_t last) {
    return modify_selector(NON_NULL(port, selectors), port, selectors, offset, number_of(operation), first, last);
}

doca_error_t doca_flow_external_action_index_selector_register(uint32_t* type) {
    return api(NON_NULL(type), [] { return unsupported("external actions"); });
}

doca_error_t doca_flow_external_resource_index_selector_get_id(doca_flow_external_resource_index_selector* selectors,
                                                               uint32_t* id) {
    return api(NON_NULL(selectors, id), [] { return unsupported("external actions"); });
}

doca_error_t doca_flow_external_resource_memory_create(doca_flow_port* port,
                                                       const doca_flow_external_resource_memory_cfg* cfg,
                                                       doca_flow_external_resource_memory** memory) {
    return with_port(NON_NULL(port, cfg, memory), port, [&](ApiPort& own) {
        SOFTDPU_TRY(check_resource_count(cfg->num_resources, ExternalMemory::kMaxCount));
        SOFTDPU_TRY(check_enum("granularity", cfg->granularity, DOCA_FLOW_EXTERNAL_RESOURCE_GRANULARITY_64BIT));
        *memory = ExternalResources<ExternalMemory>::get().add(
            {{}, Ref(&own), cfg->num_resources, make_shared_array<uint64_t>(cfg->num_resources)});
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_external_resource_memory_destroy(doca_flow_external_resource_memory* memory) {
    return destroy_resource(NON_NULL(memory), memory);
}

doca_error_t doca_flow_external_resource_memory_update(doca_flow_external_resource_memory* memory, uint32_t offset,
                                                       uint64_t value, uint64_t mask) {
    return with_resource(NON_NULL(memory), memory, nullptr, [&](const ExternalMemory& own) {
        SOFTDPU_TRY(own.check_range(offset, 1));
        const std::atomic_ref word(own.values[offset]);
        for (uint64_t old = word; !word.compare_exchange_weak(old, (old & ~mask) | (value & mask));) {
        }
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_external_resource_memory_read(doca_flow_external_resource_memory* memory, uint32_t offset,
                                                     uint32_t count, uint64_t* values) {
    return with_resource(NON_NULL(memory, values), memory, nullptr, [&](const ExternalMemory& own) {
        SOFTDPU_TRY(own.check_range(offset, count));
        for (uint32_t i = 0; i < count; ++i) values[i] = load_acquire(own.values[offset + i]);
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_flow_pipe_cfg_set_index_selector(doca_flow_pipe_cfg* cfg,
                                                      doca_flow_external_resource_index_selector* selectors,
                                                      uint32_t offset) {
    return with_resource(NON_NULL(cfg, selectors), selectors, nullptr, [&](const IndexSelectors& own) {
        SOFTDPU_TRY(ExternalResources<IndexSelectors>::get().check(selectors, self(cfg).port.get()));
        SOFTDPU_TRY(own.check_offset(offset));
        self(cfg).spec.controls.states = {own.states, &own.states[offset * IndexSelectors::kIndexes]};
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_flow_pipe_cfg_set_memory(doca_flow_pipe_cfg* cfg, doca_flow_external_resource_memory* memory,
                                              uint32_t offset) {
    return with_resource(NON_NULL(cfg, memory), memory, nullptr, [&](const ExternalMemory& own) {
        SOFTDPU_TRY(ExternalResources<ExternalMemory>::get().check(memory, self(cfg).port.get()));
        SOFTDPU_TRY(own.check_range(offset, 1));
        self(cfg).spec.controls.values = {own.values, &own.values[offset]};
        self(cfg).spec.controls.value_count = own.count - offset;
        return DOCA_SUCCESS;
    });
}
