/* SPDX-License-Identifier: Apache-2.0 */
/* A memory map registers one range of memory with devices. Configure it, start it, then cut buffers from it. */
#ifndef DOCA_MMAP_H_
#define DOCA_MMAP_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_mmap;
struct doca_dev;
struct doca_devinfo;

/* ---- Life cycle. */

/** Makes an empty, stopped map, which the caller destroys. */
DOCA_STABLE doca_error_t doca_mmap_create(struct doca_mmap** mmap);

/**
 * Registers the range, so that buffers can point into it. Starting again does nothing. BAD_STATE without a range.
 * DRIVER if a page is not mapped or lacks a right that the permissions give, or if they have RDMA_WRITE or RDMA_ATOMIC
 * with neither LOCAL_READ_WRITE nor PCI_READ_WRITE.
 */
DOCA_STABLE doca_error_t doca_mmap_start(struct doca_mmap* mmap);

/**
 * Lets the map be configured again, revokes its exports for good, and frees their descriptors. NOT_PERMITTED while
 * buffers point into it.
 */
DOCA_STABLE doca_error_t doca_mmap_stop(struct doca_mmap* mmap);

/**
 * Stops and frees the map, and runs the free callback that it was started with. Without one, the memory stays the
 * program's. NOT_PERMITTED while buffers point into it.
 */
DOCA_STABLE doca_error_t doca_mmap_destroy(struct doca_mmap* mmap);

/** Counts the buffers that point into the map, except those taken after doca_mmap_enable_thread_safety. */
DOCA_STABLE doca_error_t doca_mmap_get_num_bufs(const struct doca_mmap* mmap, uint32_t* count);

/* ---- Configuration. */

/**
 * Gives the map its memory, which the program keeps mapped while the map is started. Start needs it. NOT_PERMITTED if
 * the map has a range already, INVALID_VALUE if `len` is 0 or runs past the address space.
 */
DOCA_STABLE doca_error_t doca_mmap_set_memrange(struct doca_mmap* mmap, void* addr, size_t len);

/** Gives the map's range; that of an imported map is in the exporter's memory. BAD_STATE if it has none yet. */
DOCA_STABLE doca_error_t doca_mmap_get_memrange(const struct doca_mmap* mmap, void** addr, size_t* len);

/**
 * Sets a mask of doca_access_flag, by default LOCAL_READ_WRITE. BAD_STATE while the map is started, NOT_PERMITTED if it
 * is imported, INVALID_VALUE for an unknown bit.
 */
DOCA_STABLE doca_error_t doca_mmap_set_permissions(struct doca_mmap* mmap, uint32_t access_mask);

/**
 * Lets the tasks of contexts on `dev` use the memory. The device cannot be closed while the map has it. NOT_PERMITTED
 * if the map is started or imported, ALREADY_EXIST if it has the device, NO_MEMORY at its limit of devices,
 * INVALID_VALUE if `dev` is closed.
 */
DOCA_STABLE doca_error_t doca_mmap_add_dev(struct doca_mmap* mmap, struct doca_dev* dev);

/** Undoes doca_mmap_add_dev. NOT_PERMITTED if the map is started or imported, NOT_FOUND if it lacks the device. */
DOCA_STABLE doca_error_t doca_mmap_rm_dev(struct doca_mmap* mmap, struct doca_dev* dev);

/**
 * Sets how many devices the map may have. NOT_PERMITTED after its first start or if it is imported, INVALID_VALUE for 0
 * or fewer than it has.
 */
DOCA_STABLE doca_error_t doca_mmap_set_max_num_devices(struct doca_mmap* mmap, uint32_t count);

/** Gives how many devices the map may have, by default 16. */
DOCA_STABLE doca_error_t doca_mmap_get_max_num_devices(const struct doca_mmap* mmap, uint32_t* count);

/** Keeps a value of the program's with the map. BAD_STATE while it is started, NOT_PERMITTED if it is imported. */
DOCA_STABLE doca_error_t doca_mmap_set_user_data(struct doca_mmap* mmap, union doca_data user_data);

/** Gives the map's user data, which is 0 until it is set. */
DOCA_STABLE doca_error_t doca_mmap_get_user_data(const struct doca_mmap* mmap, union doca_data* user_data);

/** Frees the range of a map, inside doca_mmap_destroy. */
typedef void(doca_mmap_memrange_free_cb_t)(void* addr, size_t len, void* cookie);

