/* SPDX-License-Identifier: Apache-2.0 */
/* The life cycle that all contexts share. A context belongs to the thread that drives its progress engine. */
#ifndef DOCA_CTX_H_
#define DOCA_CTX_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_ctx;
struct doca_devinfo;

/** The states of a context. */
enum doca_ctx_states {
    DOCA_CTX_STATE_IDLE = 0,     /**< Can be configured or destroyed. */
    DOCA_CTX_STATE_STARTING = 1, /**< Waits for a peer. */
    DOCA_CTX_STATE_RUNNING = 2,  /**< Hands out and accepts tasks. */
    DOCA_CTX_STATE_STOPPING = 3  /**< Waits until every task has been freed. */
};

/** Gives the context's state. */
DOCA_STABLE doca_error_t doca_ctx_get_state(const struct doca_ctx* ctx, enum doca_ctx_states* state);

/** Reports a change of state. It runs inside doca_ctx_start, doca_ctx_stop or doca_pe_progress. */
typedef void (*doca_ctx_state_changed_callback_t)(const union doca_data user_data, struct doca_ctx* ctx,
                                                  enum doca_ctx_states prev_state, enum doca_ctx_states next_state);

/** Sets the callback for changes of state, or removes it with null. Legal in any state. */
DOCA_STABLE doca_error_t doca_ctx_set_state_changed_cb(struct doca_ctx* ctx,
                                                       doca_ctx_state_changed_callback_t callback);

/** Sets the value that the context's callbacks receive. Legal in any state. */
DOCA_STABLE doca_error_t doca_ctx_set_user_data(struct doca_ctx* ctx, union doca_data user_data);

/** Gives the context's user data, which is 0 until it is set. */
DOCA_STABLE doca_error_t doca_ctx_get_user_data(const struct doca_ctx* ctx, union doca_data* user_data);

/**
 * Makes the configured tasks, and takes an idle context to RUNNING. IN_PROGRESS is no failure: the context is STARTING,
 * and goes on in doca_pe_progress. NOT_CONNECTED without a progress engine. BAD_STATE unless the context is idle, or if
 * it needs a task type and has none. A library may add codes of its own.
 */
DOCA_STABLE doca_error_t doca_ctx_start(struct doca_ctx* ctx);

/**
 * Takes the context to IDLE; stopping an idle one succeeds. With tasks allocated, or in a task's callback, it gives
 * IN_PROGRESS and the context is STOPPING: tasks that have not begun reach their error callback with IO_FAILED, and the
 * context becomes IDLE in doca_pe_progress once the program has freed them all. A library may refuse the stop, or make
 * it wait for a peer.
 */
DOCA_STABLE doca_error_t doca_ctx_stop(struct doca_ctx* ctx);

/** Lets the tasks begin that were submitted without DOCA_TASK_SUBMIT_FLAG_FLUSH. */
DOCA_EXPERIMENTAL void doca_ctx_flush_tasks(struct doca_ctx* ctx);

/** Counts the context's tasks that are between submit and callback. */
DOCA_STABLE doca_error_t doca_ctx_get_num_inflight_tasks(const struct doca_ctx* ctx, size_t* count);

/** Gives 1: the only completion vector is number 0. */
DOCA_EXPERIMENTAL doca_error_t doca_ctx_cap_get_num_completion_vectors(const struct doca_devinfo* devinfo,
                                                                       uint32_t* count);

/** Chooses the completion vector. BAD_STATE unless the context is idle, INVALID_VALUE for any but 0. */
DOCA_EXPERIMENTAL doca_error_t doca_ctx_set_completion_vector(struct doca_ctx* ctx, uint32_t vector);

struct doca_dpa;
struct doca_gpu;

/** Gives NOT_SUPPORTED: no context runs on the DPA. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_ctx_set_datapath_on_dpa(struct doca_ctx* ctx, struct doca_dpa* dpa);

/** Gives NOT_SUPPORTED: no context runs on a GPU. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_ctx_set_datapath_on_gpu(struct doca_ctx* ctx, struct doca_gpu* gpu);

SOFTDPU_END_DECLS

#endif
