/* SPDX-License-Identifier: Apache-2.0 */
/* Hints about memory. After an invalidation the data is undefined: it stays, unless the checks are on. */
#ifndef DOCA_MMAP_ADVISE_H_
#define DOCA_MMAP_ADVISE_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_mmap_advise;
struct doca_mmap_advise_task_invalidate_cache;
struct doca_task;

/**
 * Makes an idle context for hints about memory, which the caller destroys before closing `dev`. NOT_SUPPORTED if the
 * profile lacks DMA, INVALID_VALUE if `dev` is closed.
 */
DOCA_EXPERIMENTAL doca_error_t doca_mmap_advise_create(struct doca_dev* dev, struct doca_mmap_advise** advise);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_mmap_advise_as_ctx(struct doca_mmap_advise* advise);

/** Frees the context, and releases its device and its engine. BAD_STATE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_mmap_advise_destroy(struct doca_mmap_advise* advise);

/* ---- The invalidation task. */

/** Succeeds if the device has the invalidation task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_mmap_advise_cap_task_cache_invalidate_is_supported(const struct doca_devinfo* devinfo);

/** Gives the most bytes that one task invalidates, which is DMA's limit. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t
doca_mmap_advise_task_cache_invalidate_get_max_buf_size(const struct doca_devinfo* devinfo, uint64_t* size);

/** Reports the end of a task, in doca_pe_progress. The task is then the program's again. */
typedef void (*doca_mmap_advise_task_invalidate_cache_completion_cb_t)(
    struct doca_mmap_advise_task_invalidate_cache* task, union doca_data task_user_data, union doca_data ctx_user_data);

/**
 * Enables invalidation tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the
 * context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's
 * maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_mmap_advise_task_invalidate_cache_set_conf(
    struct doca_mmap_advise* advise, doca_mmap_advise_task_invalidate_cache_completion_cb_t on_success,
    doca_mmap_advise_task_invalidate_cache_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that says that the data of a local buffer will not be read again, which leaves it undefined. The buffer
 * stays the program's, and may be null until the submit. Free the task with doca_task_free. BAD_STATE unless its type
 * is configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_mmap_advise_task_invalidate_cache_alloc_init(
    struct doca_mmap_advise* advise, struct doca_buf* buf, union doca_data user_data,
    struct doca_mmap_advise_task_invalidate_cache** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_mmap_advise_task_invalidate_cache_as_doca_task(
    struct doca_mmap_advise_task_invalidate_cache* task);

/** Gives the buffer to invalidate. */
DOCA_EXPERIMENTAL struct doca_buf* doca_mmap_advise_task_invalidate_cache_get_buf(
    const struct doca_mmap_advise_task_invalidate_cache* task);

/** Sets the buffer to invalidate. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_mmap_advise_task_invalidate_cache_set_buf(
    struct doca_mmap_advise_task_invalidate_cache* task, struct doca_buf* buf);

SOFTDPU_END_DECLS

#endif
