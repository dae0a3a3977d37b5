/* SPDX-License-Identifier: Apache-2.0 */
/* softdpu's additions to doca_urom.h. */
#ifndef SOFTDPU_UROM_H_
#define SOFTDPU_UROM_H_

#include <doca_urom.h>

SOFTDPU_BEGIN_DECLS

/**
 * Adds one to the service's count of refused submissions. doca_task_submit counts its own AGAIN; call this if your
 * library knows that the queue is full, and so refuses a request without submitting it. BAD_STATE unless the worker
 * runs.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_urom_worker_count_refusal(struct doca_urom_worker* worker);

SOFTDPU_END_DECLS

#endif
