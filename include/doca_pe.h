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
struct doca_ctx;
struct doca_devinfo;

/* ---- The engine. */

DOCA_STABLE doca_error_t doca_pe_create(struct doca_pe** pe);
/* IN_USE until its contexts and graphs are destroyed. */
DOCA_STABLE doca_error_t doca_pe_destroy(struct doca_pe* pe);
/* A context is connected once, while it is idle. */
DOCA_STABLE doca_error_t doca_pe_connect_ctx(struct doca_pe* pe, struct doca_ctx* ctx);
DOCA_STABLE doca_error_t doca_pe_get_num_inflight_tasks(const struct doca_pe* pe, size_t* count);

/* Takes one step (a task, an event or a change of state) and returns 1, or returns 0. Not for use in a callback. */
DOCA_STABLE uint8_t doca_pe_progress(struct doca_pe* pe);

/* With PROGRESS_ALL, a progress call takes a step in every context, and a request also clears the notification. */
enum doca_pe_event_mode { DOCA_PE_EVENT_MODE_PROGRESS_SELECTIVE = 0, DOCA_PE_EVENT_MODE_PROGRESS_ALL = 1 };
DOCA_EXPERIMENTAL doca_error_t doca_pe_set_event_mode(struct doca_pe* pe, enum doca_pe_event_mode mode);

/* To sleep: request, wait until the handle is readable, clear, then progress until 0. The handle never changes. */
DOCA_STABLE doca_error_t doca_pe_get_notification_handle(const struct doca_pe* pe, doca_notification_handle_t* handle);
DOCA_STABLE doca_error_t doca_pe_request_notification(struct doca_pe* pe);
DOCA_STABLE doca_error_t doca_pe_clear_notification(struct doca_pe* pe, doca_notification_handle_t handle);

/* ---- Tasks. The program owns one except between a successful submit and its callback. */

typedef void (*doca_task_completion_cb_t)(struct doca_task* task, union doca_data task_user_data,
                                          union doca_data ctx_user_data);

enum doca_task_submit_flag {
    DOCA_TASK_SUBMIT_FLAG_NONE = 0,
    /* Lets this task and earlier ones begin. Without it they wait for a later flush. */
    DOCA_TASK_SUBMIT_FLAG_FLUSH = 1,
    /* Holds back the callback until a later task without this flag completes, or one fails. */
    DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS = 2
};

/* Submits and flushes. Most libraries accept a bad task, and fail it in its error callback. AGAIN if the queue is
 * full. */
DOCA_STABLE doca_error_t doca_task_submit(struct doca_task* task);
DOCA_EXPERIMENTAL doca_error_t doca_task_submit_ex(struct doca_task* task, uint32_t flags);
/* Like doca_task_submit, but refuses a bad task at once. */
DOCA_STABLE doca_error_t doca_task_try_submit(struct doca_task* task);
DOCA_STABLE void doca_task_free(struct doca_task* task);

DOCA_STABLE doca_error_t doca_task_get_status(const struct doca_task* task);
DOCA_STABLE struct doca_ctx* doca_task_get_ctx(const struct doca_task* task);
DOCA_STABLE union doca_data doca_task_get_user_data(const struct doca_task* task);
DOCA_STABLE void doca_task_set_user_data(struct doca_task* task, union doca_data user_data);

SOFTDPU_END_DECLS

#endif
