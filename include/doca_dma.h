/* SPDX-License-Identifier: Apache-2.0 */
/* Copies between buffer lists, each of which is in local or imported memory. */
#ifndef DOCA_DMA_H_
#define DOCA_DMA_H_

#include <inttypes.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_dma;
struct doca_dma_task_memcpy;
struct doca_task;

/* ---- The context. */

/**
 * Makes an idle DMA context, which the caller destroys before closing `dev`. NOT_SUPPORTED if the profile lacks DMA,
 * INVALID_VALUE if `dev` is closed.
 */
DOCA_STABLE doca_error_t doca_dma_create(struct doca_dev* dev, struct doca_dma** dma);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_STABLE struct doca_ctx* doca_dma_as_ctx(struct doca_dma* dma);

/** Frees the context, and releases its device and its engine. IN_USE unless it is idle. */
DOCA_STABLE doca_error_t doca_dma_destroy(struct doca_dma* dma);

/**
 * Asks for callbacks in the order of submission. Only SOFTDPU_SEED ever reorders them. BAD_STATE unless the context is
 * idle.
 */
DOCA_EXPERIMENTAL doca_error_t doca_dma_set_ordered_completions(struct doca_dma* dma, uint8_t ordered);

/** Gives 1 if ordered completions were asked for, else 0. */
DOCA_EXPERIMENTAL doca_error_t doca_dma_get_ordered_completions(struct doca_dma* dma, uint8_t* ordered);

/* ---- Limits. */

/** Succeeds if the device has the copy task, else gives NOT_SUPPORTED. */
DOCA_STABLE doca_error_t doca_dma_cap_task_memcpy_is_supported(const struct doca_devinfo* devinfo);

/** Gives the most bytes that one task copies. Inferred: the value. */
DOCA_STABLE doca_error_t doca_dma_cap_task_memcpy_get_max_buf_size(const struct doca_devinfo* devinfo, uint64_t* size);

/** Gives the most buffers in a list, or in a task's two together if each has several. Inferred: the value. */
DOCA_STABLE doca_error_t doca_dma_cap_task_memcpy_get_max_buf_list_len(const struct doca_devinfo* devinfo,
                                                                       uint32_t* count);

/** Gives the most tasks that the context can be configured with. Inferred: the value. */
DOCA_STABLE doca_error_t doca_dma_cap_get_max_num_tasks(struct doca_dma* dma, uint32_t* count);

/* ---- The copy task. */

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A failure stops the context.
 * Its status is IO_FAILED for a bad task or a lost export, and TIME_OUT for an exporter that does not answer.
 */
typedef void (*doca_dma_task_memcpy_completion_cb_t)(struct doca_dma_task_memcpy* task, union doca_data task_user_data,
                                                     union doca_data ctx_user_data);

/**
 * Enables copy tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context is
 * idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's maximum.
 */
DOCA_STABLE doca_error_t doca_dma_task_memcpy_set_conf(struct doca_dma* dma,
                                                       doca_dma_task_memcpy_completion_cb_t on_success,
                                                       doca_dma_task_memcpy_completion_cb_t on_error,
                                                       uint32_t num_tasks);

/**
 * Takes a task that appends the data of `src`, at least one byte, to the data of `dst`. The buffers stay the program's,
 * and may be null until the submit. Free the task with doca_task_free. BAD_STATE unless its type is configured and the
 * context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_STABLE doca_error_t doca_dma_task_memcpy_alloc_init(struct doca_dma* dma, const struct doca_buf* src,
                                                         struct doca_buf* dst, union doca_data user_data,
                                                         struct doca_dma_task_memcpy** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_STABLE struct doca_task* doca_dma_task_memcpy_as_task(struct doca_dma_task_memcpy* task);

/** Gives the source buffer. */
DOCA_STABLE const struct doca_buf* doca_dma_task_memcpy_get_src(const struct doca_dma_task_memcpy* task);

/** Gives the destination buffer. */
DOCA_STABLE struct doca_buf* doca_dma_task_memcpy_get_dst(const struct doca_dma_task_memcpy* task);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_STABLE void doca_dma_task_memcpy_set_src(struct doca_dma_task_memcpy* task, const struct doca_buf* src);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_STABLE void doca_dma_task_memcpy_set_dst(struct doca_dma_task_memcpy* task, struct doca_buf* dst);

/* ---- The GPU data path. */

struct doca_gpu_dma;

/** Gives NOT_SUPPORTED: DMA has no data path on a GPU. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_dma_get_gpu_handle(struct doca_dma* dma,
                                                                      struct doca_gpu_dma** handle);

SOFTDPU_END_DECLS

#endif
