/* SPDX-License-Identifier: Apache-2.0 */
/* Definitions let a program lay out Flow's structs in its own way. They are not supported: only the types exist. */
#ifndef DOCA_FLOW_DEFINITIONS_H_
#define DOCA_FLOW_DEFINITIONS_H_

#include <doca_compat.h>
#include <doca_error.h>

struct doca_flow_definitions;
struct doca_flow_definitions_cfg;

#endif
