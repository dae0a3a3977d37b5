/* SPDX-License-Identifier: Apache-2.0 */
/* Part of libdoca_dpdk_bridge. */
#ifndef SOFTDPU_DPDK_H_
#define SOFTDPU_DPDK_H_

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

/* Replaces the arguments for rte_eal_init with ones that need no hugepages and no root, and probe no real device. They
 * last as long as the process. doca_argp does this by itself; it is for programs that parse their own arguments. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpdk_adapt_eal_args(int* argc, char*** argv);

SOFTDPU_END_DECLS

#endif
