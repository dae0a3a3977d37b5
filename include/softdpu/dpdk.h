/* SPDX-License-Identifier: Apache-2.0 */
/* What softdpu adds to doca_dpdk.h. It is part of libdoca_dpdk_bridge. */
#ifndef SOFTDPU_DPDK_H_
#define SOFTDPU_DPDK_H_

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

/**
 * Replaces the arguments for rte_eal_init with ones that need no hugepages and no root, and probe no real device. The
 * new array lasts as long as the process. rte_eal_init does this by itself, unless librte_eal comes before the bridge
 * on the link line. INVALID_VALUE if `argv` lacks the program's name.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpdk_adapt_eal_args(int* argc, char*** argv);

SOFTDPU_END_DECLS

#endif
