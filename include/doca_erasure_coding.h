/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reed-Solomon erasure coding over GF(2^8), with k data blocks and m redundancy (parity) blocks.
 *
 * A task's source holds its input blocks end to end, and the block size is the source's data length divided by their
 * number: a multiple of 64. Output blocks are appended to the destination's data. Either buffer may be a list, and lie
 * in imported memory. Inferred: that rule for the block size, and that output is appended.
 * docs/reference/erasure-coding.md has the details.
 */
#ifndef DOCA_ERASURE_CODING_H_
#define DOCA_ERASURE_CODING_H_

#include <inttypes.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_ec;
struct doca_ec_matrix;
struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_task;

/* ---- The context. */

/**
 * Makes an idle erasure coding context with the kernel that SOFTDPU_EC_KERNEL names. The caller destroys it before
 * closing `dev`. NOT_SUPPORTED if the profile lacks erasure coding or the CPU lacks that kernel, INVALID_VALUE if `dev`
 * is closed.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_create(struct doca_dev* dev, struct doca_ec** ec);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_ec_as_ctx(struct doca_ec* ec);

/** Frees the context, and releases its device and its engine. BAD_STATE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_destroy(struct doca_ec* ec);

/** Gives the largest block, in bytes. NOT_SUPPORTED without erasure coding. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_get_max_block_size(const struct doca_devinfo* devinfo, uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. It also bounds k + m.
 * NOT_SUPPORTED without erasure coding. Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_get_max_buf_list_len(const struct doca_devinfo* devinfo, uint32_t* count);

/* ---- Matrices. */

/** What data block i is multiplied by in parity block j. */
enum doca_ec_matrix_type {
    DOCA_EC_MATRIX_TYPE_CAUCHY = 1,     /**< 1 / (i xor (k + j)). Recovers from any m losses. */
    DOCA_EC_MATRIX_TYPE_VANDERMONDE = 2 /**< (i + 1) to the power j. Some losses cannot be recovered. */
};

/**
 * Makes the coding matrix for k data blocks and m parity blocks. The caller destroys it. INVALID_VALUE for an unknown
 * type, if k or m is 0, or if k, m or k + m is above the profile's limit or k + m above 256. NOT_SUPPORTED if the
 * profile lacks the type. Inferred: the field's polynomial, 0x11D.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create(struct doca_ec* ec, enum doca_ec_matrix_type type, size_t k,
                                                     size_t m, struct doca_ec_matrix** matrix);

/**
 * Makes a matrix that any task type accepts, from a copy of k * m bytes: data[i * m + j] multiplies input block i in
 * output block j. The caller destroys it. INVALID_VALUE for k and m as in doca_ec_matrix_create. Inferred: the order of
 * the bytes.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create_from_raw(struct doca_ec* ec, uint8_t* data, size_t k, size_t m,
                                                              struct doca_ec_matrix** matrix);

/**
 * Makes the matrix that rebuilds the `count` blocks in `missing`, which ascends and names parity j as k + j. The caller
 * destroys it; it does not depend on `coding_matrix`. INVALID_VALUE for a bad list, for 0 or more than m blocks, if the
 * other blocks do not determine them, or for a recover or update matrix. Inferred: that parities may be listed.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create_recover(struct doca_ec* ec,
                                                             const struct doca_ec_matrix* coding_matrix,
                                                             uint32_t missing[], size_t count,
                                                             struct doca_ec_matrix** matrix);

/**
 * Makes the matrix that updates the parities after a change to the `count` data blocks in `changed`, which ascends. The
 * caller destroys it; it does not depend on `coding_matrix`. INVALID_VALUE for a bad or empty list, or for a recover or
 * update matrix.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create_update(struct doca_ec* ec,
                                                            const struct doca_ec_matrix* coding_matrix,
                                                            uint32_t changed[], size_t count,
                                                            struct doca_ec_matrix** matrix);

/** Frees a matrix, before or after its context. IN_USE while a task in flight uses it. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_destroy(struct doca_ec_matrix* matrix);

/* ---- The create task. */

struct doca_ec_task_create;

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A failure leaves the context
 * running.
 */
