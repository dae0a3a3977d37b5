/* SPDX-License-Identifier: Apache-2.0 */
/* An inventory holds buffer descriptors, each of which can point into any started mmap. It is not thread-safe. */
#ifndef DOCA_BUF_INVENTORY_H_
#define DOCA_BUF_INVENTORY_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf_inventory;
struct doca_buf;
struct doca_mmap;

/* ---- Life cycle. Destroy gives IN_USE while buffers are out. Only a started inventory can expand. */

DOCA_STABLE doca_error_t doca_buf_inventory_create(size_t count, struct doca_buf_inventory** inventory);
DOCA_STABLE doca_error_t doca_buf_inventory_start(struct doca_buf_inventory* inventory);
DOCA_EXPERIMENTAL doca_error_t doca_buf_inventory_expand(struct doca_buf_inventory* inventory, uint32_t count);
DOCA_STABLE doca_error_t doca_buf_inventory_stop(struct doca_buf_inventory* inventory);
DOCA_STABLE doca_error_t doca_buf_inventory_destroy(struct doca_buf_inventory* inventory);

DOCA_STABLE doca_error_t doca_buf_inventory_get_num_elements(const struct doca_buf_inventory* inventory,
                                                             uint32_t* count);
DOCA_STABLE doca_error_t doca_buf_inventory_get_num_free_elements(const struct doca_buf_inventory* inventory,
                                                                  uint32_t* count);
DOCA_STABLE doca_error_t doca_buf_inventory_set_user_data(struct doca_buf_inventory* inventory,
                                                          union doca_data user_data);
DOCA_STABLE doca_error_t doca_buf_inventory_get_user_data(const struct doca_buf_inventory* inventory,
                                                          union doca_data* user_data);

/* ---- Taking buffers: NO_MEMORY when none is left. Give them back with doca_buf_dec_refcount. */

DOCA_STABLE doca_error_t doca_buf_inventory_buf_get_by_args(struct doca_buf_inventory* inventory,
                                                            struct doca_mmap* mmap, void* addr, size_t len, void* data,
                                                            size_t data_len, struct doca_buf** buf);
/* Copies the descriptors of a whole list, and none of its bytes. */
DOCA_STABLE doca_error_t doca_buf_inventory_buf_dup(struct doca_buf_inventory* inventory,
                                                    const struct doca_buf* original, struct doca_buf** copy);
/* Points a buffer at another span of its mmap. */
DOCA_EXPERIMENTAL doca_error_t doca_buf_inventory_buf_reuse_by_args(struct doca_buf* buf, void* addr, size_t len,
                                                                    void* data, size_t data_len);

/* ---- Short forms. _by_addr makes an empty buffer (a destination); _by_data makes a full one (a source). */

static inline doca_error_t doca_buf_inventory_buf_get_by_addr(struct doca_buf_inventory* inventory,
                                                              struct doca_mmap* mmap, void* start, size_t size,
                                                              struct doca_buf** buf) {
    return doca_buf_inventory_buf_get_by_args(inventory, mmap, start, size, start, 0, buf);
}

static inline doca_error_t doca_buf_inventory_buf_reuse_by_addr(struct doca_buf* buf, void* start, size_t size) {
    return doca_buf_inventory_buf_reuse_by_args(buf, start, size, start, 0);
}

static inline doca_error_t doca_buf_inventory_buf_get_by_data(struct doca_buf_inventory* inventory,
                                                              struct doca_mmap* mmap, void* start, size_t size,
                                                              struct doca_buf** buf) {
    return doca_buf_inventory_buf_get_by_args(inventory, mmap, start, size, start, size, buf);
}

static inline doca_error_t doca_buf_inventory_buf_reuse_by_data(struct doca_buf* buf, void* start, size_t size) {
    return doca_buf_inventory_buf_reuse_by_args(buf, start, size, start, size);
}

SOFTDPU_END_DECLS

#endif
