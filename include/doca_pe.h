/* SPDX-License-Identifier: Apache-2.0 */
/* Tasks, and the progress engine that runs their callbacks. One thread at a time may use an engine and its contexts. */
#ifndef DOCA_PE_H_
#define DOCA_PE_H_

#include <stdint.h>
#include <stdlib.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_pe;
struct doca_task;
struct doca_task_batch;
struct doca_ctx;
struct doca_devinfo;

/* ---- The engine. */

/** Makes a progress engine, which the caller destroys. OPERATING_SYSTEM if it cannot get its file descriptors. */
DOCA_STABLE doca_error_t doca_pe_create(struct doca_pe** pe);

/** Frees the engine and closes its handle. IN_USE until its contexts and graphs are destroyed, and in its callbacks. */
DOCA_STABLE doca_error_t doca_pe_destroy(struct doca_pe* pe);

/**
 * Makes the engine drive `ctx` until that is destroyed. BAD_STATE unless the context is idle, NOT_PERMITTED if it has
 * an engine already.
 */
DOCA_STABLE doca_error_t doca_pe_connect_ctx(struct doca_pe* pe, struct doca_ctx* ctx);

/** Counts the tasks, of all the engine's contexts, that are between submit and callback. */
DOCA_STABLE doca_error_t doca_pe_get_num_inflight_tasks(const struct doca_pe* pe, size_t* count);

/**
 * Takes one step (a task, an event or a change of state) and returns 1, or returns 0 if there is nothing to do.
 * Callbacks run here, and must not call it themselves. With SOFTDPU_THREADS=0, tasks also execute here.
 */
DOCA_STABLE uint8_t doca_pe_progress(struct doca_pe* pe);

/** With PROGRESS_ALL, a progress call takes a step in every context, and a request also clears the notification. */
enum doca_pe_event_mode { DOCA_PE_EVENT_MODE_PROGRESS_SELECTIVE = 0, DOCA_PE_EVENT_MODE_PROGRESS_ALL = 1 };

/** Sets the engine's mode, by default PROGRESS_SELECTIVE. INVALID_VALUE for an unknown one. */
DOCA_EXPERIMENTAL doca_error_t doca_pe_set_event_mode(struct doca_pe* pe, enum doca_pe_event_mode mode);

/**
 * Gives the file descriptor to sleep on, which the engine owns and never changes. To sleep: request a notification,
 * wait until the handle is readable, clear the notification, then progress until 0.
 */
DOCA_STABLE doca_error_t doca_pe_get_notification_handle(const struct doca_pe* pe, doca_notification_handle_t* handle);

/** Makes the handle readable once the engine has work, or at once if it has some now. Call it before each sleep. */
DOCA_STABLE doca_error_t doca_pe_request_notification(struct doca_pe* pe);

/** Takes back a notification that has made the handle readable. `handle` is not looked at. */
DOCA_STABLE doca_error_t doca_pe_clear_notification(struct doca_pe* pe, doca_notification_handle_t handle);

/* ---- Tasks. */

/** The shape of every task's callbacks. They run in doca_pe_progress, and may free or submit the task. */
typedef void (*doca_task_completion_cb_t)(struct doca_task* task, union doca_data task_user_data,
                                          union doca_data ctx_user_data);

/** Bits for doca_task_submit_ex. */
enum doca_task_submit_flag {
    DOCA_TASK_SUBMIT_FLAG_NONE = 0,
    /** Lets this task and earlier ones begin. Without it they wait for a later flush. */
    DOCA_TASK_SUBMIT_FLAG_FLUSH = 1,
    /** Holds back the callback until a later task without this flag completes, or one fails. */
    DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS = 2
};

/**
 * Submits the task and flushes. On success it is softdpu's until its callback; on failure it stays the program's. Most
 * libraries accept a bad task, and fail it in its error callback. BAD_STATE unless the context is running, IN_USE if
 * the task is in flight, AGAIN if the context's queue is full. Inferred: the depth of that queue.
 */
DOCA_STABLE doca_error_t doca_task_submit(struct doca_task* task);

/** Like doca_task_submit, with a mask of doca_task_submit_flag. INVALID_VALUE also for an unknown flag. */
DOCA_EXPERIMENTAL doca_error_t doca_task_submit_ex(struct doca_task* task, uint32_t flags);

