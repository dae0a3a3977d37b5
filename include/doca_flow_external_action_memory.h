/* SPDX-License-Identifier: Apache-2.0 */
/* Words that a hash pipe's entries write into packets (inferred). softdpu/flow_dpa.h attaches them to a pipe. */
#ifndef DOCA_FLOW_EXTERNAL_ACTION_MEMORY_H_
#define DOCA_FLOW_EXTERNAL_ACTION_MEMORY_H_

#include <doca_flow.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_external_resource_memory;

enum doca_flow_external_resource_granularity { DOCA_FLOW_EXTERNAL_RESOURCE_GRANULARITY_64BIT };

struct doca_flow_external_resource_memory_cfg {
    uint32_t num_resources; /**< 1 to 2^26 words, which begin as 0. */
    enum doca_flow_external_resource_granularity granularity;
};

/**
 * Creates an array of zeroed 64-bit words on a started port. Free it with doca_flow_external_resource_memory_destroy.
 * INVALID_VALUE for a count outside 1 to 2^26, or an unknown granularity.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_external_resource_memory_create(
    struct doca_flow_port* port, const struct doca_flow_external_resource_memory_cfg* cfg,
    struct doca_flow_external_resource_memory** memory);

/** Frees the handle. Pipes and exports that use the memory keep working. INVALID_VALUE for a stale handle. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_external_resource_memory_destroy(struct doca_flow_external_resource_memory* memory);

/**
 * Atomically sets the bits in `mask` of the word at `offset` to those of `value`. The next packet sees the change.
 * INVALID_VALUE for an offset out of range.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_external_resource_memory_update(
    struct doca_flow_external_resource_memory* memory, uint32_t offset, uint64_t value, uint64_t mask);

/** Copies `count` words, from `offset` on, into `values`. INVALID_VALUE for a range outside the memory. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_external_resource_memory_read(
    struct doca_flow_external_resource_memory* memory, uint32_t offset, uint32_t count, uint64_t* values);

SOFTDPU_END_DECLS

#endif
