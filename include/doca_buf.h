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

/* ---- Span and data. Data may leave the span, but outside the mmap it gives INVALID_VALUE. */

DOCA_STABLE doca_error_t doca_buf_get_head(const struct doca_buf* buf, void** head);
DOCA_STABLE doca_error_t doca_buf_get_len(const struct doca_buf* buf, size_t* len);
DOCA_STABLE doca_error_t doca_buf_get_data(const struct doca_buf* buf, void** data);
DOCA_STABLE doca_error_t doca_buf_get_data_len(const struct doca_buf* buf, size_t* data_len);
DOCA_STABLE doca_error_t doca_buf_set_data(struct doca_buf* buf, void* data, size_t data_len);
DOCA_STABLE doca_error_t doca_buf_set_data_len(struct doca_buf* buf, size_t data_len);
DOCA_STABLE doca_error_t doca_buf_reset_data_len(struct doca_buf* buf);

/*
 * ---- References. A buffer starts with one, and goes back to its inventory or pool with the last. The head of a list
 * counts for all its members, for which inc and dec give NOT_PERMITTED. `previous` may be null, and gets the count
 * before the call.
 */

DOCA_STABLE doca_error_t doca_buf_get_refcount(const struct doca_buf* buf, uint16_t* refcount);
DOCA_STABLE doca_error_t doca_buf_inc_refcount(struct doca_buf* buf, uint16_t* previous);
DOCA_STABLE doca_error_t doca_buf_dec_refcount(struct doca_buf* buf, uint16_t* previous);

/* ---- Lists, which a task treats as one run of bytes. */

/* Appends the list `second`, which must have one reference, to the list `first`. */
DOCA_STABLE doca_error_t doca_buf_chain_list(struct doca_buf* first, struct doca_buf* second);
DOCA_EXPERIMENTAL doca_error_t doca_buf_chain_list_tail(struct doca_buf* first, struct doca_buf* first_tail,
                                                        struct doca_buf* second);
/* Cuts the list `first` in front of its member `second`. */
DOCA_STABLE doca_error_t doca_buf_unchain_list(struct doca_buf* first, struct doca_buf* second);

/* NOT_PERMITTED unless `buf` is the head. */
DOCA_STABLE doca_error_t doca_buf_get_list_len(const struct doca_buf* buf, uint32_t* count);
DOCA_STABLE doca_error_t doca_buf_get_next_in_list(struct doca_buf* buf, struct doca_buf** next);
DOCA_STABLE doca_error_t doca_buf_get_last_in_list(struct doca_buf* buf, struct doca_buf** last);
DOCA_STABLE doca_error_t doca_buf_is_in_list(const struct doca_buf* buf, uint8_t* is_in_list);
DOCA_STABLE doca_error_t doca_buf_is_first_in_list(const struct doca_buf* buf, uint8_t* is_first);
DOCA_STABLE doca_error_t doca_buf_is_last_in_list(const struct doca_buf* buf, uint8_t* is_last);

SOFTDPU_END_DECLS

#endif
