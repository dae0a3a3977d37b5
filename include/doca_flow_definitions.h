/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Definitions add members to a program's match and actions, for fields that DOCA's structs lack. The program's struct
 * begins with DOCA's. From doca_flow_init on, every match and all actions that it passes must be such larger structs.
 * docs/reference/flow-headers.md is the manual.
 */
#ifndef DOCA_FLOW_DEFINITIONS_H_
#define DOCA_FLOW_DEFINITIONS_H_

#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_definitions;
struct doca_flow_definitions_cfg;

/** Creates a configuration, which has no settings. Free it with doca_flow_definitions_cfg_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_definitions_cfg_create(struct doca_flow_definitions_cfg** cfg);

/** Frees the configuration, which the definitions made from it do not need. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_definitions_cfg_destroy(struct doca_flow_definitions_cfg* cfg);

/** Creates empty definitions for doca_flow_cfg_set_definitions. Free them with doca_flow_definitions_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_definitions_create(struct doca_flow_definitions_cfg* cfg,
                                                            struct doca_flow_definitions** definitions);

/** Frees the definitions, which are not needed after doca_flow_cfg_set_definitions. */
DOCA_EXPERIMENTAL void doca_flow_definitions_destroy(struct doca_flow_definitions* definitions);

/**
 * Gives a field a big-endian member of `size` bytes, at `offset` from the start of the struct. `name` is
 * "match.packet." or "actions.packet.", and then the field's. INVALID_VALUE for an unknown field, or a member that is
 * too small, overlaps another, or is not within 1024 bytes behind DOCA's struct; ALREADY_EXIST if the field has one.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_definitions_add_field(struct doca_flow_definitions* definitions,
                                                               const char* name, uint32_t offset, uint32_t size);

SOFTDPU_END_DECLS

#endif
