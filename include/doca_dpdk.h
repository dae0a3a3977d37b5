/* SPDX-License-Identifier: Apache-2.0 */
/* Makes DPDK ports of DOCA devices. docs/using/flow-dpdk.md is the manual.
 *
 * A port comes from EAL's -a or from a probe. It works by itself, or under a Flow port on the same device. */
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

/**
 * Creates a DPDK port, with DPDK's next free number, for an open device, or takes over the one that EAL's -a made. Of
 * `devargs`, only `mtu=N` and `representor=` have an effect; the second adds a port for each representor that it names.
 * BAD_STATE before rte_eal_init; ALREADY_EXIST if the device has a port; NOT_FOUND for an unknown representor;
 * INVALID_VALUE for a bad MTU or range; DRIVER if DPDK cannot add a port.
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_port_probe(struct doca_dev* dev, const char* devargs);

/**
 * Does what doca_dpdk_port_probe does, and then creates a port for each open representor.
 * `devargs` may be null. A failure leaves no new port. INVALID_VALUE for another device's representor.
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_port_probe_with_representors(struct doca_dev* dev, const char* devargs,
                                                                      struct doca_dev_rep** representors,
                                                                      uint16_t count);

/** Sets `*supported` to 1 if the device has representors, and otherwise to 0. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_cap_is_rep_port_supported(const struct doca_devinfo* devinfo,
                                                                   uint8_t* supported);

/**
 * Gets the device that the port was probed with, without opening it again. For a port from EAL's -a, the first call
 * opens the device, and the caller closes it (inferred). This works even after the port is closed and EAL has ended.
 * NOT_FOUND for another driver's port.
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_port_as_dev(uint16_t port_id, struct doca_dev** dev);

/** Gets the number of the device's own DPDK port. NOT_FOUND if it has none. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_get_first_port_id(const struct doca_dev* dev, uint16_t* port_id);

/**
 * Opens the representor behind a DPDK port; close it with doca_dev_rep_close. NOT_FOUND unless the port is that of a
 * representor of `dev`.
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_open_dev_rep_by_port_id(uint16_t port_id, struct doca_dev* dev,
                                                                 struct doca_dev_rep** representor);

/**
 * Wraps a pool from rte_pktmbuf_pool_create, so that its mbufs can become buffers. Destroy the wrapper before the pool.
 * INVALID_VALUE for anything but a pool of mbufs.
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_create(const struct rte_mempool* mbuf_pool,
                                                        struct doca_dpdk_mempool** mempool);

/** Frees the wrapper, and leaves DPDK's pool as it is. IN_USE while any of its buffers has not been released. */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_destroy(struct doca_dpdk_mempool* mempool);

/**
 * Lets an open device's tasks use the buffers, and keeps it from closing until the mempool is destroyed. BAD_STATE
 * after the start (inferred).
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_dev_add(struct doca_dpdk_mempool* mempool, struct doca_dev* dev);

/**
 * Sets the devices' access, a mask of doca_access_flag that is LOCAL_READ_WRITE by default. INVALID_VALUE for a flag
 * that exports over PCI; BAD_STATE after the start (inferred).
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_set_permissions(struct doca_dpdk_mempool* mempool, uint32_t access);

/** Registers the pool's memory. INVALID_VALUE without a device; BAD_STATE if it is started (inferred). */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_start(struct doca_dpdk_mempool* mempool);

/**
 * Makes a list with a buffer for each segment, over the same bytes. Each takes a place in the started inventory, and
 * holds a reference to the mbuf that owns the bytes until doca_buf_dec_refcount releases it. So the caller may free its
 * mbuf at once. Threads may call this together, each with an inventory of its own. Unlike on a card, the list cannot be
 * duplicated; convert the mbuf again instead. INVALID_VALUE for data outside the pool; NO_MEMORY if the inventory has
 * too few buffers; BAD_STATE before the start (inferred).
 */
DOCA_EXPERIMENTAL doca_error_t doca_dpdk_mempool_mbuf_to_buf(struct doca_dpdk_mempool* mempool,
                                                             struct doca_buf_inventory* inventory,
                                                             struct rte_mbuf* mbuf, struct doca_buf** buf);

SOFTDPU_END_DECLS

#endif
