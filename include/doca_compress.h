/* SPDX-License-Identifier: Apache-2.0 */
/* Deflate in both directions, and LZ4 decompression, of buffer lists in local or imported memory. */
#ifndef DOCA_COMPRESS_H_
#define DOCA_COMPRESS_H_

#include <inttypes.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_compress;
struct doca_compress_task_compress_deflate;
struct doca_compress_task_decompress_deflate;
struct doca_compress_task_decompress_lz4_block;
struct doca_compress_task_decompress_lz4_stream;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_task;

/* ---- The context. */

/**
 * Makes an idle Compress context, which the caller destroys before closing `dev`. NOT_SUPPORTED if the profile has none
 * of the tasks, INVALID_VALUE if `dev` is closed.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_create(struct doca_dev* dev, struct doca_compress** compress);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_compress_as_ctx(struct doca_compress* compress);

/** Gives the most tasks that the context can be configured with, of all types together. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t doca_compress_cap_get_max_num_tasks(struct doca_compress* compress, uint32_t* count);

/** Frees the context, and releases its device and its engine. IN_USE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_compress_destroy(struct doca_compress* compress);

/* ---- Deflate compression. */

/** Succeeds if the device has the deflate compression task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_compress_cap_task_compress_deflate_is_supported(const struct doca_devinfo* devinfo);

/** Gives the most bytes that a task reads, or writes. NOT_SUPPORTED without the task. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_compress_deflate_get_max_buf_size(const struct doca_devinfo* devinfo, uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. NOT_SUPPORTED without the task.
 * Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_compress_deflate_get_max_buf_list_len(const struct doca_devinfo* devinfo, uint32_t* count);

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a null buffer or an empty or oversized source, and IO_FAILED for output that does not fit. A failure leaves the
 * context running. Inferred: the codes, and that it keeps running.
 */
typedef void (*doca_compress_task_compress_deflate_completion_cb_t)(struct doca_compress_task_compress_deflate* task,
                                                                    union doca_data task_user_data,
                                                                    union doca_data ctx_user_data);

/**
 * Enables deflate compression tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless
 * the context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's
 * maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_compress_deflate_set_conf(
    struct doca_compress* compress, doca_compress_task_compress_deflate_completion_cb_t on_success,
    doca_compress_task_compress_deflate_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that compresses the data of `src`, and appends an RFC 1951 stream, with no gzip or zlib wrapping, to
 * `dst`. Give it room for the source, 0.1% of that and 16 bytes. The buffers stay the program's, and may be null until
 * the submit. Free the task with doca_task_free. BAD_STATE unless its type is configured and the context is running,
 * NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_compress_deflate_alloc_init(
    struct doca_compress* compress, const struct doca_buf* src, struct doca_buf* dst, union doca_data user_data,
    struct doca_compress_task_compress_deflate** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_compress_task_compress_deflate_as_task(
    struct doca_compress_task_compress_deflate* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_compress_task_compress_deflate_get_src(
    const struct doca_compress_task_compress_deflate* task);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_compress_deflate_set_src(struct doca_compress_task_compress_deflate* task,
                                                                   const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL struct doca_buf* doca_compress_task_compress_deflate_get_dst(
    const struct doca_compress_task_compress_deflate* task);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_compress_deflate_set_dst(struct doca_compress_task_compress_deflate* task,
                                                                   struct doca_buf* dst);

/** Gives gzip's CRC-32 of the uncompressed bytes, once the task has succeeded. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_compress_deflate_get_crc_cs(const struct doca_compress_task_compress_deflate* task);

/** Gives zlib's Adler-32 of the uncompressed bytes, once the task has succeeded. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_compress_deflate_get_adler_cs(const struct doca_compress_task_compress_deflate* task);

/* ---- Deflate decompression. */

/** Succeeds if the device has the deflate decompression task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_deflate_is_supported(const struct doca_devinfo* devinfo);

/** Gives the most bytes that a task reads, or writes. NOT_SUPPORTED without the task. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_deflate_get_max_buf_size(const struct doca_devinfo* devinfo, uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. NOT_SUPPORTED without the task.
 * Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_deflate_get_max_buf_list_len(const struct doca_devinfo* devinfo, uint32_t* count);

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a null buffer or an empty or oversized source, and IO_FAILED for corrupt input or output that does not fit. A
 * failure leaves the context running. Inferred: the codes, and that it keeps running.
 */
