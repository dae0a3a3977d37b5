/* SPDX-License-Identifier: Apache-2.0 */
/* The host's half of letting DPA threads change a Flow port's hash pipes and resources. docs/reference/flow-dpa.md is
 * the manual, and says which signatures are ours. Any thread may call. */
#ifndef DOCA_FLOW_DPA_PROVIDER_H_
#define DOCA_FLOW_DPA_PROVIDER_H_

#include <doca_flow.h>
#include <softdpu/flow_dpa_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_dpa_ctx;
struct doca_flow_dpa_external_resource;
struct doca_flow_dpa_pipe;
struct flexio_process; /* From softdpu/dpa.h. */

/* A context serves one port. It cannot be destroyed while it has pipes or resources, which gives IN_USE. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_init(struct flexio_process* process, struct doca_flow_dpa_ctx** ctx);
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_destroy(struct doca_flow_dpa_ctx* ctx);

struct doca_flow_dpa_queue_cfg {
    enum doca_flow_dpa_queue_type queue_type;
    uint32_t queue_size; /* A power of two, up to 65536. */
    uint16_t num_queues; /* 1 to 256. They are numbered from 0 within their type. */
};

/* Once for a context and for a port, which must be on the process's device. Each type may be named once. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_queues_create(struct doca_flow_dpa_ctx* ctx, struct doca_flow_port* port,
                                                           const struct doca_flow_dpa_queue_cfg* cfgs, uint32_t count);

/* ---- Hash pipes: prepare, add and process entries, export, and take the address. The DPA reaches only the entries
 * that were added between prepare and export, at indexes below `nr_entries`. A pipe can be prepared once. */

DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_export_prepare(struct doca_flow_dpa_ctx* ctx,
                                                                 struct doca_flow_pipe* pipe, uint32_t nr_entries,
                                                                 struct doca_flow_dpa_pipe** dpa_pipe);
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_export(struct doca_flow_dpa_ctx* ctx,
                                                         struct doca_flow_dpa_pipe* dpa_pipe);
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_get_device_addr(struct doca_flow_dpa_ctx* ctx,
                                                                  struct doca_flow_dpa_pipe* dpa_pipe,
                                                                  doca_flow_dpa_addr* address);
/* The Flow pipe stays, as the DPA left it. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_destroy(struct doca_flow_dpa_ctx* ctx,
                                                          struct doca_flow_dpa_pipe* dpa_pipe);

/* ---- External resources */

enum doca_flow_dpa_external_resource_type {
    DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_INDEX_SELECTOR, /* Needs RESOURCES_WRITE queues. */
    DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_MEMORY          /* Needs those, or RESOURCES_READ ones. */
};

/* `resource` is a doca_flow_external_resource_index_selector or _memory of the context's port. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_dpa_external_resource_export(struct doca_flow_dpa_ctx* ctx, enum doca_flow_dpa_external_resource_type type,
                                       void* resource, struct doca_flow_dpa_external_resource** dpa_resource);
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_external_resource_get_device_addr(
    struct doca_flow_dpa_ctx* ctx, struct doca_flow_dpa_external_resource* dpa_resource, doca_flow_dpa_addr* address);
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_external_resource_destroy(
    struct doca_flow_dpa_ctx* ctx, struct doca_flow_dpa_external_resource* dpa_resource);

SOFTDPU_END_DECLS

#endif