/**
 * Makes doca_mmap_destroy call `free_cb`, provided that the map is started in between. `free_cb` and `cookie` may be
 * null. BAD_STATE while the map is started, NOT_PERMITTED if it is imported.
 */
DOCA_STABLE doca_error_t doca_mmap_set_free_cb(struct doca_mmap* mmap, doca_mmap_memrange_free_cb_t* free_cb,
                                               void* cookie);

/**
 * Stops the counting of buffers, so that threads share nothing when they take them. Stop and destroy then cannot refuse
 * for those buffers. NOT_PERMITTED while a local map is started.
 */
DOCA_EXPERIMENTAL doca_error_t doca_mmap_enable_thread_safety(struct doca_mmap* mmap);

/* ---- Sharing with another process. */

/** Gives 1: every device can export memory across PCI. */
DOCA_STABLE doca_error_t doca_mmap_cap_is_export_pci_supported(const struct doca_devinfo* devinfo, uint8_t* supported);

/**
 * Gives a descriptor with which another process can import the memory; whoever has it can use the memory. The map owns
 * the descriptor until it stops or is destroyed. NOT_PERMITTED unless the map is local, started and has a PCI
 * permission, NOT_FOUND if it lacks `dev`.
 */
DOCA_STABLE doca_error_t doca_mmap_export_pci(struct doca_mmap* mmap, const struct doca_dev* dev,
                                              const void** descriptor, size_t* descriptor_len);

/**
 * Like doca_mmap_export_pci, for the remote buffers of a peer's RDMA tasks. The map may itself be imported across PCI.
 * NOT_PERMITTED unless it is started and has an RDMA permission, or if it came from an RDMA export. NOT_FOUND if it
 * lacks `dev`, NOT_SUPPORTED if the profile lacks RDMA.
 */
DOCA_STABLE doca_error_t doca_mmap_export_rdma(struct doca_mmap* mmap, const struct doca_dev* dev,
                                               const void** descriptor, size_t* descriptor_len);

/** Gives 1 if the map has been exported since it last started, else 0. */
DOCA_STABLE doca_error_t doca_mmap_get_exported(const struct doca_mmap* mmap, uint8_t* exported);

/** Gives 1 if the device can import memory across PCI, as a BlueField can and a ConnectX cannot, else 0. */
DOCA_STABLE doca_error_t doca_mmap_cap_is_create_from_export_pci_supported(const struct doca_devinfo* devinfo,
                                                                           uint8_t* supported);

/**
 * Makes a started map of another map's export. It cannot be changed, and the caller destroys it. Its addresses are the
 * exporter's: cut buffers from them for tasks, and never dereference them. `user_data` may be null. INVALID_VALUE for a
 * damaged descriptor, UNSUPPORTED_VERSION for another protocol's, NOT_FOUND if the export has gone. A PCI export gives
 * NOT_PERMITTED if `dev` does not reach its function, and NOT_SUPPORTED on a ConnectX.
 */
DOCA_STABLE doca_error_t doca_mmap_create_from_export(const union doca_data* user_data, const void* descriptor,
                                                      size_t descriptor_len, struct doca_dev* dev,
                                                      struct doca_mmap** mmap);

/** Gives 1 if the map came from doca_mmap_create_from_export, else 0. */
DOCA_STABLE doca_error_t doca_mmap_get_from_export(const struct doca_mmap* mmap, uint8_t* from_export);

/* ---- Verbs keys, dma-buf and the DPA. */

struct doca_dpa;
typedef uint32_t doca_dpa_dev_mmap_t;

/** Gives NOT_SUPPORTED: there are no verbs memory keys. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_mmap_get_mkey(struct doca_mmap* mmap, struct doca_dev* dev,
                                                                 uint32_t* mkey);

/** Gives NOT_SUPPORTED: a map cannot hold dma-buf memory. */
DOCA_STABLE SOFTDPU_ABSENT doca_error_t doca_mmap_set_dmabuf_memrange(struct doca_mmap* mmap, int dmabuf_fd, void* addr,
                                                                      size_t offset, size_t len);

/** Gives NOT_SUPPORTED: a map cannot hold the DPA's memory. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_mmap_set_dpa_memrange(struct doca_mmap* mmap, struct doca_dpa* dpa,
                                                                         uint64_t addr, size_t len);

/** Gives NOT_SUPPORTED: code on the DPA cannot use a map. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_mmap_dev_get_dpa_handle(struct doca_mmap* mmap,
                                                                           const struct doca_dev* dev,
                                                                           doca_dpa_dev_mmap_t* handle);

SOFTDPU_END_DECLS

#endif