typedef void (*doca_ec_task_create_completion_cb_t)(struct doca_ec_task_create* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

/** Succeeds if the device has the create task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_create_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables create tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context is
 * idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_create_set_conf(struct doca_ec* ec,
                                                            doca_ec_task_create_completion_cb_t on_success,
                                                            doca_ec_task_create_completion_cb_t on_error,
                                                            uint32_t num_tasks);

/**
 * Takes a task that reads the k data blocks from `src`, and appends the m parity blocks to `dst`. The matrix is a
 * coding or a raw one. The matrix and the buffers stay the program's, and may be null until the submit, which refuses a
 * bad task. Free the task with doca_task_free. BAD_STATE unless its type is configured and the context is running,
 * NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_create_allocate_init(struct doca_ec* ec,
                                                                 const struct doca_ec_matrix* matrix,
                                                                 const struct doca_buf* src, struct doca_buf* dst,
                                                                 union doca_data user_data,
                                                                 struct doca_ec_task_create** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_create_as_task(struct doca_ec_task_create* task);

/** Gives the coding matrix. */
DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_create_get_coding_matrix(
    const struct doca_ec_task_create* task);

/** Gives the source: the k data blocks. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_create_get_original_data_blocks(
    const struct doca_ec_task_create* task);

/** Gives the destination of the parity blocks. */
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_create_get_rdnc_blocks(const struct doca_ec_task_create* task);

/** Sets the coding matrix. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_create_set_coding_matrix(struct doca_ec_task_create* task,
                                                             const struct doca_ec_matrix* matrix);

/** Sets the source: the k data blocks. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_create_set_original_data_blocks(struct doca_ec_task_create* task,
                                                                    const struct doca_buf* src);

/** Sets the destination of the parity blocks. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_create_set_rdnc_blocks(struct doca_ec_task_create* task, struct doca_buf* dst);

/* ---- The recover task. */

struct doca_ec_task_recover;

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A failure leaves the context
 * running.
 */
typedef void (*doca_ec_task_recover_completion_cb_t)(struct doca_ec_task_recover* task, union doca_data task_user_data,
                                                     union doca_data ctx_user_data);

/** Succeeds if the device has the recover task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_recover_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables recover tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context
 * is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_recover_set_conf(struct doca_ec* ec,
                                                             doca_ec_task_recover_completion_cb_t on_success,
                                                             doca_ec_task_recover_completion_cb_t on_error,
                                                             uint32_t num_tasks);

/**
 * Takes a task that reads the first k blocks that are not missing (data, then parity) from `src`, and appends the
 * missing ones to `dst`. The matrix is a recover or a raw one. The matrix and the buffers stay the program's, and may
 * be null until the submit, which refuses a bad task. Free the task with doca_task_free. BAD_STATE unless its type is
 * configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_recover_allocate_init(struct doca_ec* ec,
                                                                  const struct doca_ec_matrix* matrix,
                                                                  const struct doca_buf* src, struct doca_buf* dst,
                                                                  union doca_data user_data,
                                                                  struct doca_ec_task_recover** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_recover_as_task(struct doca_ec_task_recover* task);

/** Gives the recover matrix. */
DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_recover_get_recover_matrix(
    const struct doca_ec_task_recover* task);

/** Gives the source: k surviving blocks. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_recover_get_available_blocks(
    const struct doca_ec_task_recover* task);

/** Gives the destination of the rebuilt blocks. */
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_recover_get_recovered_data(const struct doca_ec_task_recover* task);

/** Sets the recover matrix. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_recover_set_recover_matrix(struct doca_ec_task_recover* task,
                                                               const struct doca_ec_matrix* matrix);

/** Sets the source: k surviving blocks. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_recover_set_available_blocks(struct doca_ec_task_recover* task,
                                                                 const struct doca_buf* src);

/** Sets the destination of the rebuilt blocks. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_recover_set_recovered_data_blocks(struct doca_ec_task_recover* task,
                                                                      struct doca_buf* dst);

/* ---- The update task. */

struct doca_ec_task_update;

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A failure leaves the context
 * running.
 */
typedef void (*doca_ec_task_update_completion_cb_t)(struct doca_ec_task_update* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

/** Succeeds if the device has the update task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_update_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables update tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context is
 * idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_update_set_conf(struct doca_ec* ec,
                                                            doca_ec_task_update_completion_cb_t on_success,
                                                            doca_ec_task_update_completion_cb_t on_error,
                                                            uint32_t num_tasks);

/**
 * Takes a task that reads the old and the new form of each changed block, then the m old parities, from `src`, and
 * appends the m new parities to `dst`. The matrix is an update or a raw one. The matrix and the buffers stay the
 * program's, and may be null until the submit, which refuses a bad task. Free the task with doca_task_free. BAD_STATE
 * unless its type is configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_update_allocate_init(struct doca_ec* ec,
                                                                 const struct doca_ec_matrix* matrix,
                                                                 const struct doca_buf* src, struct doca_buf* dst,
                                                                 union doca_data user_data,
                                                                 struct doca_ec_task_update** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_update_as_task(struct doca_ec_task_update* task);

/** Gives the update matrix. */
DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_update_get_update_matrix(
    const struct doca_ec_task_update* task);

/** Gives the source: changed blocks, then old parities. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_update_get_original_updated_and_rdnc_blocks(
    const struct doca_ec_task_update* task);

/** Gives the destination of the new parities. */
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_update_get_updated_rdnc_blocks(const struct doca_ec_task_update* task);

/** Sets the update matrix. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_update_set_update_matrix(struct doca_ec_task_update* task,
                                                             const struct doca_ec_matrix* matrix);

/** Sets the source: changed blocks, then old parities. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_update_set_original_updated_and_rdnc_blocks(struct doca_ec_task_update* task,
                                                                                const struct doca_buf* src);

/** Sets the destination of the new parities. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_update_set_updated_rdnc_blocks(struct doca_ec_task_update* task,
                                                                   struct doca_buf* dst);

/* ---- The Galois multiplication task. */

struct doca_ec_task_galois_mul;

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A failure leaves the context
 * running.
 */
typedef void (*doca_ec_task_galois_mul_completion_cb_t)(struct doca_ec_task_galois_mul* task,
                                                        union doca_data task_user_data, union doca_data ctx_user_data);

/** Succeeds if the device has the Galois multiplication task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_galois_mul_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables Galois multiplication tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless
 * the context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_galois_mul_set_conf(struct doca_ec* ec,
                                                                doca_ec_task_galois_mul_completion_cb_t on_success,
                                                                doca_ec_task_galois_mul_completion_cb_t on_error,
                                                                uint32_t num_tasks);

/**
 * Takes a task that multiplies any matrix by the blocks in `src`, one for each of its inputs, and appends one block for
 * each of its outputs to `dst`. The matrix and the buffers stay the program's, and may be null until the submit, which
 * refuses a bad task. Free the task with doca_task_free. BAD_STATE unless its type is configured and the context is
 * running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_galois_mul_allocate_init(struct doca_ec* ec,
                                                                     const struct doca_ec_matrix* matrix,
                                                                     const struct doca_buf* src, struct doca_buf* dst,
                                                                     union doca_data user_data,
                                                                     struct doca_ec_task_galois_mul** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_galois_mul_as_task(struct doca_ec_task_galois_mul* task);

/** Gives the matrix. */
DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_galois_mul_get_coding_matrix(
    const struct doca_ec_task_galois_mul* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_galois_mul_get_src_buf(
    const struct doca_ec_task_galois_mul* task);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_galois_mul_get_dst_buf(const struct doca_ec_task_galois_mul* task);

/** Sets the matrix. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_galois_mul_set_coding_matrix(struct doca_ec_task_galois_mul* task,
                                                                 const struct doca_ec_matrix* matrix);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_galois_mul_set_src_buf(struct doca_ec_task_galois_mul* task,
                                                           const struct doca_buf* src);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_ec_task_galois_mul_set_dst_buf(struct doca_ec_task_galois_mul* task, struct doca_buf* dst);

SOFTDPU_END_DECLS

#endif
