/* SPDX-License-Identifier: Apache-2.0 */
/* Attaches external resources to a hash pipe, in place of NVIDIA's external actions. It is part of libdoca_flow. */
#ifndef SOFTDPU_FLOW_DPA_H_
#define SOFTDPU_FLOW_DPA_H_

#include <doca_flow_external_action_index_selector.h>
#include <doca_flow_external_action_memory.h>

SOFTDPU_BEGIN_DECLS

/**
 * Limits the pipe's packets to the indexes that the selector at `offset` enables; if there is none, they miss.
 * INVALID_VALUE for an offset out of range, or selectors of another port. doca_flow_pipe_create gives NOT_SUPPORTED
 * unless this is a hash pipe whose algorithms are among RANDOM, ROUND_ROBIN and SELECT_ENABLED.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_pipe_cfg_set_index_selector(
    struct doca_flow_pipe_cfg* cfg, struct doca_flow_external_resource_index_selector* selectors, uint32_t offset);

/**
 * Makes the entry at index i take its path selector from the low bits of the word at `offset` + i, whatever value the
 * entry was given. The path selector is the one field that the pipe's actions leave to entries. INVALID_VALUE for an
 * offset out of range, or memory of another port. doca_flow_pipe_create gives NOT_SUPPORTED unless this is a hash pipe
 * with such a field, and INVALID_VALUE if there are fewer words than entries.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_pipe_cfg_set_memory(struct doca_flow_pipe_cfg* cfg,
                                                                struct doca_flow_external_resource_memory* memory,
                                                                uint32_t offset);

SOFTDPU_END_DECLS

#endif
