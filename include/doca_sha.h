/* SPDX-License-Identifier: Apache-2.0 */
/* SHA-1, SHA-256 and SHA-512 of buffer lists in local or imported memory. */
#ifndef DOCA_SHA_H_
#define DOCA_SHA_H_

#include <inttypes.h>

#include <doca_buf.h>
#include <doca_compat.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_sha;
struct doca_sha_task_hash;
struct doca_sha_task_partial_hash;
struct doca_task;

enum doca_sha_algorithm {
    DOCA_SHA_ALGORITHM_SHA1 = 0,
    DOCA_SHA_ALGORITHM_SHA256 = 1,
    DOCA_SHA_ALGORITHM_SHA512 = 2,
};

/* ---- The context. */

/**
 * Makes an idle SHA context, which the caller destroys before closing `dev`. NOT_SUPPORTED if the profile lacks SHA,
 * INVALID_VALUE if `dev` is closed.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_create(struct doca_dev* dev, struct doca_sha** sha);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_sha_as_ctx(struct doca_sha* sha);

/** Gives the most tasks that the context can be configured with, of all types together. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_cap_get_max_num_tasks(struct doca_sha* sha, uint32_t* count);

/** Frees the context, and releases its device and its engine. IN_USE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_destroy(struct doca_sha* sha);

/* ---- Limits. */

/** Succeeds if the device has the hash task, else gives NOT_SUPPORTED. INVALID_VALUE for an unknown algorithm. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_cap_task_hash_get_supported(const struct doca_devinfo* devinfo,
                                                                    enum doca_sha_algorithm algorithm);

/**
 * Succeeds if the device has the partial hash task, else gives NOT_SUPPORTED. INVALID_VALUE for an unknown algorithm.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_cap_task_partial_hash_get_supported(const struct doca_devinfo* devinfo,
                                                                            enum doca_sha_algorithm algorithm);

/** Gives the most bytes that one task reads. NOT_SUPPORTED without SHA. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_cap_get_max_src_buf_size(const struct doca_devinfo* devinfo, uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. NOT_SUPPORTED without SHA.
 * Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_cap_get_max_list_buf_num_elem(const struct doca_devinfo* devinfo,
                                                                      uint32_t* count);

/**
 * Gives the size of the digest: 20, 32 or 64 bytes. NOT_SUPPORTED without SHA, INVALID_VALUE for an unknown algorithm.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_cap_get_min_dst_buf_size(const struct doca_devinfo* devinfo,
                                                                 enum doca_sha_algorithm algorithm, uint32_t* size);

/**
 * Gives what each segment but the final one must be a multiple of: 64 bytes, or 128 for SHA-512. NOT_SUPPORTED without
 * the partial hash task, INVALID_VALUE for an unknown algorithm.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_cap_get_partial_hash_block_size(const struct doca_devinfo* devinfo,
                                                                        enum doca_sha_algorithm algorithm,
                                                                        uint32_t* size);

/* ---- The hash task. */

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a null buffer, a source above the limit or too little room. A failure leaves the context running. Inferred: the
 * codes, and that it keeps running.
 */
typedef void (*doca_sha_task_hash_completion_cb_t)(struct doca_sha_task_hash* task, union doca_data task_user_data,
                                                   union doca_data ctx_user_data);

/**
 * Enables hash tasks, and sets their callbacks and the base 2 logarithm of their number, so 0 gives one task. BAD_STATE
 * unless the context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE above the context's maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_hash_set_conf(struct doca_sha* sha,
                                                           doca_sha_task_hash_completion_cb_t on_success,
                                                           doca_sha_task_hash_completion_cb_t on_error,
                                                           uint8_t log_num_tasks);

/**
 * Takes a task that appends the digest of the data of `src` to the data of `dst`. The buffers stay the program's, and
 * may be null until the submit. Free the task with doca_task_free. BAD_STATE unless its type is configured and the
 * context is running, NO_MEMORY if all tasks are allocated. INVALID_VALUE for an unknown algorithm.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_hash_alloc_init(struct doca_sha* sha, enum doca_sha_algorithm algorithm,
                                                             const struct doca_buf* src, struct doca_buf* dst,
                                                             union doca_data user_data,
                                                             struct doca_sha_task_hash** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_sha_task_hash_as_task(struct doca_sha_task_hash* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_sha_task_hash_get_src(const struct doca_sha_task_hash* task);

/** Sets the message, which may be null until the submit. IN_USE while the task is in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_hash_set_src(struct doca_sha_task_hash* task, const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_sha_task_hash_get_dst(const struct doca_sha_task_hash* task);

/** Sets the buffer for the digest, which may be null until the submit. IN_USE while the task is in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_hash_set_dst(struct doca_sha_task_hash* task, struct doca_buf* dst);

/** Gives the algorithm. */
DOCA_EXPERIMENTAL enum doca_sha_algorithm doca_sha_task_hash_get_algorithm(const struct doca_sha_task_hash* task);

