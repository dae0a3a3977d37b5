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

/* ---- Life cycle. */

/**
 * Makes a stopped inventory of `count` descriptors, which the caller destroys. INVALID_VALUE unless `count` is from 1
 * to 16777216.
 */
DOCA_STABLE doca_error_t doca_buf_inventory_create(size_t count, struct doca_buf_inventory** inventory);

/** Lets the inventory hand out buffers. Starting it again does nothing. */
DOCA_STABLE doca_error_t doca_buf_inventory_start(struct doca_buf_inventory* inventory);

/**
 * Adds `count` descriptors. BAD_STATE unless the inventory is started, INVALID_VALUE for 0 or a total above 16777216.
 */
DOCA_EXPERIMENTAL doca_error_t doca_buf_inventory_expand(struct doca_buf_inventory* inventory, uint32_t count);

/** Makes the inventory hand out no more buffers. Those that are out stay valid. */
DOCA_STABLE doca_error_t doca_buf_inventory_stop(struct doca_buf_inventory* inventory);

/** Frees the inventory, started or not. IN_USE while any of its buffers is out. */
DOCA_STABLE doca_error_t doca_buf_inventory_destroy(struct doca_buf_inventory* inventory);

/** Gives the number of descriptors, free or not. */
DOCA_STABLE doca_error_t doca_buf_inventory_get_num_elements(const struct doca_buf_inventory* inventory,
                                                             uint32_t* count);

/** Gives the number of descriptors that are free. */
DOCA_STABLE doca_error_t doca_buf_inventory_get_num_free_elements(const struct doca_buf_inventory* inventory,
                                                                  uint32_t* count);

/** Keeps a value of the program's with the inventory, in any state. */
DOCA_STABLE doca_error_t doca_buf_inventory_set_user_data(struct doca_buf_inventory* inventory,
                                                          union doca_data user_data);

/** Gives the inventory's user data, which is 0 until it is set. */
DOCA_STABLE doca_error_t doca_buf_inventory_get_user_data(const struct doca_buf_inventory* inventory,
                                                          union doca_data* user_data);

/* ---- Taking buffers. */

/**
 * Takes a buffer that spans `len` bytes at `addr` and has `data_len` bytes of data at `data`. Give it back with
 * doca_buf_dec_refcount. NOT_PERMITTED unless the inventory and the mmap are started, INVALID_VALUE if the span or the
 * data leaves the mmap, NO_MEMORY if no descriptor is free.
 */
DOCA_STABLE doca_error_t doca_buf_inventory_buf_get_by_args(struct doca_buf_inventory* inventory,
                                                            struct doca_mmap* mmap, void* addr, size_t len, void* data,
                                                            size_t data_len, struct doca_buf** buf);

/**
 * Copies the descriptors of a whole list, and none of its bytes. Give the copy back with doca_buf_dec_refcount.
 * BAD_STATE unless the inventory and the mmap are started, NOT_PERMITTED unless `original` is a head, NO_MEMORY if too
 * few descriptors are free.
 */
DOCA_STABLE doca_error_t doca_buf_inventory_buf_dup(struct doca_buf_inventory* inventory,
                                                    const struct doca_buf* original, struct doca_buf** copy);

/**
 * Gives a buffer another span and other data in the same mmap. No task in flight may use it. INVALID_VALUE if either
 * leaves the mmap, or for a released buffer.
 */
DOCA_EXPERIMENTAL doca_error_t doca_buf_inventory_buf_reuse_by_args(struct doca_buf* buf, void* addr, size_t len,
                                                                    void* data, size_t data_len);

/* ---- Short forms. */

/** Takes an empty buffer, such as a destination. Otherwise like doca_buf_inventory_buf_get_by_args. */
static inline doca_error_t doca_buf_inventory_buf_get_by_addr(struct doca_buf_inventory* inventory,
                                                              struct doca_mmap* mmap, void* start, size_t size,
                                                              struct doca_buf** buf) {
    return doca_buf_inventory_buf_get_by_args(inventory, mmap, start, size, start, 0, buf);
}

/** Gives a buffer a new span with no data. Otherwise like doca_buf_inventory_buf_reuse_by_args. */
static inline doca_error_t doca_buf_inventory_buf_reuse_by_addr(struct doca_buf* buf, void* start, size_t size) {
    return doca_buf_inventory_buf_reuse_by_args(buf, start, size, start, 0);
}

/** Takes a buffer full of data, such as a source. Otherwise like doca_buf_inventory_buf_get_by_args. */
static inline doca_error_t doca_buf_inventory_buf_get_by_data(struct doca_buf_inventory* inventory,
                                                              struct doca_mmap* mmap, void* start, size_t size,
                                                              struct doca_buf** buf) {
    return doca_buf_inventory_buf_get_by_args(inventory, mmap, start, size, start, size, buf);
}

/** Gives a buffer a new span full of data. Otherwise like doca_buf_inventory_buf_reuse_by_args. */
static inline doca_error_t doca_buf_inventory_buf_reuse_by_data(struct doca_buf* buf, void* start, size_t size) {
    return doca_buf_inventory_buf_reuse_by_args(buf, start, size, start, size);
}

SOFTDPU_END_DECLS

#endif
