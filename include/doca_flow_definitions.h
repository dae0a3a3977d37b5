/* SPDX-License-Identifier: Apache-2.0 */
/* A program's own layout of Flow's structs is not supported, so there are the types and no call that makes them. */
#ifndef DOCA_FLOW_DEFINITIONS_H_
#define DOCA_FLOW_DEFINITIONS_H_

#include <doca_compat.h>
#include <doca_error.h>

struct doca_flow_definitions;
struct doca_flow_definitions_cfg;

#endif
