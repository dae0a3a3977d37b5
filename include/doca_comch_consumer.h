/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A consumer offers buffers to the producers at the other end of a Comch connection. It is a context of its own, which
 * may live on another thread and progress engine than the connection. docs/reference/comch.md has the details.
 */
#ifndef DOCA_COMCH_CONSUMER_H_
#define DOCA_COMCH_CONSUMER_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_comch_connection;
struct doca_comch_consumer;
struct doca_comch_consumer_completion;
struct doca_comch_consumer_task_post_recv;
struct doca_comch_gpu_consumer;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_dpa_thread;
struct doca_mmap;
struct doca_task;

/* ---- The context */

/**
 * Creates an idle consumer that receives into `mmap`, which stays the caller's. Destroy the consumer before
 * disconnecting. doca_ctx_start gives IN_PROGRESS: the consumer runs once it and both ends of the connection have made
 * progress. BAD_STATE unless the connection is established; NOT_PERMITTED if the mmap lacks the connection's device;
 * NO_MEMORY at the limit of consumers.
 */
DOCA_STABLE doca_error_t doca_comch_consumer_create(struct doca_comch_connection* connection, struct doca_mmap* mmap,
                                                    struct doca_comch_consumer** consumer);

/** Frees the consumer. BAD_STATE unless it is idle. */
DOCA_STABLE doca_error_t doca_comch_consumer_destroy(struct doca_comch_consumer* consumer);

/** Returns the consumer as a doca_ctx, which lives as long as `consumer`. */
DOCA_STABLE struct doca_ctx* doca_comch_consumer_as_ctx(struct doca_comch_consumer* consumer);

/** Gets the id by which producers at the other end address this consumer. */
DOCA_STABLE doca_error_t doca_comch_consumer_get_id(const struct doca_comch_consumer* consumer, uint32_t* id);

/**
 * Sets the most bytes of immediate data that a producer may send; by default the device's limit (inferred). BAD_STATE
 * unless the consumer is idle; INVALID_VALUE above that limit.
 */
DOCA_STABLE doca_error_t doca_comch_consumer_set_imm_data_len(struct doca_comch_consumer* consumer, uint32_t length);

/** Gets the most bytes of immediate data that a producer may send to this consumer. */
DOCA_STABLE doca_error_t doca_comch_consumer_get_imm_data_len(const struct doca_comch_consumer* consumer,
                                                              uint32_t* length);

/** Gives SUCCESS if the device can run consumers, and otherwise NOT_SUPPORTED. */
DOCA_STABLE doca_error_t doca_comch_consumer_cap_is_supported(const struct doca_devinfo* devinfo);

/** Gets how many buffers a task's list may have. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_buf_list_len(const struct doca_devinfo* devinfo,
                                                                      uint32_t* limit);

/** Gets the most bytes that one task can carry. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_buf_size(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets how many consumers one end of a connection can have. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_consumers(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets the most bytes of immediate data that a task can carry. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_imm_data_len(const struct doca_devinfo* devinfo,
                                                                      uint32_t* limit);

/** Gets how many tasks a consumer can be configured with. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_num_tasks(const struct doca_devinfo* devinfo, uint32_t* limit);

/* ---- Receive tasks */

/** Runs inside doca_pe_progress when a receive task ends. The program may then free or resubmit the task. */
typedef void (*doca_comch_consumer_task_post_recv_completion_cb_t)(struct doca_comch_consumer_task_post_recv* task,
                                                                   union doca_data task_data, union doca_data ctx_data);

/**
 * Enables receive tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the consumer is
 * idle; INVALID_VALUE for 0 tasks, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_consumer_task_post_recv_set_conf(
    struct doca_comch_consumer* consumer, doca_comch_consumer_task_post_recv_completion_cb_t on_success,
    doca_comch_consumer_task_post_recv_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Allocates a task that appends what one producer task sends to the data of `buf`; free it with doca_task_free. With a
 * null `buf` it takes immediate data alone. BAD_STATE unless receive tasks are configured and the consumer is running;
 * NO_MEMORY if all are allocated.
 */
DOCA_STABLE doca_error_t doca_comch_consumer_task_post_recv_alloc_init(
    struct doca_comch_consumer* consumer, struct doca_buf* buf, struct doca_comch_consumer_task_post_recv** task);

