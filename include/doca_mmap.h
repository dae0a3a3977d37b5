/* SPDX-License-Identifier: Apache-2.0 */
/* A memory map registers one range of memory with devices. Create it, configure it, start it, then cut buffers from it.
 */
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

/* ---- Life cycle. Stop and destroy give NOT_PERMITTED while buffers point into the map. Destroy also stops. */

DOCA_STABLE doca_error_t doca_mmap_create(struct doca_mmap** mmap);
/* DRIVER if the pages are not all mapped, or lack a right that the permissions give. */
DOCA_STABLE doca_error_t doca_mmap_start(struct doca_mmap* mmap);
DOCA_STABLE doca_error_t doca_mmap_stop(struct doca_mmap* mmap);
DOCA_STABLE doca_error_t doca_mmap_destroy(struct doca_mmap* mmap);
DOCA_STABLE doca_error_t doca_mmap_get_num_bufs(const struct doca_mmap* mmap, uint32_t* count);

/* ---- Configuration, while the map is not started. */

/* Required, and allowed once: a second call gives NOT_PERMITTED. */
DOCA_STABLE doca_error_t doca_mmap_set_memrange(struct doca_mmap* mmap, void* addr, size_t len);
DOCA_STABLE doca_error_t doca_mmap_get_memrange(const struct doca_mmap* mmap, void** addr, size_t* len);

/* A mask of doca_access_flag. The default is LOCAL_READ_WRITE. Start refuses RDMA_WRITE and RDMA_ATOMIC unless that or
 * PCI_READ_WRITE is set too. */
DOCA_STABLE doca_error_t doca_mmap_set_permissions(struct doca_mmap* mmap, uint32_t access_mask);

/* A task can use the memory only if its context's device was added. */
DOCA_STABLE doca_error_t doca_mmap_add_dev(struct doca_mmap* mmap, struct doca_dev* dev);
DOCA_STABLE doca_error_t doca_mmap_rm_dev(struct doca_mmap* mmap, struct doca_dev* dev);
/* NOT_PERMITTED after the first start. */
DOCA_STABLE doca_error_t doca_mmap_set_max_num_devices(struct doca_mmap* mmap, uint32_t count);
DOCA_STABLE doca_error_t doca_mmap_get_max_num_devices(const struct doca_mmap* mmap, uint32_t* count);

DOCA_STABLE doca_error_t doca_mmap_set_user_data(struct doca_mmap* mmap, union doca_data user_data);
DOCA_STABLE doca_error_t doca_mmap_get_user_data(const struct doca_mmap* mmap, union doca_data* user_data);

/* Destroy calls `free_cb` (which may be null) if the map was started after it was set. */
typedef void(doca_mmap_memrange_free_cb_t)(void* addr, size_t len, void* cookie);
DOCA_STABLE doca_error_t doca_mmap_set_free_cb(struct doca_mmap* mmap, doca_mmap_memrange_free_cb_t* free_cb,
                                               void* cookie);

/* Stops the counting of buffers, so that threads share nothing when they take them. Destroy then never refuses. */
DOCA_EXPERIMENTAL doca_error_t doca_mmap_enable_thread_safety(struct doca_mmap* mmap);

/* ---- Sharing with another process. */

DOCA_STABLE doca_error_t doca_mmap_cap_is_export_pci_supported(const struct doca_devinfo* devinfo, uint8_t* supported);
/* Needs a started map that has `dev` and a PCI permission. The map owns the descriptor. Stop and destroy free it, and
 * from then on importers cannot reach the memory. */
DOCA_STABLE doca_error_t doca_mmap_export_pci(struct doca_mmap* mmap, const struct doca_dev* dev,
                                              const void** descriptor, size_t* descriptor_len);
/* The same with an RDMA permission, for the remote buffers of a peer's RDMA tasks. A map that was imported across PCI
 * may be exported so too. */
DOCA_STABLE doca_error_t doca_mmap_export_rdma(struct doca_mmap* mmap, const struct doca_dev* dev,
                                               const void** descriptor, size_t* descriptor_len);
DOCA_STABLE doca_error_t doca_mmap_get_exported(const struct doca_mmap* mmap, uint8_t* exported);

DOCA_STABLE doca_error_t doca_mmap_cap_is_create_from_export_pci_supported(const struct doca_devinfo* devinfo,
                                                                           uint8_t* supported);
/* The map is started, and cannot be changed. Its addresses are the exporter's: cut buffers from them for
 * tasks, and never dereference them. `user_data` may be null. A damaged descriptor gives INVALID_VALUE, one whose
 * export has gone NOT_FOUND, and a PCI export of a function that `dev` does not reach NOT_PERMITTED. */
DOCA_STABLE doca_error_t doca_mmap_create_from_export(const union doca_data* user_data, const void* descriptor,
                                                      size_t descriptor_len, struct doca_dev* dev,
                                                      struct doca_mmap** mmap);
DOCA_STABLE doca_error_t doca_mmap_get_from_export(const struct doca_mmap* mmap, uint8_t* from_export);

/* ---- Verbs keys, dma-buf and the DPA: NOT_SUPPORTED. */

struct doca_dpa;
typedef uint32_t doca_dpa_dev_mmap_t;

DOCA_EXPERIMENTAL doca_error_t doca_mmap_get_mkey(struct doca_mmap* mmap, struct doca_dev* dev, uint32_t* mkey);
DOCA_STABLE doca_error_t doca_mmap_set_dmabuf_memrange(struct doca_mmap* mmap, int dmabuf_fd, void* addr, size_t offset,
                                                       size_t len);
DOCA_EXPERIMENTAL doca_error_t doca_mmap_set_dpa_memrange(struct doca_mmap* mmap, struct doca_dpa* dpa, uint64_t addr,
                                                          size_t len);
DOCA_EXPERIMENTAL doca_error_t doca_mmap_dev_get_dpa_handle(struct doca_mmap* mmap, const struct doca_dev* dev,
                                                            doca_dpa_dev_mmap_t* handle);

SOFTDPU_END_DECLS

#endif
