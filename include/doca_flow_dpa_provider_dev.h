/* SPDX-License-Identifier: Apache-2.0 */
/* The DPA's half of the Flow provider, for threads from softdpu/dpa.h. docs/reference/flow-dpa.md is the manual.
 *
 * A request waits in its queue until that is flushed, and holds its place until its completion is polled. A full queue
 * gives AGAIN. A queue belongs to the first thread that uses it, until that thread ends. No call allocates or locks. */
#ifndef DOCA_FLOW_DPA_PROVIDER_DEV_H_
#define DOCA_FLOW_DPA_PROVIDER_DEV_H_

#include <stdbool.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <softdpu/flow_dpa_types.h>

SOFTDPU_BEGIN_DECLS

/* ---- Queues. `any` is the address of any pipe or resource that their context exports. */

struct doca_flow_dpa_completion_stats {
    uint32_t num_completed; /* By this poll, with those that failed. */
    uint32_t num_failed;
};

DOCA_EXPERIMENTAL doca_error_t doca_flow_queue_flush(doca_flow_dpa_addr any, enum doca_flow_dpa_queue_type type,
                                                     uint16_t queue);
/* Takes at most `most` completions, or with 0 all, and does not wait. The next packet sees what they changed. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_queue_poll_completion(doca_flow_dpa_addr any,
                                                               enum doca_flow_dpa_queue_type type, uint16_t queue,
                                                               uint32_t most,
                                                               struct doca_flow_dpa_completion_stats* stats);

/* ---- Entries, on a GENERAL queue. A request fails if its index has no exported entry. */

/* For pipes whose algorithms are among RANDOM, ROUND_ROBIN and SELECT_ENABLED. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_hash_disable_index(doca_flow_dpa_addr pipe, uint16_t queue,
                                                                 uint32_t index, bool flush);
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_hash_enable_index(doca_flow_dpa_addr pipe, uint16_t queue, uint32_t index,
                                                                bool flush);
/* Sets the entry's path selector: the one field that the pipe's actions leave to entries. `value` is in the CPU's byte
 * order. A disabled entry stays so. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_hash_replace_index(doca_flow_dpa_addr pipe, uint16_t queue,
                                                                 uint32_t index, uint32_t value, bool flush);

/* ---- Resources. Programs call these by NVIDIA's names, which follow. A range is posted whole or not at all. */

/* On a RESOURCES_WRITE queue. It makes one request for each 32 indexes, and includes `last`. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_selector_modify(
    doca_flow_dpa_addr selectors, uint16_t queue, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t first, uint32_t last, bool flush);
/* On a RESOURCES_WRITE queue. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_memory_update(doca_flow_dpa_addr memory, uint16_t queue, uint32_t offset,
                                                         uint64_t value, bool flush);
/* On a RESOURCES_READ queue. It makes one request for each 8 words, and each is written to `values` when it is polled.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_memory_read(doca_flow_dpa_addr memory, uint16_t queue, uint32_t offset,
                                                       uint32_t count, uint64_t* values, bool flush);

SOFTDPU_END_DECLS

/* The host's headers for resources use the same names, so in C these need a source file apart from them. */

static inline doca_error_t doca_flow_external_resource_index_selector_modify(
    doca_flow_dpa_addr selectors, uint16_t queue, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t index, bool flush) {
    return softdpu_dpa_selector_modify(selectors, queue, offset, operation, index, index, flush);
}

static inline doca_error_t doca_flow_external_resource_index_selector_modify_range(
    doca_flow_dpa_addr selectors, uint16_t queue, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t first, uint32_t last, bool flush) {
    return softdpu_dpa_selector_modify(selectors, queue, offset, operation, first, last, flush);
}

static inline doca_error_t doca_flow_external_resource_memory_update(doca_flow_dpa_addr memory, uint16_t queue,
                                                                     uint32_t offset, uint64_t value, bool flush) {
    return softdpu_dpa_memory_update(memory, queue, offset, value, flush);
}

static inline doca_error_t doca_flow_external_resource_memory_read(doca_flow_dpa_addr memory, uint16_t queue,
                                                                   uint32_t offset, uint64_t* value, bool flush) {
    return softdpu_dpa_memory_read(memory, queue, offset, 1, value, flush);
}

static inline doca_error_t doca_flow_external_resource_memory_read_range(doca_flow_dpa_addr memory, uint16_t queue,
                                                                         uint32_t offset, uint32_t count,
                                                                         uint64_t* values, bool flush) {
    return softdpu_dpa_memory_read(memory, queue, offset, count, values, flush);
}

#endif
