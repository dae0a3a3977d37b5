// SPDX-License-Identifier: Apache-2.0
// The entry points of doca_flow_dpa_provider.h and softdpu/dpa.h.
#include "libs/flow/dpa/context.hpp"

using namespace softdpu;
using namespace softdpu::flow::dpa;

namespace {

template <class Body>
Status with_context(ApiCall call, doca_flow_dpa_ctx* ctx, Body&& body) {
    return api(call, [&] {
        SOFTDPU_TRY(self(ctx).process().check_own());
        const MutexLock lock(self(ctx).mutex);
        return body(self(ctx));
    });
}

template <class Export>
Status destroy_export(ApiCall call, doca_flow_dpa_ctx* ctx, const Export* exported) {
    return api(call, [&] {
        if (self(ctx).process().inherited()) return DOCA_SUCCESS;
        const MutexLock lock(self(ctx).mutex);
        return self(ctx).destroy(exported);
    });
}

template <class Object>
Status destroy(Object& object, const DpaProcess& process) {
    if (!process.inherited()) return delete_if(object.check_idle(), object);
    keep_forever(&object);
    return DOCA_SUCCESS;
}

}  // namespace

doca_error_t softdpu_dpa_process_create(doca_dev* dev, flexio_process** process) {
    return api(NON_NULL(dev, process), [&] {
        SOFTDPU_TRY(DpaProcess::check_device(self(dev)));
        *process = new DpaProcess(self(dev));
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_dpa_process_destroy(flexio_process* process) {
    return api(NON_NULL(process), [&] { return destroy(self(process), self(process)); });
}

doca_error_t softdpu_dpa_thread_start(flexio_process* process, softdpu_dpa_kernel_cb_t kernel, void* argument,
                                      softdpu_dpa_thread** thread) {
    return api(NON_NULL(process, kernel, thread), [&] { return self(process).start(kernel, argument, *thread); });
}

doca_error_t softdpu_dpa_thread_join(softdpu_dpa_thread* thread, uint64_t* result) {
    return api(NON_NULL(thread), [&] { return self(thread).process.join(self(thread), result); });
}

doca_error_t doca_flow_dpa_init(flexio_process* process, doca_flow_dpa_ctx** ctx) {
    return api(NON_NULL(process, ctx), [&] {
        SOFTDPU_TRY(self(process).check_own());
        *ctx = new DpaContext(self(process));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_dpa_destroy(doca_flow_dpa_ctx* ctx) {
    return api(NON_NULL(ctx), [&] { return destroy(self(ctx), self(ctx).process()); });
}

doca_error_t doca_flow_dpa_queues_create(doca_flow_dpa_ctx* ctx, doca_flow_port* port,
                                         const doca_flow_dpa_queue_cfg* cfgs, uint32_t count) {
    return with_context(NON_NULL(ctx, port, cfgs), ctx,
                        [&](DpaContext& own) { return own.create_queues(port, {cfgs, count}); });
}

doca_error_t doca_flow_dpa_pipe_export_prepare(doca_flow_dpa_ctx* ctx, doca_flow_pipe* pipe, uint32_t nr_entries,
                                               doca_flow_dpa_pipe** dpa_pipe) {
    return with_context(NON_NULL(ctx, pipe, dpa_pipe), ctx,
                        [&](DpaContext& own) { return own.prepare(pipe, nr_entries, *dpa_pipe); });
}

doca_error_t doca_flow_dpa_pipe_export(doca_flow_dpa_ctx* ctx, doca_flow_dpa_pipe* dpa_pipe) {
    return with_context(NON_NULL(ctx, dpa_pipe), ctx, [&](DpaContext& own) { return own.export_pipe(dpa_pipe); });
}

doca_error_t doca_flow_dpa_pipe_get_device_addr(doca_flow_dpa_ctx* ctx, doca_flow_dpa_pipe* dpa_pipe,
                                                doca_flow_dpa_addr* address) {
    return with_context(NON_NULL(ctx, dpa_pipe, address), ctx,
                        [&](DpaContext& own) { return own.get_address(dpa_pipe, *address); });
}

doca_error_t doca_flow_dpa_pipe_destroy(doca_flow_dpa_ctx* ctx, doca_flow_dpa_pipe* dpa_pipe) {
    return destroy_export(NON_NULL(ctx, dpa_pipe), ctx, dpa_pipe);
}

doca_error_t doca_flow_dpa_external_resource_export(doca_flow_dpa_ctx* ctx, doca_flow_dpa_external_resource_type type,
                                                    void* resource, doca_flow_dpa_external_resource** dpa_resource) {
    return with_context(NON_NULL(ctx, resource, dpa_resource), ctx,
                        [&](DpaContext& own) { return own.export_resource(number_of(type), resource, *dpa_resource); });
}

doca_error_t doca_flow_dpa_external_resource_get_device_addr(doca_flow_dpa_ctx* ctx,
                                                             doca_flow_dpa_external_resource* dpa_resource,
                                                             doca_flow_dpa_addr* address) {
    return with_context(NON_NULL(ctx, dpa_resource, address), ctx,
                        [&](DpaContext& own) { return own.get_address(dpa_resource, *address); });
}

doca_error_t doca_flow_dpa_external_resource_destroy(doca_flow_dpa_ctx* ctx,
                                                     doca_flow_dpa_external_resource* dpa_resource) {
    return destroy_export(NON_NULL(ctx, dpa_resource), ctx, dpa_resource);
}
