/* SPDX-License-Identifier: Apache-2.0 */
/* A pool cuts one mmap into buffers of equal size. It is not thread-safe. */
#ifndef DOCA_BUF_POOL_H_
#define DOCA_BUF_POOL_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf_pool;
struct doca_buf;
struct doca_mmap;

/**
 * Makes a stopped pool of `count` buffers in `mmap`. The caller destroys it, and keeps the mmap for as long as the pool
 * is used. INVALID_VALUE if `element_size` is 0, or unless `count` is from 1 to 16777216.
 */
DOCA_STABLE doca_error_t doca_buf_pool_create(size_t count, size_t element_size, const struct doca_mmap* mmap,
                                              struct doca_buf_pool** pool);

/** Aligns the start of each buffer. BAD_STATE while the pool is started, INVALID_VALUE unless it is a power of two. */
DOCA_STABLE doca_error_t doca_buf_pool_set_element_alignment(struct doca_buf_pool* pool, size_t alignment);

/** Gives the alignment of the buffers, by default 1. */
DOCA_STABLE doca_error_t doca_buf_pool_get_element_alignment(const struct doca_buf_pool* pool, size_t* alignment);

/** Keeps a value of the program's with the pool. BAD_STATE while the pool is started. */
DOCA_STABLE doca_error_t doca_buf_pool_set_user_data(struct doca_buf_pool* pool, union doca_data user_data);

/** Gives the pool's user data, which is 0 until it is set. */
DOCA_STABLE doca_error_t doca_buf_pool_get_user_data(const struct doca_buf_pool* pool, union doca_data* user_data);

/**
 * Lays the buffers out in the mmap. Starting again does nothing. BAD_STATE unless the mmap is started, INITIALIZATION
 * if the buffers do not fit in it.
 */
DOCA_STABLE doca_error_t doca_buf_pool_start(struct doca_buf_pool* pool);

/**
 * Takes a buffer with no data. Give it back with doca_buf_dec_refcount. BAD_STATE unless the pool and its mmap are
 * started, EMPTY if all buffers are out.
 */
DOCA_STABLE doca_error_t doca_buf_pool_buf_alloc(struct doca_buf_pool* pool, struct doca_buf** buf);

/** Gives the number of buffers, free or not. */
DOCA_STABLE doca_error_t doca_buf_pool_get_num_elements(const struct doca_buf_pool* pool, uint32_t* count);

/** Gives the number of buffers that are free. */
DOCA_STABLE doca_error_t doca_buf_pool_get_num_free_elements(const struct doca_buf_pool* pool, uint32_t* count);

/** Stops the pool, so that it can be configured again. IN_USE while any of its buffers is out. */
DOCA_STABLE doca_error_t doca_buf_pool_stop(struct doca_buf_pool* pool);

/** Frees the pool, started or not, and leaves the mmap. IN_USE while any of its buffers is out. */
DOCA_STABLE doca_error_t doca_buf_pool_destroy(struct doca_buf_pool* pool);

SOFTDPU_END_DECLS

#endif
