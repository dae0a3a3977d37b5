/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The Flow provider's calls for DPA threads, which softdpu/dpa.h starts. docs/reference/flow-dpa.md is the manual.
 * NVIDIA's header is not public, so the arguments and codes here are inferred. No call allocates or locks. Each gives
 * NOT_PERMITTED on any other thread, INVALID_VALUE for a stale address or a queue number out of range, and
 * NOT_SUPPORTED for an address of the wrong kind or a type of queue that the context lacks. A queue belongs to the
 * first thread that uses it, until that thread ends; others get IN_USE.
 */
#ifndef DOCA_FLOW_DPA_PROVIDER_DEV_H_
#define DOCA_FLOW_DPA_PROVIDER_DEV_H_

#include <stdbool.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <softdpu/flow_dpa_types.h>

SOFTDPU_BEGIN_DECLS

/* ---- Queues */

/** What one poll found. */
struct doca_flow_dpa_completion_stats {
    uint32_t num_completed; /**< Taken by this poll, failures included. */
    uint32_t num_failed;
};

/**
 * Carries out the queue's waiting requests. Each keeps its place in the queue until its completion is polled. `any` is
 * the address of any pipe or resource that the queue's context exports. Inferred.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_queue_flush(doca_flow_dpa_addr any, enum doca_flow_dpa_queue_type type,
                                                     uint16_t queue);

/**
 * Takes at most `most` completions, or with 0 all, without waiting. The next packet sees what they changed. `any` is
 * the address of any pipe or resource that the queue's context exports. Inferred.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_queue_poll_completion(doca_flow_dpa_addr any,
                                                               enum doca_flow_dpa_queue_type type, uint16_t queue,
                                                               uint32_t most,
                                                               struct doca_flow_dpa_completion_stats* stats);

/* ---- Entries of hash pipes */

/**
 * Posts a request on a GENERAL queue to keep packets from `index`, and flushes the queue if asked. The request fails if
 * the index has no exported entry. AGAIN if the queue is full; INVALID_VALUE for an index out of range; NOT_SUPPORTED
 * unless the pipe's algorithms are among RANDOM, ROUND_ROBIN and SELECT_ENABLED. Inferred.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_hash_disable_index(doca_flow_dpa_addr pipe, uint16_t queue,
                                                                 uint32_t index, bool flush);

/** Posts a request to let packets take `index` again. Otherwise as doca_flow_pipe_hash_disable_index. Inferred. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_hash_enable_index(doca_flow_dpa_addr pipe, uint16_t queue, uint32_t index,
                                                                bool flush);

/**
 * Posts a request on a GENERAL queue to set the entry's path selector, and flushes the queue if asked. The path
 * selector is the one field that the pipe's actions leave to entries; `value` is in the CPU's byte order. A disabled
 * entry stays disabled, and the request fails if the index has no exported entry. AGAIN if the queue is full;
 * INVALID_VALUE for an index or value out of range; NOT_SUPPORTED if the pipe has no path selector. Inferred.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_hash_replace_index(doca_flow_dpa_addr pipe, uint16_t queue,
                                                                 uint32_t index, uint32_t value, bool flush);

/* ---- Resources */

/** Implements doca_flow_external_resource_index_selector_modify and its range form. Call those instead. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_selector_modify(
    doca_flow_dpa_addr selectors, uint16_t queue, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t first, uint32_t last, bool flush);

/** Implements doca_flow_external_resource_memory_update. Call that instead. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_memory_update(doca_flow_dpa_addr memory, uint16_t queue, uint32_t offset,
                                                         uint64_t value, bool flush);

/** Implements doca_flow_external_resource_memory_read and its range form. Call those instead. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_memory_read(doca_flow_dpa_addr memory, uint16_t queue, uint32_t offset,
                                                       uint32_t count, uint64_t* values, bool flush);

SOFTDPU_END_DECLS

/* The host's headers for resources use the names below too, so a C file can include only one of the two sides. */

/**
 * Posts a request on a RESOURCES_WRITE queue to apply `operation` to one index of the selector at `offset`, and flushes
 * the queue if asked. AGAIN if the queue is full; INVALID_VALUE for an argument out of range. Inferred.
 */
static inline doca_error_t doca_flow_external_resource_index_selector_modify(
    doca_flow_dpa_addr selectors, uint16_t queue, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t index, bool flush) {
    return softdpu_dpa_selector_modify(selectors, queue, offset, operation, index, index, flush);
}

/**
 * Does the same as doca_flow_external_resource_index_selector_modify for the indexes from `first` to `last` inclusive,
 * with one request for each 32. All are posted or none: AGAIN if the queue lacks room, and INVALID_VALUE if even an
 * empty one would. Inferred.
 */
static inline doca_error_t doca_flow_external_resource_index_selector_modify_range(
    doca_flow_dpa_addr selectors, uint16_t queue, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t first, uint32_t last, bool flush) {
    return softdpu_dpa_selector_modify(selectors, queue, offset, operation, first, last, flush);
}

/**
 * Posts a request on a RESOURCES_WRITE queue to store `value` in the word at `offset`, and flushes the queue if asked.
 * AGAIN if the queue is full; INVALID_VALUE for an offset out of range. Inferred.
 */
static inline doca_error_t doca_flow_external_resource_memory_update(doca_flow_dpa_addr memory, uint16_t queue,
                                                                     uint32_t offset, uint64_t value, bool flush) {
    return softdpu_dpa_memory_update(memory, queue, offset, value, flush);
}

/**
 * Posts a request on a RESOURCES_READ queue to read the word at `offset`, and flushes the queue if asked. `*value` is
 * written when the completion is polled, and must stay valid until then. AGAIN if the queue is full; INVALID_VALUE for
 * an offset out of range. Inferred.
 */
static inline doca_error_t doca_flow_external_resource_memory_read(doca_flow_dpa_addr memory, uint16_t queue,
                                                                   uint32_t offset, uint64_t* value, bool flush) {
    return softdpu_dpa_memory_read(memory, queue, offset, 1, value, flush);
}

/**
 * Does the same as doca_flow_external_resource_memory_read for `count` words, with one request for each 8. All are
 * posted or none: AGAIN if the queue lacks room, and INVALID_VALUE if even an empty one would. Inferred.
 */
static inline doca_error_t doca_flow_external_resource_memory_read_range(doca_flow_dpa_addr memory, uint16_t queue,
                                                                         uint32_t offset, uint32_t count,
                                                                         uint64_t* values, bool flush) {
    return softdpu_dpa_memory_read(memory, queue, offset, count, values, flush);
}

#endif
