/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Index selectors, which say which indexes of a hash pipe packets may take. softdpu/flow_dpa.h attaches one to a pipe.
 * Their effect on packets is inferred.
 */
#ifndef DOCA_FLOW_EXTERNAL_ACTION_INDEX_SELECTOR_H_
#define DOCA_FLOW_EXTERNAL_ACTION_INDEX_SELECTOR_H_

#include <doca_flow.h>
#include <softdpu/flow_dpa_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_external_resource_index_selector;

enum doca_flow_external_resource_index_selector_policy {
    DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_POLICY_ROUND_ROBIN
};

/** Only `num_resources` has an effect, because the pipe's own algorithm chooses among the enabled indexes. */
struct doca_flow_external_resource_index_selector_cfg {
    uint32_t num_resources; /**< 1 to 4096 selectors, each of which begins with all indexes enabled. */
    enum doca_flow_external_resource_index_selector_policy policy;
    bool hw_load_balancer;
};

/**
 * Creates an array of selectors on a started port. Free it with doca_flow_external_resource_index_selector_destroy.
 * INVALID_VALUE for a count outside 1 to 4096, or an unknown policy.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_external_resource_index_selector_create(
    struct doca_flow_external_resource_index_selector_cfg* cfg, struct doca_flow_port* port,
    struct doca_flow_external_resource_index_selector** selectors);

/** Frees the handle. Pipes and exports that use the selectors keep working. */
DOCA_EXPERIMENTAL void doca_flow_external_resource_index_selector_destroy(
    struct doca_flow_external_resource_index_selector* selectors);

/** Gets a selector's highest index, which is 65535. Indexes begin at 0. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_external_resource_index_selector_get_max_index(
    struct doca_flow_external_resource_index_selector* selectors, uint32_t* index);

/**
 * Applies `operation` to one index of the selector at `offset`. The next packet sees the change. INVALID_VALUE for an
 * argument out of range, or selectors of another port.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_external_resource_index_selector_modify(
    struct doca_flow_port* port, struct doca_flow_external_resource_index_selector* selectors, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t index);

/**
 * Applies `operation` to the indexes from `first` to `last` inclusive, of the selector at `offset`. The next packet
 * sees the change. INVALID_VALUE for an argument out of range, or selectors of another port.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_external_resource_index_selector_modify_range(
    struct doca_flow_port* port, struct doca_flow_external_resource_index_selector* selectors, uint32_t offset,
    enum doca_flow_external_resource_index_selector_operation operation, uint32_t first, uint32_t last);

/** Would register the selector as an external action. NOT_SUPPORTED; see softdpu_flow_pipe_cfg_set_index_selector. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_flow_external_action_index_selector_register(uint32_t* type);

/** Would get the id by which an external action names the selectors. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_flow_external_resource_index_selector_get_id(
    struct doca_flow_external_resource_index_selector* selectors, uint32_t* id);

SOFTDPU_END_DECLS

#endif
