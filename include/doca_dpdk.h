/* SPDX-License-Identifier: Apache-2.0 */
/* Makes DPDK ports of DOCA devices. docs/using/flow-dpdk.md is the manual.
 *
 * Initialise EAL, probe, set up and start the DPDK port, and then start a Flow port on the same device. */
#ifndef DOCA_DPDK_H_
#define DOCA_DPDK_H_

#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_buf_inventory;
struct doca_dev;
struct doca_dev_rep;
struct doca_devinfo;
struct doca_dpdk_mempool;
struct rte_mbuf;
struct rte_mempool;

/* The port gets DPDK's next free number. `devargs` tune a card's driver, and have no effect. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_port_probe(struct doca_dev* dev, const char* devargs);
/* The device's port, then one for each of its representors. Here `devargs` may be null. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_port_probe_with_representors(struct doca_dev* dev, const char* devargs,
                                                                      struct doca_dev_rep** representors,
                                                                      uint16_t count);
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_cap_is_rep_port_supported(const struct doca_devinfo* devinfo,
                                                                   uint8_t* supported);

/* The handle that was probed, not opened anew. It answers also after the port is closed and EAL has ended. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_port_as_dev(uint16_t port_id, struct doca_dev** dev);
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_get_first_port_id(const struct doca_dev* dev, uint16_t* port_id);
/* The caller closes the representor. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_open_dev_rep_by_port_id(uint16_t port_id, struct doca_dev* dev,
                                                                 struct doca_dev_rep** representor);

/* Not supported. Register a pool's memory with doca_mmap instead. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_create(const struct rte_mempool* mbuf_pool,
                                                        struct doca_dpdk_mempool** mempool);
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_destroy(struct doca_dpdk_mempool* mempool);
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_dev_add(struct doca_dpdk_mempool* mempool, struct doca_dev* dev);
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_set_permissions(struct doca_dpdk_mempool* mempool, uint32_t access);
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_start(struct doca_dpdk_mempool* mempool);
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_mbuf_to_buf(struct doca_dpdk_mempool* mempool,
                                                             struct doca_buf_inventory* inventory,
                                                             struct rte_mbuf* mbuf, struct doca_buf** buf);

SOFTDPU_END_DECLS

#endif
