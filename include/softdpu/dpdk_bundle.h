/* SPDX-License-Identifier: Apache-2.0 */
/* What NVIDIA's bundled DPDK has beyond the system's. The flags of doca-dpdk-bridge include this in front of every
 * source file where they define DOCA_BUNDLE_DPDK_FOUND, so it must include nothing itself. */
#ifndef SOFTDPU_DPDK_BUNDLE_H_
#define SOFTDPU_DPDK_BUNDLE_H_

/** The length in bytes, with options, of the header that a `struct rte_tcp_hdr*` points to. */
#define rte_tcp_hdr_len(header) (((header)->data_off >> 2) & 0x3c)

#endif
