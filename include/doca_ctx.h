/* SPDX-License-Identifier: Apache-2.0 */
/* The life cycle that every library's context shares. A context belongs to the thread that drives its progress engine.
 */
#ifndef DOCA_CTX_H_
#define DOCA_CTX_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_ctx;
struct doca_devinfo;

enum doca_ctx_states {
    DOCA_CTX_STATE_IDLE = 0,     /* Can be configured or destroyed. */
    DOCA_CTX_STATE_STARTING = 1, /* Waits for a peer. */
    DOCA_CTX_STATE_RUNNING = 2,  /* Hands out and accepts tasks. */
    DOCA_CTX_STATE_STOPPING = 3  /* Waits until every task has been freed. */
};

DOCA_STABLE doca_error_t doca_ctx_get_state(const struct doca_ctx* ctx, enum doca_ctx_states* state);

/* The callback may be null. It runs inside start, stop or doca_pe_progress, whichever changes the state. */
typedef void (*doca_ctx_state_changed_callback_t)(const union doca_data user_data, struct doca_ctx* ctx,
                                                  enum doca_ctx_states prev_state, enum doca_ctx_states next_state);
DOCA_STABLE doca_error_t doca_ctx_set_state_changed_cb(struct doca_ctx* ctx,
                                                       doca_ctx_state_changed_callback_t callback);

DOCA_STABLE doca_error_t doca_ctx_set_user_data(struct doca_ctx* ctx, union doca_data user_data);
DOCA_STABLE doca_error_t doca_ctx_get_user_data(const struct doca_ctx* ctx, union doca_data* user_data);

/* NOT_CONNECTED without a progress engine. IN_PROGRESS means that the context is STARTING. */
DOCA_STABLE doca_error_t doca_ctx_start(struct doca_ctx* ctx);

/*
 * With tasks allocated, gives IN_PROGRESS: those not yet begun reach their error callback with IO_FAILED, and the
 * context becomes IDLE in a progress call after all are freed. So it is in a callback of one of its tasks.
 * Stopping an idle context succeeds.
 */
DOCA_STABLE doca_error_t doca_ctx_stop(struct doca_ctx* ctx);

/* Lets tasks begin that were submitted without DOCA_TASK_SUBMIT_FLAG_FLUSH. */
DOCA_EXPERIMENTAL void doca_ctx_flush_tasks(struct doca_ctx* ctx);
/* Counts the tasks between submit and callback. */
DOCA_STABLE doca_error_t doca_ctx_get_num_inflight_tasks(const struct doca_ctx* ctx, size_t* count);

/* There is one completion vector, number 0. */
DOCA_EXPERIMENTAL doca_error_t doca_ctx_cap_get_num_completion_vectors(const struct doca_devinfo* devinfo,
                                                                       uint32_t* count);
DOCA_EXPERIMENTAL doca_error_t doca_ctx_set_completion_vector(struct doca_ctx* ctx, uint32_t vector);

/* NOT_SUPPORTED. */
struct doca_dpa;
struct doca_gpu;
DOCA_EXPERIMENTAL doca_error_t doca_ctx_set_datapath_on_dpa(struct doca_ctx* ctx, struct doca_dpa* dpa);
DOCA_EXPERIMENTAL doca_error_t doca_ctx_set_datapath_on_gpu(struct doca_ctx* ctx, struct doca_gpu* gpu);

SOFTDPU_END_DECLS

#endif
