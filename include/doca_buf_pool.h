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

DOCA_STABLE doca_error_t doca_buf_pool_create(size_t count, size_t element_size, const struct doca_mmap* mmap,
                                              struct doca_buf_pool** pool);

/* Set these before start. The alignment is a power of two, by default 1. */
DOCA_STABLE doca_error_t doca_buf_pool_set_element_alignment(struct doca_buf_pool* pool, size_t alignment);
DOCA_STABLE doca_error_t doca_buf_pool_get_element_alignment(const struct doca_buf_pool* pool, size_t* alignment);
DOCA_STABLE doca_error_t doca_buf_pool_set_user_data(struct doca_buf_pool* pool, union doca_data user_data);
DOCA_STABLE doca_error_t doca_buf_pool_get_user_data(const struct doca_buf_pool* pool, union doca_data* user_data);

/* BAD_STATE unless the mmap is started; INITIALIZATION if the elements do not fit in it. */
DOCA_STABLE doca_error_t doca_buf_pool_start(struct doca_buf_pool* pool);

/* Gives a buffer with no data, or EMPTY. Give it back with doca_buf_dec_refcount. */
DOCA_STABLE doca_error_t doca_buf_pool_buf_alloc(struct doca_buf_pool* pool, struct doca_buf** buf);
DOCA_STABLE doca_error_t doca_buf_pool_get_num_elements(const struct doca_buf_pool* pool, uint32_t* count);
DOCA_STABLE doca_error_t doca_buf_pool_get_num_free_elements(const struct doca_buf_pool* pool, uint32_t* count);

/* Both give IN_USE while buffers are out. */
DOCA_STABLE doca_error_t doca_buf_pool_stop(struct doca_buf_pool* pool);
DOCA_STABLE doca_error_t doca_buf_pool_destroy(struct doca_buf_pool* pool);

SOFTDPU_END_DECLS

#endif