typedef void (*doca_compress_task_decompress_deflate_completion_cb_t)(
    struct doca_compress_task_decompress_deflate* task, union doca_data task_user_data, union doca_data ctx_user_data);

/**
 * Enables deflate decompression tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless
 * the context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's
 * maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_decompress_deflate_set_conf(
    struct doca_compress* compress, doca_compress_task_decompress_deflate_completion_cb_t on_success,
    doca_compress_task_decompress_deflate_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that expands the RFC 1951 stream in `src`, which has no gzip or zlib header, and appends the result to
 * `dst`. The buffers stay the program's, and may be null until the submit. Free the task with doca_task_free. BAD_STATE
 * unless its type is configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_decompress_deflate_alloc_init(
    struct doca_compress* compress, const struct doca_buf* src, struct doca_buf* dst, union doca_data user_data,
    struct doca_compress_task_decompress_deflate** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_compress_task_decompress_deflate_as_task(
    struct doca_compress_task_decompress_deflate* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_compress_task_decompress_deflate_get_src(
    const struct doca_compress_task_decompress_deflate* task);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_deflate_set_src(struct doca_compress_task_decompress_deflate* task,
                                                                     const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL struct doca_buf* doca_compress_task_decompress_deflate_get_dst(
    const struct doca_compress_task_decompress_deflate* task);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_deflate_set_dst(struct doca_compress_task_decompress_deflate* task,
                                                                     struct doca_buf* dst);

/** Gives gzip's CRC-32 of the uncompressed bytes, once the task has succeeded. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_decompress_deflate_get_crc_cs(const struct doca_compress_task_decompress_deflate* task);

/** Gives zlib's Adler-32 of the uncompressed bytes, once the task has succeeded. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_decompress_deflate_get_adler_cs(const struct doca_compress_task_decompress_deflate* task);

/* ---- Decompression of an LZ4 block. */

/** Succeeds if the device has the LZ4 block task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_lz4_block_is_supported(const struct doca_devinfo* devinfo);

/** Gives the most bytes that a task reads, or writes. NOT_SUPPORTED without the task. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_lz4_block_get_max_buf_size(const struct doca_devinfo* devinfo, uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. NOT_SUPPORTED without the task.
 * Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_lz4_block_get_max_buf_list_len(const struct doca_devinfo* devinfo, uint32_t* count);

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a null buffer or an empty or oversized source, and IO_FAILED for corrupt input or output that does not fit. A
 * failure leaves the context running. Inferred: the codes, and that it keeps running.
 */
