// SPDX-License-Identifier: Apache-2.0
// The entry points for initialisation, ports and shared resources.
#include "libs/flow/api/guard.hpp"
#include "libs/flow/datapath.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

/// Runs `body` on the resource pool of `port`, or on the library's pool if `port` is null.
template <class Body>
Status with_pool(ApiCall call, doca_flow_port* port, const doca_flow_shared_resource_type& type, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        ResourcePool* pool = nullptr;
        SOFTDPU_TRY(FlowLibrary::get().find_pool(port, number_of(type), pool));
        return body(*pool);
    });
}

}  // namespace

doca_error_t doca_flow_cfg_create(doca_flow_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new FlowConfig; });
}

doca_error_t doca_flow_cfg_destroy(doca_flow_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

doca_error_t doca_flow_cfg_set_mode_args(doca_flow_cfg* cfg, const char* mode) {
    return api(NON_NULL(cfg, mode), [&] { self(cfg).mode = mode; });
}

FLOW_SETTER_SHIM(doca_flow_cfg, pipe_queues, uint16_t, queues)
FLOW_SETTER_SHIM(doca_flow_cfg, queue_depth, uint32_t, queue_depth)
FLOW_SETTER_SHIM(doca_flow_cfg, cb_entry_process, doca_flow_entry_process_cb, on_entry)
FLOW_SETTER_SHIM(doca_flow_cfg, cb_pipe_process, doca_flow_pipe_process_cb, on_pipe)
FLOW_SETTER_SHIM(doca_flow_cfg, nr_counters, uint32_t, allowed[DOCA_FLOW_SHARED_RESOURCE_COUNTER])
FLOW_SETTER_SHIM(doca_flow_cfg, nr_meters, uint32_t, allowed[DOCA_FLOW_SHARED_RESOURCE_METER])

doca_error_t doca_flow_cfg_set_resource_mode(doca_flow_cfg* cfg, doca_flow_resource_mode mode) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the mode", mode, DOCA_FLOW_RESOURCE_MODE_PORT));
        self(cfg).resources_by_port = mode == DOCA_FLOW_RESOURCE_MODE_PORT;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_cfg_set_nr_shared_resource(doca_flow_cfg* cfg, uint32_t count,
                                                  doca_flow_shared_resource_type type) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the type", type, DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA));
        self(cfg).shared[type] = count;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_cfg_set_nr_acl_collisions(doca_flow_cfg* cfg, uint8_t /*count*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_cfg_set_rss_key(doca_flow_cfg* cfg, const uint8_t* key, uint32_t length) {
    return api(NON_NULL(cfg, key), [&] {
        RssKey& own = self(cfg).rss_key;
        if (length != own.size())
            return fail(DOCA_ERROR_INVALID_VALUE, "the key has {} bytes; it must have {}", length, own.size());
        std::copy_n(key, length, own.begin());
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_cfg_set_definitions(doca_flow_cfg* cfg, const doca_flow_definitions* definitions) {
    return api(NON_NULL(cfg, definitions), [] { return unsupported("Flow's definitions and custom headers"); });
}

doca_error_t doca_flow_init(doca_flow_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { return FlowLibrary::get().init(self(cfg)); });
}

void doca_flow_destroy() {
    api_void(NON_NULL(), [] { FlowLibrary::get().destroy(); });
}

doca_error_t doca_flow_port_cfg_create(doca_flow_port_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new PortConfig; });
}

doca_error_t doca_flow_port_cfg_destroy(doca_flow_port_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

FLOW_SETTER_SHIM(doca_flow_port_cfg, port_id, uint16_t, id)
FLOW_SETTER_SHIM(doca_flow_port_cfg, priv_data_size, uint16_t, private_size)

doca_error_t doca_flow_port_cfg_set_dev(doca_flow_port_cfg* cfg, doca_dev* dev) {
    return api(NON_NULL(cfg, dev), [&] { self(cfg).device = &self(dev); });
}

doca_error_t doca_flow_port_cfg_set_nr_resources(doca_flow_port_cfg* cfg, doca_flow_resource resource, uint32_t count) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the resource", resource, DOCA_FLOW_RESOURCE_IPSEC_SA));
        self(cfg).allowed[resource] = count;  // DOCA's two enums of resource types have the same order.
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_port_cfg_set_devargs(doca_flow_port_cfg* cfg, const char* devargs) {
    return api(NON_NULL(cfg, devargs), [] {});
}

doca_error_t doca_flow_port_cfg_set_actions_mem_size(doca_flow_port_cfg* cfg, uint32_t /*size*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_port_cfg_set_service_threads_core(doca_flow_port_cfg* cfg, uint32_t /*core*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_port_cfg_set_service_threads_cycle(doca_flow_port_cfg* cfg, uint32_t /*milliseconds*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_port_cfg_set_dev_rep(doca_flow_port_cfg* cfg, doca_dev_rep* representor) {
    return api(NON_NULL(cfg, representor), [] { return unsupported("Flow's switch mode"); });
}

doca_error_t doca_flow_port_cfg_set_operation_state(doca_flow_port_cfg* cfg, doca_flow_port_operation_state /*state*/) {
    return api(NON_NULL(cfg), [] { return unsupported("Flow's hot upgrade"); });
}

doca_error_t doca_flow_port_operation_state_modify(doca_flow_port* port, doca_flow_port_operation_state /*state*/) {
    return api(NON_NULL(port), [] { return unsupported("Flow's hot upgrade"); });
}

doca_flow_port* doca_flow_port_switch_get(const doca_flow_port* /*port*/) {
    api_void(NON_NULL(), [] { return unsupported("Flow's switch mode"); });
    return nullptr;
}

doca_error_t doca_flow_port_start(const doca_flow_port_cfg* cfg, doca_flow_port** port) {
    return api(NON_NULL(cfg, port), [&] { return FlowLibrary::get().start_port(self(cfg), *port); });
}

doca_error_t doca_flow_port_stop(doca_flow_port* port) {
    return api(NON_NULL(port), [&] { return FlowLibrary::get().stop_port(port); });
}

void doca_flow_port_pipes_flush(doca_flow_port* port) {
    api_void(NON_NULL(port), [&] { return FlowLibrary::get().flush_port(port); });
}

doca_error_t doca_flow_port_pair(doca_flow_port* port, doca_flow_port* other) {
    return with_port(NON_NULL(port, other), port, [&](Port& own) {
        SOFTDPU_TRY(FlowLibrary::get().check_port(other));
        if (port == other) return fail(DOCA_ERROR_INVALID_VALUE, "port {} cannot be paired with itself", own.id);
        own.pairs.insert(self(other).id);
        return DOCA_SUCCESS;
    });
}

uint8_t* doca_flow_port_priv_data(doca_flow_port* port) {
    return api_value(NON_NULL(port), [&] { return self(port).private_data.data(); });
}

doca_error_t doca_flow_port_update_default_miss(doca_flow_port* port, doca_flow_port_default_miss_type type,
                                                bool count) {
    return with_port(NON_NULL(port), port, [&](Port& own) {
        SOFTDPU_TRY(check_enum("the type", type, DOCA_FLOW_PORT_DEFAULT_MISS_DROP));
        return own.set_default_miss(type, count);
    });
}

doca_error_t doca_flow_port_query_default_miss(doca_flow_port* port, doca_flow_resource_query* result) {
    return with_port(NON_NULL(port, result), port, [&](Port& own) { return own.query_default_miss(*result); });
}

doca_error_t doca_flow_port_shared_resource_get(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                uint32_t* id) {
    return with_pool(NON_NULL(port, id), port, type, [&](ResourcePool& pool) { return pool.get_id(type, *id); });
}

doca_error_t doca_flow_port_shared_resource_put(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                uint32_t id) {
    if (FlowLibrary::inherited()) return do_nothing(NON_NULL(port));
    return with_pool(NON_NULL(port), port, type, [&](ResourcePool& pool) { return pool.put_id(type, id); });
}

doca_error_t doca_flow_port_shared_resource_set_cfg(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                    uint32_t id, doca_flow_shared_resource_cfg* cfg) {
    return with_pool(NON_NULL(port, cfg), port, type,
                     [&](ResourcePool& pool) { return pool.configure(type, id, *cfg); });
}

doca_error_t doca_flow_port_shared_resources_query(doca_flow_port* port, doca_flow_shared_resource_type type,
                                                   uint32_t* ids, doca_flow_resource_query* results, uint32_t count) {
    return with_pool(NON_NULL(port, ids, results), port, type,
                     [&](ResourcePool& pool) { return pool.query(type, {ids, count}, results); });
}

doca_error_t doca_flow_shared_resource_set_cfg(doca_flow_shared_resource_type type, uint32_t id,
                                               doca_flow_shared_resource_cfg* cfg) {
    return with_pool(NON_NULL(cfg), nullptr, type, [&](ResourcePool& pool) { return pool.configure(type, id, *cfg); });
}

doca_error_t doca_flow_shared_resources_bind(doca_flow_shared_resource_type type, uint32_t* ids, uint32_t count,
                                             void* /*owner*/) {
    // Every port can use the library's resources, so binding only validates the ids.
    return with_pool(NON_NULL(ids), nullptr, type, [&](ResourcePool& pool) {
        std::shared_ptr<FlowResource> resource;
        for (const uint32_t id : std::span(ids, count)) SOFTDPU_TRY(pool.find(type, id, resource));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_shared_resources_query(doca_flow_shared_resource_type type, uint32_t* ids,
                                              doca_flow_resource_query* results, uint32_t count) {
    return with_pool(NON_NULL(ids, results), nullptr, type,
                     [&](ResourcePool& pool) { return pool.query(type, {ids, count}, results); });
}

doca_error_t softdpu_flow_port_receive(doca_flow_port* port, const softdpu_flow_packet* packets, size_t count) {
    return api(NON_NULL(port, packets), [&] { return run_packets(self(port), false, {packets, count}); });
}

doca_error_t softdpu_flow_port_transmit(doca_flow_port* port, const softdpu_flow_packet* packets, size_t count) {
    return api(NON_NULL(port, packets), [&] { return run_packets(self(port), true, {packets, count}); });
}

doca_error_t softdpu_flow_port_set_sink(doca_flow_port* port, softdpu_flow_exit exit, softdpu_flow_sink_cb_t sink,
                                        void* cookie) {
    if (FlowLibrary::inherited() && sink == nullptr) return do_nothing(NON_NULL(port));
    return with_port(NON_NULL(port), port, [&](Port& own) {
        SOFTDPU_TRY(check_enum("the exit", exit, SOFTDPU_FLOW_EXIT_KERNEL));
        own.sinks[exit].replace(sink != nullptr ? new Port::Sink{sink, cookie} : nullptr);
        retired().drain();
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_flow_port_get_counters(doca_flow_port* port, softdpu_flow_port_counters* counters) {
    return api(NON_NULL(port, counters), [&] {
        SOFTDPU_TRY(FlowLibrary::check_own());
        *counters = self(port).read_counters();
        return DOCA_SUCCESS;
    });
}

void softdpu_flow_set_port_watcher(softdpu_flow_port_watcher_cb_t watcher) { FlowLibrary::get().watcher = watcher; }