/** Like doca_task_submit, but first checks the task, and refuses a bad one with the code of its fault. */
DOCA_STABLE doca_error_t doca_task_try_submit(struct doca_task* task);

/**
 * Returns the task to its context, and releases none of its buffers. For a task in flight it logs an error and does
 * nothing, except that a posted Comch receive may be freed.
 */
DOCA_STABLE void doca_task_free(struct doca_task* task);

/** Gives the task's result: IN_PROGRESS from its submit until it ends, and success before the first submit. */
DOCA_STABLE doca_error_t doca_task_get_status(const struct doca_task* task);

/** Gives the context that the task came from. */
DOCA_STABLE struct doca_ctx* doca_task_get_ctx(const struct doca_task* task);

/** Gives the task's user data. */
DOCA_STABLE union doca_data doca_task_get_user_data(const struct doca_task* task);

/** Sets the value that the task's callbacks receive as `task_user_data`. */
DOCA_STABLE void doca_task_set_user_data(struct doca_task* task, union doca_data user_data);

/* ---- Batches. A library allocates a task batch, which is submitted as one and has one callback. */

/** The most tasks in each of a context's batches. */
enum doca_task_batch_max_tasks_number {
    DOCA_TASK_BATCH_MAX_TASKS_NUMBER_16 = 0,
    DOCA_TASK_BATCH_MAX_TASKS_NUMBER_32 = 1,
    DOCA_TASK_BATCH_MAX_TASKS_NUMBER_64 = 2,
    DOCA_TASK_BATCH_MAX_TASKS_NUMBER_128 = 3
};

/** A bound on the number of events that one callback reports. */
enum doca_event_batch_events_number {
    DOCA_EVENT_BATCH_EVENTS_NUMBER_1 = 0,
    DOCA_EVENT_BATCH_EVENTS_NUMBER_2 = 1,
    DOCA_EVENT_BATCH_EVENTS_NUMBER_4 = 2,
    DOCA_EVENT_BATCH_EVENTS_NUMBER_8 = 3,
    DOCA_EVENT_BATCH_EVENTS_NUMBER_16 = 4,
    DOCA_EVENT_BATCH_EVENTS_NUMBER_32 = 5,
    DOCA_EVENT_BATCH_EVENTS_NUMBER_64 = 6,
    DOCA_EVENT_BATCH_EVENTS_NUMBER_128 = 7
};

/**
 * Submits the batch as doca_task_submit does a task, with the same codes. On success the batch, its arrays and their
 * buffers are softdpu's until its callback. If one task is bad, none runs and the batch fails (inferred).
 */
DOCA_EXPERIMENTAL doca_error_t doca_task_batch_submit(struct doca_task_batch* batch);

/** Like doca_task_batch_submit, but first checks the tasks, and refuses the batch with the first bad one's code. */
DOCA_EXPERIMENTAL doca_error_t doca_task_batch_try_submit(struct doca_task_batch* batch);

/**
 * Returns the batch and its arrays to the context, and releases none of its buffers. For a batch in flight it logs an
 * error and does nothing.
 */
DOCA_EXPERIMENTAL void doca_task_batch_free(struct doca_task_batch* batch);

/** Gives the batch's result, as doca_task_get_status does a task's. It is a success only if every task's is. */
DOCA_EXPERIMENTAL doca_error_t doca_task_batch_get_status(const struct doca_task_batch* batch);

/** Gives the number of tasks that the batch was allocated with. */
DOCA_EXPERIMENTAL uint16_t doca_task_batch_get_tasks_num(struct doca_task_batch* batch);

/** Gives the context that the batch came from. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_task_batch_get_ctx(const struct doca_task_batch* batch);

/** Gives the user data of that context. */
DOCA_EXPERIMENTAL union doca_data doca_task_batch_get_ctx_user_data(const struct doca_task_batch* batch);

/** Gives the batch's own user data. */
DOCA_EXPERIMENTAL union doca_data doca_task_batch_get_user_data(const struct doca_task_batch* batch);

/** Sets the value that the batch's callbacks receive as `batch_user_data`. */
DOCA_EXPERIMENTAL void doca_task_batch_set_user_data(struct doca_task_batch* batch, union doca_data user_data);

SOFTDPU_END_DECLS

#endif
