/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A producer sends buffers to the consumers at the other end of a Comch connection. It is a context of its own, which
 * may live on another thread and progress engine than the connection. docs/reference/comch.md has the details.
 */
#ifndef DOCA_COMCH_PRODUCER_H_
#define DOCA_COMCH_PRODUCER_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_comch_connection;
struct doca_comch_gpu_producer;
struct doca_comch_producer;
struct doca_comch_producer_task_send;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_dpa_completion;
struct doca_dpa_thread;
struct doca_task;

/* ---- The context */

/**
 * Creates an idle producer on a connection. Destroy the producer before disconnecting; it stops by itself if the
 * connection ends. BAD_STATE unless the connection is established; NO_MEMORY at the limit of producers.
 */
DOCA_STABLE doca_error_t doca_comch_producer_create(struct doca_comch_connection* connection,
                                                    struct doca_comch_producer** producer);

/** Frees the producer. BAD_STATE unless it is idle. */
DOCA_STABLE doca_error_t doca_comch_producer_destroy(struct doca_comch_producer* producer);

/** Returns the producer as a doca_ctx, which lives as long as `producer`. */
DOCA_STABLE struct doca_ctx* doca_comch_producer_as_ctx(struct doca_comch_producer* producer);

/** Gets the id that consumers see on what this producer sends. */
DOCA_STABLE doca_error_t doca_comch_producer_get_id(const struct doca_comch_producer* producer, uint32_t* id);

/** Gives SUCCESS if the device can run producers, and otherwise NOT_SUPPORTED. */
DOCA_STABLE doca_error_t doca_comch_producer_cap_is_supported(const struct doca_devinfo* devinfo);

/** Gets how many buffers a task's list may have. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_buf_list_len(const struct doca_devinfo* devinfo,
                                                                      uint32_t* limit);

/** Gets the most bytes that one task can carry. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_buf_size(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets how many tasks a producer can be configured with. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_num_tasks(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets how many producers one end of a connection can have. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_producers(const struct doca_devinfo* devinfo, uint32_t* limit);

/* ---- Send tasks */

/** Runs inside doca_pe_progress when a send task ends. The program may then free or resubmit the task. */
typedef void (*doca_comch_producer_task_send_completion_cb_t)(struct doca_comch_producer_task_send* task,
                                                              union doca_data task_data, union doca_data ctx_data);

/**
 * Enables send tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the producer is
 * idle; INVALID_VALUE for 0 tasks, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_producer_task_send_set_conf(
    struct doca_comch_producer* producer, doca_comch_producer_task_send_completion_cb_t on_success,
    doca_comch_producer_task_send_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Allocates a task that fills one posted receive of the consumer `consumer_id`; free it with doca_task_free. Submit
 * copies the immediate data, but `buf` is read until the task ends. Either may be null. BAD_STATE unless send tasks are
 * configured and the producer is running; NO_MEMORY if all are allocated.
 */
DOCA_STABLE doca_error_t doca_comch_producer_task_send_alloc_init(struct doca_comch_producer* producer,
                                                                  const struct doca_buf* buf, uint8_t* imm_data,
                                                                  uint32_t imm_length, uint32_t consumer_id,
                                                                  struct doca_comch_producer_task_send** task);

/**
 * Returns the task as a doca_task, to submit or free. Submit gives AGAIN while the consumer has no receive posted,
 * NOT_FOUND for an unknown or expired consumer (inferred), and INVALID_VALUE for data over a limit. The task fails with
 * IO_FAILED if the data does not fit the receive, and with CONNECTION_RESET if the consumer goes.
 */
DOCA_STABLE struct doca_task* doca_comch_producer_task_send_as_task(struct doca_comch_producer_task_send* task);

/** Sets the buffer to send, which may be null. Ignored while the task is in flight. */
DOCA_STABLE void doca_comch_producer_task_send_set_buf(struct doca_comch_producer_task_send* task,
                                                       const struct doca_buf* buf);

/** Sets the consumer to send to. Ignored while the task is in flight. */
DOCA_STABLE void doca_comch_producer_task_send_set_consumer_id(struct doca_comch_producer_task_send* task, uint32_t id);

/** Points the task at immediate data, which submit copies. Ignored while the task is in flight. */
DOCA_STABLE void doca_comch_producer_task_send_set_imm_data(struct doca_comch_producer_task_send* task,
                                                            uint8_t* imm_data, uint32_t imm_length);

/** Returns the buffer to send. */
DOCA_STABLE const struct doca_buf* doca_comch_producer_task_send_get_buf(
    const struct doca_comch_producer_task_send* task);

/** Returns the id of the consumer to send to. */
DOCA_STABLE uint32_t doca_comch_producer_task_send_get_consumer_id(const struct doca_comch_producer_task_send* task);

/** Returns the pointer to immediate data that the task was given. */
DOCA_STABLE uint8_t* doca_comch_producer_task_send_get_imm_data(const struct doca_comch_producer_task_send* task);

/** Returns the length of the task's immediate data, in bytes. */
DOCA_STABLE uint32_t doca_comch_producer_task_send_get_imm_data_len(const struct doca_comch_producer_task_send* task);

/* ---- Producers on a DPA or a GPU */

typedef uint64_t doca_dpa_dev_comch_producer_t;

/** Would attach a DPA producer to a completion context. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_producer_dpa_completion_attach(struct doca_comch_producer* producer, struct doca_dpa_completion* completion);

/** Would set how many sends a DPA producer can have in flight. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_producer_set_dev_max_num_send(struct doca_comch_producer* producer, uint32_t count);

/** Would give the producer's handle for DPA code. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_producer_get_dpa_handle(struct doca_comch_producer* producer,
                                                                                 doca_dpa_dev_comch_producer_t* handle);

/** Would give the producer's handle for GPU code. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_producer_get_gpu_handle(struct doca_comch_producer* producer, struct doca_comch_gpu_producer** handle);

SOFTDPU_END_DECLS

#endif
