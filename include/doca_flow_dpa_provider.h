/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The host's calls that let DPA threads change a Flow port's hash pipes and resources. Any thread may call.
 * docs/reference/flow-dpa.md is the manual. NVIDIA's header is not public, so the codes here are inferred.
 */
#ifndef DOCA_FLOW_DPA_PROVIDER_H_
#define DOCA_FLOW_DPA_PROVIDER_H_

#include <doca_flow.h>
#include <softdpu/flow_dpa_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_dpa_ctx;
struct doca_flow_dpa_external_resource;
struct doca_flow_dpa_pipe;
struct flexio_process; /**< From softdpu/dpa.h. */

/**
 * Creates a context, which exports one port's pipes and resources to the DPA `process`. Free it with
 * doca_flow_dpa_destroy.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_init(struct flexio_process* process, struct doca_flow_dpa_ctx** ctx);

/** Frees the context and its queues. IN_USE while it has pipes or resources. The signature is inferred. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_destroy(struct doca_flow_dpa_ctx* ctx);

/** The queues of one type. The layout is inferred. */
struct doca_flow_dpa_queue_cfg {
    enum doca_flow_dpa_queue_type queue_type;
    uint32_t queue_size; /**< A power of two, up to 65536. */
    uint16_t num_queues; /**< 1 to 256. They are numbered from 0 within their type. */
};

/**
 * Binds the context to a started port, and creates its queues. BAD_STATE if the context or the port has queues already;
 * INVALID_VALUE if the port is not on the process's device, a type is named twice, or a size or count is out of range;
 * NOT_SUPPORTED for an unknown type.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_queues_create(struct doca_flow_dpa_ctx* ctx, struct doca_flow_port* port,
                                                           const struct doca_flow_dpa_queue_cfg* cfgs, uint32_t count);

/* ---- Hash pipes */

/**
 * Begins the export of a hash pipe of the context's port. Next add and process its entries, and call
 * doca_flow_dpa_pipe_export: the DPA reaches only the entries added in between, at indexes below `nr_entries`. Free the
 * result with doca_flow_dpa_pipe_destroy. BAD_STATE without GENERAL queues, or for a pipe that was prepared before;
 * NOT_SUPPORTED for another type of pipe, or one with external resources; INVALID_VALUE for another port's pipe, or an
 * `nr_entries` of 0 or above its capacity.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_export_prepare(struct doca_flow_dpa_ctx* ctx,
                                                                 struct doca_flow_pipe* pipe, uint32_t nr_entries,
                                                                 struct doca_flow_dpa_pipe** dpa_pipe);

/**
 * Makes a prepared pipe reachable from the DPA. BAD_STATE if it is exported already; FULL at 65536 exports in the
 * process.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_export(struct doca_flow_dpa_ctx* ctx,
                                                         struct doca_flow_dpa_pipe* dpa_pipe);

/** Gets the address by which device calls name the pipe. BAD_STATE before doca_flow_dpa_pipe_export. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_get_device_addr(struct doca_flow_dpa_ctx* ctx,
                                                                  struct doca_flow_dpa_pipe* dpa_pipe,
                                                                  doca_flow_dpa_addr* address);

/**
 * Frees the export, which makes its address stale. The Flow pipe stays as the DPA left it. The signature is inferred.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_pipe_destroy(struct doca_flow_dpa_ctx* ctx,
                                                          struct doca_flow_dpa_pipe* dpa_pipe);

/* ---- External resources */

/** The kinds of resource that can be exported. The values are inferred. */
enum doca_flow_dpa_external_resource_type {
    DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_INDEX_SELECTOR, /**< Needs RESOURCES_WRITE queues. */
    DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_MEMORY          /**< Needs RESOURCES_WRITE or RESOURCES_READ queues. */
};

/**
 * Makes a doca_flow_external_resource_index_selector or _memory reachable from the DPA. Free the result with
 * doca_flow_dpa_external_resource_destroy. BAD_STATE without the queues that the type needs; INVALID_VALUE unless
 * `resource` is of that type and of the context's port; NOT_SUPPORTED for an unknown type.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_dpa_external_resource_export(struct doca_flow_dpa_ctx* ctx, enum doca_flow_dpa_external_resource_type type,
                                       void* resource, struct doca_flow_dpa_external_resource** dpa_resource);

/** Gets the address by which device calls name the resource. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_external_resource_get_device_addr(
    struct doca_flow_dpa_ctx* ctx, struct doca_flow_dpa_external_resource* dpa_resource, doca_flow_dpa_addr* address);

/** Frees the export, which makes its address stale. The resource stays. The signature is inferred. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_dpa_external_resource_destroy(
    struct doca_flow_dpa_ctx* ctx, struct doca_flow_dpa_external_resource* dpa_resource);

SOFTDPU_END_DECLS

#endif
