// SPDX-License-Identifier: Apache-2.0
// The entry points for shared resources.
#include "libs/flow/api/guard.hpp"
#include "libs/flow/api/lower/resources.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

/// Runs `body` on the pool of `port`, or on the library's pool if `port` is null. The caller holds the rule lock.
template <class Body>
Status in_pool(doca_flow_port* port, const doca_flow_shared_resource_type& type, Body&& body) {
    const FlowLibrary& library = FlowLibrary::get();
    ResourceKind kind{};
    SOFTDPU_TRY(library.check_ready());
    SOFTDPU_TRY(lower_resource_type(number_of(type), kind));
    if (port != nullptr) SOFTDPU_TRY(check_port(port));
    if (library.spec().resources_by_port == (port != nullptr))
        return body(port != nullptr ? self(port).pool() : *library.pool(), kind);
    return fail(DOCA_ERROR_BAD_STATE, "this call is for the resource mode {}; see doca_flow_cfg_set_resource_mode",
                port != nullptr ? "PORT" : "SYSTEM");
}

template <class Body>
Status with_pool(ApiCall call, doca_flow_port* port, const doca_flow_shared_resource_type& type, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) { return in_pool(port, type, body); });
}

Status query_shared(ApiCall call, doca_flow_port* port, const doca_flow_shared_resource_type& type, const uint32_t* ids,
                    doca_flow_resource_query* results, uint32_t count) {
    return shared(call, [&](QueueLock& /*lock*/) {
        return in_pool(port, type, [&](ResourcePool& pool, ResourceKind kind) {
            if (kind != kCounterResource && kind != kAssociationResource)
                return fail(DOCA_ERROR_NOT_SUPPORTED, "a shared {} has nothing to query", name_of(kind));
            for (const uint32_t id : std::span(ids, count)) {
                RefCounted* resource = nullptr;
                SOFTDPU_TRY(pool.find(kind, id, resource));
                if (kind == kCounterResource) {
                    fill_query(static_cast<CounterResource*>(resource)->counter.read(), *results++);
                } else {
                    (results++)->ipsec_sa.current_sn =
                        static_cast<AssociationResource*>(resource)->get().current_number();
                }
            }
            return DOCA_SUCCESS;
        });
    });
}

}  // namespace

doca_error_t doca_flow_port_shared_resource_get(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                uint32_t* id) {
    return with_pool(NON_NULL(port, id), port, type,
                     [&](ResourcePool& pool, ResourceKind kind) { return pool.get_id(kind, *id); });
}

doca_error_t doca_flow_port_shared_resource_put(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                uint32_t id) {
    return cleaning_up(NON_NULL(port), [&](Lock& /*lock*/) {
        FlowLibrary::get().free_retired();
        return in_pool(port, type, [&](ResourcePool& pool, ResourceKind kind) { return pool.put_id(kind, id); });
    });
}

doca_error_t doca_flow_port_shared_resource_set_cfg(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                    uint32_t id, doca_flow_shared_resource_cfg* cfg) {
    return with_pool(NON_NULL(port, cfg), port, type,
                     [&](ResourcePool& pool, ResourceKind kind) { return configure_shared(pool, kind, id, *cfg); });
}

doca_error_t doca_flow_port_shared_resources_query(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                   uint32_t* ids, doca_flow_resource_query* results, uint32_t count) {
    return query_shared(NON_NULL(port, ids, results), port, type, ids, results, count);
}

doca_error_t doca_flow_shared_resource_set_cfg(doca_flow_shared_resource_type type, uint32_t id,
                                               doca_flow_shared_resource_cfg* cfg) {
    return with_pool(NON_NULL(cfg), nullptr, type,
                     [&](ResourcePool& pool, ResourceKind kind) { return configure_shared(pool, kind, id, *cfg); });
}

doca_error_t doca_flow_shared_resources_bind(doca_flow_shared_resource_type type, uint32_t* ids, uint32_t count,
                                             void* /*owner*/) {
    // Every port can use the library's resources, so binding only validates the ids.
    return with_pool(NON_NULL(ids), nullptr, type, [&](ResourcePool& pool, ResourceKind kind) {
        RefCounted* resource = nullptr;
        for (const uint32_t id : std::span(ids, count)) SOFTDPU_TRY(pool.find(kind, id, resource));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_shared_resources_query(doca_flow_shared_resource_type type, uint32_t* ids,
                                              doca_flow_resource_query* results, uint32_t count) {
    return query_shared(NON_NULL(ids, results), nullptr, type, ids, results, count);
}