/**
 * Returns the task as a doca_task, to submit or free. Submit gives INVALID_VALUE for a buffer outside the consumer's
 * mmap, and NOT_PERMITTED if that is imported or lacks PCI_READ_WRITE. The task fails with INVALID_VALUE if the data
 * does not fit.
 */
DOCA_STABLE struct doca_task* doca_comch_consumer_task_post_recv_as_task(
    struct doca_comch_consumer_task_post_recv* task);

/** Sets the buffer to receive into, which may be null. Ignored while the task is in flight. */
DOCA_STABLE void doca_comch_consumer_task_post_recv_set_buf(struct doca_comch_consumer_task_post_recv* task,
                                                            struct doca_buf* buf);

/** Returns the buffer to receive into. */
DOCA_STABLE struct doca_buf* doca_comch_consumer_task_post_recv_get_buf(
    const struct doca_comch_consumer_task_post_recv* task);

/** Returns the id of the producer that filled the task, or 0 until one has. */
DOCA_STABLE uint32_t
doca_comch_consumer_task_post_recv_get_producer_id(const struct doca_comch_consumer_task_post_recv* task);

/**
 * Returns the immediate data received, or null if there is none. It is valid until the task is resubmitted or freed.
 */
DOCA_STABLE const uint8_t* doca_comch_consumer_task_post_recv_get_imm_data(
    const struct doca_comch_consumer_task_post_recv* task);

/** Returns how many bytes of immediate data the task received. */
DOCA_STABLE uint32_t
doca_comch_consumer_task_post_recv_get_imm_data_len(const struct doca_comch_consumer_task_post_recv* task);

/* ---- Consumers on a DPA or a GPU */

typedef uint64_t doca_dpa_dev_comch_consumer_t;
typedef uint64_t doca_dpa_dev_comch_consumer_completion_t;

/** Would attach a DPA consumer to a completion context. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_consumer_set_completion(
    struct doca_comch_consumer* consumer, struct doca_comch_consumer_completion* completion, uint32_t user_data);

/** Would set how many receives a DPA consumer can post. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_set_dev_max_num_recv(struct doca_comch_consumer* consumer, uint32_t count);

/** Would give the consumer's handle for DPA code. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_consumer_get_dpa_handle(struct doca_comch_consumer* consumer,
                                                                                 doca_dpa_dev_comch_consumer_t* handle);

/** Would create a completion context for DPA consumers. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_completion_create(struct doca_comch_consumer_completion** completion);

/** Would start the completion context. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_completion_start(struct doca_comch_consumer_completion* completion);

/** Would stop the completion context. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_completion_stop(struct doca_comch_consumer_completion* completion);

/** Would free the completion context. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_completion_destroy(struct doca_comch_consumer_completion* completion);

/** Would choose the DPA thread that completions wake. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_consumer_completion_set_dpa_thread(
    struct doca_comch_consumer_completion* completion, struct doca_dpa_thread* thread);

/** Would set the completion context's limit on immediate data. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_completion_set_imm_data_len(struct doca_comch_consumer_completion* completion, uint32_t length);

/** Would set the completion context's limit on consumers. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_completion_set_max_num_consumers(struct doca_comch_consumer_completion* completion, uint32_t count);

/** Would set the completion context's limit on receives. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_completion_set_max_num_recv(struct doca_comch_consumer_completion* completion, uint32_t count);

/** Would give the completion context's handle for DPA code. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_consumer_completion_get_dpa_handle(
    struct doca_comch_consumer_completion* completion, doca_dpa_dev_comch_consumer_completion_t* handle);

/** Would get the completion context's limit on immediate data. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_consumer_completion_get_imm_data_len(
    const struct doca_comch_consumer_completion* completion, uint32_t* length);

/** Would get the completion context's limit on consumers. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_consumer_completion_get_max_num_consumers(
    const struct doca_comch_consumer_completion* completion, uint32_t* count);

/** Would get the completion context's limit on receives. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_consumer_completion_get_max_num_recv(
    const struct doca_comch_consumer_completion* completion, uint32_t* count);

/** Would give the consumer's handle for GPU code. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t
doca_comch_consumer_get_gpu_handle(struct doca_comch_consumer* consumer, struct doca_comch_gpu_consumer** handle);

SOFTDPU_END_DECLS

#endif