/** Sets the algorithm. INVALID_VALUE for an unknown one, IN_USE while the task is in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_hash_set_algorithm(struct doca_sha_task_hash* task,
                                                                enum doca_sha_algorithm algorithm);

/* ---- The partial hash task. */

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a bad segment, which may be corrected and submitted again, and BAD_STATE if the message has ended or a segment
 * was lost. A failure leaves the context running. Inferred: the codes, and that it keeps running.
 */
typedef void (*doca_sha_task_partial_hash_completion_cb_t)(struct doca_sha_task_partial_hash* task,
                                                           union doca_data task_user_data,
                                                           union doca_data ctx_user_data);

/**
 * Enables partial hash tasks, and sets their callbacks and the base 2 logarithm of their number, so 0 gives one task.
 * BAD_STATE unless the context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE above the context's
 * maximum.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_sha_task_partial_hash_set_conf(struct doca_sha* sha, doca_sha_task_partial_hash_completion_cb_t on_success,
                                    doca_sha_task_partial_hash_completion_cb_t on_error, uint8_t log_num_tasks);

/**
 * Takes a task that is submitted once for each segment of a message. Segments before the final one hold whole blocks,
 * and only the final one appends to `dst`. The buffers stay the program's, and may be null until the submit. Free the
 * task with doca_task_free. BAD_STATE unless its type is configured and the context is running, NO_MEMORY if all tasks
 * are allocated. INVALID_VALUE for an unknown algorithm.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_partial_hash_alloc_init(struct doca_sha* sha,
                                                                     enum doca_sha_algorithm algorithm,
                                                                     const struct doca_buf* src, struct doca_buf* dst,
                                                                     union doca_data user_data,
                                                                     struct doca_sha_task_partial_hash** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_sha_task_partial_hash_as_task(struct doca_sha_task_partial_hash* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_sha_task_partial_hash_get_src(
    const struct doca_sha_task_partial_hash* task);

/** Sets the next segment, which may be null until the submit. IN_USE while the task is in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_partial_hash_set_src(struct doca_sha_task_partial_hash* task,
                                                                  const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_sha_task_partial_hash_get_dst(
    const struct doca_sha_task_partial_hash* task);

/**
 * Sets the buffer for the digest, which may be null until the first submit. BAD_STATE from the first segment until a
 * reset, IN_USE while the task is in flight.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_partial_hash_set_dst(struct doca_sha_task_partial_hash* task,
                                                                  struct doca_buf* dst);

/** Gives the algorithm. */
DOCA_EXPERIMENTAL enum doca_sha_algorithm doca_sha_task_partial_hash_get_algorithm(
    const struct doca_sha_task_partial_hash* task);

/**
 * Sets the algorithm. INVALID_VALUE for an unknown one, BAD_STATE from the first segment until a reset, IN_USE while
 * the task is in flight.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_partial_hash_set_algorithm(struct doca_sha_task_partial_hash* task,
                                                                        enum doca_sha_algorithm algorithm);

/**
 * Says that the next segment ends the message. BAD_STATE if the message has ended or a segment was lost, IN_USE while
 * the task is in flight. Inferred: that the first segment may be the final one.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_partial_hash_set_is_final_buf(struct doca_sha_task_partial_hash* task);

/** Gives 1 from doca_sha_task_partial_hash_set_is_final_buf until a reset, else 0. */
DOCA_EXPERIMENTAL uint8_t doca_sha_task_partial_hash_get_is_final(const struct doca_sha_task_partial_hash* task);

/** Gives 1 from the success of the final segment until a reset, else 0. */
DOCA_EXPERIMENTAL uint8_t doca_sha_task_partial_hash_get_has_result(const struct doca_sha_task_partial_hash* task);

/** Readies the task for another message, with the same buffers and algorithm. IN_USE while it is in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_sha_task_partial_hash_reset(struct doca_sha_task_partial_hash* task);

SOFTDPU_END_DECLS

#endif
