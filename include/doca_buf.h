/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A buffer describes a span of an mmap (head, len) and the part of it that is in use (data, data_len). A task reads
 * the data of its source, and writes after the data of its destination. Buffers are not thread-safe.
 */
#ifndef DOCA_BUF_H_
#define DOCA_BUF_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;

/* ---- Span and data. */

/** Gives the start of the buffer's span. */
DOCA_STABLE doca_error_t doca_buf_get_head(const struct doca_buf* buf, void** head);

/** Gives the length of the buffer's span, in bytes. */
DOCA_STABLE doca_error_t doca_buf_get_len(const struct doca_buf* buf, size_t* len);

/** Gives the start of the buffer's data. */
DOCA_STABLE doca_error_t doca_buf_get_data(const struct doca_buf* buf, void** data);

/** Gives the length of the buffer's data, without that of the buffers after it in a list. */
DOCA_STABLE doca_error_t doca_buf_get_data_len(const struct doca_buf* buf, size_t* data_len);

/**
 * Says which bytes are the buffer's data, and copies none. They may leave the span, but not the mmap. Do not call it
 * while a task in flight uses the buffer. INVALID_VALUE outside the mmap, or for a released buffer.
 */
DOCA_STABLE doca_error_t doca_buf_set_data(struct doca_buf* buf, void* data, size_t data_len);

/** Like doca_buf_set_data, but the data keeps its start. */
DOCA_STABLE doca_error_t doca_buf_set_data_len(struct doca_buf* buf, size_t data_len);

/** Empties this one buffer, so that a task can write to it again. In a list, call it for each member. */
DOCA_STABLE doca_error_t doca_buf_reset_data_len(struct doca_buf* buf);

/* ---- References. */

/** Gives the buffer's number of references. It starts at 1. */
DOCA_STABLE doca_error_t doca_buf_get_refcount(const struct doca_buf* buf, uint16_t* refcount);

/**
 * Adds a reference to a buffer, or to a whole list through its head. `previous`, which may be null, gets the count
 * before the call. NOT_PERMITTED for another member of a list, TOO_BIG past 65535, INVALID_VALUE for a released buffer.
 */
DOCA_STABLE doca_error_t doca_buf_inc_refcount(struct doca_buf* buf, uint16_t* previous);

/**
 * Drops a reference. The last one returns the buffer, and the rest of its list, to their inventories or pools; no task
 * in flight may still use them. `previous`, which may be null, gets the count before the call. NOT_PERMITTED unless
 * `buf` is alone or the head of its list, BAD_STATE if the count is already 0.
 */
DOCA_STABLE doca_error_t doca_buf_dec_refcount(struct doca_buf* buf, uint16_t* previous);

/* ---- Lists, which a task treats as one run of bytes. */

/**
 * Appends the list `second` to the list `first`, whose references then count for both. NOT_PERMITTED unless both are
 * heads and `second` has one reference, INVALID_VALUE if they are the same list or one is released.
 */
DOCA_STABLE doca_error_t doca_buf_chain_list(struct doca_buf* first, struct doca_buf* second);

/** Like doca_buf_chain_list. INVALID_VALUE also if `first_tail` is not the last buffer of `first`. */
DOCA_EXPERIMENTAL doca_error_t doca_buf_chain_list_tail(struct doca_buf* first, struct doca_buf* first_tail,
                                                        struct doca_buf* second);

/**
 * Cuts the list `first` in front of its member `second`, which becomes the head of a list that the caller must release.
 * NOT_PERMITTED unless `first` is a head, INVALID_VALUE unless `second` comes after it.
 */
DOCA_STABLE doca_error_t doca_buf_unchain_list(struct doca_buf* first, struct doca_buf* second);

/** Counts the buffers of a list; one alone counts as 1. NOT_PERMITTED unless `buf` is the head. */
DOCA_STABLE doca_error_t doca_buf_get_list_len(const struct doca_buf* buf, uint32_t* count);

/** Gives the buffer after `buf`, or null at the end of the list. It adds no reference. */
DOCA_STABLE doca_error_t doca_buf_get_next_in_list(struct doca_buf* buf, struct doca_buf** next);

/** Gives the last buffer of the list, which may be `buf` itself. It adds no reference. */
DOCA_STABLE doca_error_t doca_buf_get_last_in_list(struct doca_buf* buf, struct doca_buf** last);

/** Gives 1 if the buffer is chained to another, else 0. */
DOCA_STABLE doca_error_t doca_buf_is_in_list(const struct doca_buf* buf, uint8_t* is_in_list);

/** Gives 1 if the buffer is alone or the head of a list, else 0. */
DOCA_STABLE doca_error_t doca_buf_is_first_in_list(const struct doca_buf* buf, uint8_t* is_first);

/** Gives 1 if no buffer follows this one, else 0. */
DOCA_STABLE doca_error_t doca_buf_is_last_in_list(const struct doca_buf* buf, uint8_t* is_last);

SOFTDPU_END_DECLS

#endif