typedef void (*doca_compress_task_decompress_lz4_block_completion_cb_t)(
    struct doca_compress_task_decompress_lz4_block* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

/**
 * Enables LZ4 block tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context
 * is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_decompress_lz4_block_set_conf(
    struct doca_compress* compress, doca_compress_task_decompress_lz4_block_completion_cb_t on_success,
    doca_compress_task_decompress_lz4_block_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that expands the bare sequences of one LZ4 block in `src`, and appends the result to `dst`. The buffers
 * stay the program's, and may be null until the submit. Free the task with doca_task_free. BAD_STATE unless its type is
 * configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_decompress_lz4_block_alloc_init(
    struct doca_compress* compress, const struct doca_buf* src, struct doca_buf* dst, union doca_data user_data,
    struct doca_compress_task_decompress_lz4_block** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_compress_task_decompress_lz4_block_as_task(
    struct doca_compress_task_decompress_lz4_block* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_compress_task_decompress_lz4_block_get_src(
    const struct doca_compress_task_decompress_lz4_block* task);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_lz4_block_set_src(
    struct doca_compress_task_decompress_lz4_block* task, const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL struct doca_buf* doca_compress_task_decompress_lz4_block_get_dst(
    const struct doca_compress_task_decompress_lz4_block* task);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_lz4_block_set_dst(
    struct doca_compress_task_decompress_lz4_block* task, struct doca_buf* dst);

/** Gives gzip's CRC-32 of the uncompressed bytes, once the task has succeeded. Inferred: the kind of CRC. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_decompress_lz4_block_get_crc_cs(const struct doca_compress_task_decompress_lz4_block* task);

/** Gives the xxHash-32 of the uncompressed bytes, in network byte order, once the task has succeeded. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_decompress_lz4_block_get_xxh_cs(const struct doca_compress_task_decompress_lz4_block* task);

/* ---- Decompression of an LZ4 stream. */

/** Succeeds if the device has the LZ4 stream task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_lz4_stream_is_supported(const struct doca_devinfo* devinfo);

/** Gives the most bytes that a task reads, or writes. NOT_SUPPORTED without the task. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_lz4_stream_get_max_buf_size(const struct doca_devinfo* devinfo, uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. NOT_SUPPORTED without the task.
 * Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_compress_cap_task_decompress_lz4_stream_get_max_buf_list_len(const struct doca_devinfo* devinfo, uint32_t* count);

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a null buffer or an empty or oversized source, and IO_FAILED for corrupt input or output that does not fit. A
 * failure leaves the context running. Inferred: the codes, and that it keeps running.
 */
typedef void (*doca_compress_task_decompress_lz4_stream_completion_cb_t)(
    struct doca_compress_task_decompress_lz4_stream* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

/**
 * Enables LZ4 stream tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the
 * context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's
 * maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_decompress_lz4_stream_set_conf(
    struct doca_compress* compress, doca_compress_task_decompress_lz4_stream_completion_cb_t on_success,
    doca_compress_task_decompress_lz4_stream_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that expands the blocks of an LZ4 frame in `src`, and appends the result to `dst`. Leave out the frame's
 * header, which has the two flags, and its content checksum. Inferred: that the end mark may stay. The buffers stay the
 * program's, and may be null until the submit. Free the task with doca_task_free. BAD_STATE unless its type is
 * configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_compress_task_decompress_lz4_stream_alloc_init(
    struct doca_compress* compress, uint8_t has_block_checksum, uint8_t are_blocks_independent,
    const struct doca_buf* src, struct doca_buf* dst, union doca_data user_data,
    struct doca_compress_task_decompress_lz4_stream** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_compress_task_decompress_lz4_stream_as_task(
    struct doca_compress_task_decompress_lz4_stream* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_compress_task_decompress_lz4_stream_get_src(
    const struct doca_compress_task_decompress_lz4_stream* task);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_lz4_stream_set_src(
    struct doca_compress_task_decompress_lz4_stream* task, const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL struct doca_buf* doca_compress_task_decompress_lz4_stream_get_dst(
    const struct doca_compress_task_decompress_lz4_stream* task);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_lz4_stream_set_dst(
    struct doca_compress_task_decompress_lz4_stream* task, struct doca_buf* dst);

/** Gives whether a checksum follows each block. */
DOCA_EXPERIMENTAL uint8_t doca_compress_task_decompress_lz4_stream_get_has_block_checksum(
    const struct doca_compress_task_decompress_lz4_stream* task);

/** Sets whether a checksum follows each block. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_lz4_stream_set_has_block_checksum(
    struct doca_compress_task_decompress_lz4_stream* task, uint8_t has_block_checksum);

/** Gives whether no block refers to an earlier one. */
DOCA_EXPERIMENTAL uint8_t doca_compress_task_decompress_lz4_stream_get_are_blocks_independent(
    const struct doca_compress_task_decompress_lz4_stream* task);

/** Sets whether no block refers to an earlier one. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_compress_task_decompress_lz4_stream_set_are_blocks_independent(
    struct doca_compress_task_decompress_lz4_stream* task, uint8_t are_blocks_independent);

/** Gives gzip's CRC-32 of the uncompressed bytes, once the task has succeeded. Inferred: the kind of CRC. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_decompress_lz4_stream_get_crc_cs(const struct doca_compress_task_decompress_lz4_stream* task);

/** Gives the xxHash-32 of the uncompressed bytes, in network byte order, once the task has succeeded. */
DOCA_EXPERIMENTAL uint32_t
doca_compress_task_decompress_lz4_stream_get_xxh_cs(const struct doca_compress_task_decompress_lz4_stream* task);

SOFTDPU_END_DECLS

#endif
