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

/* ---- The context. Create gives BAD_STATE unless the connection is established. */

DOCA_STABLE doca_error_t doca_comch_producer_create(struct doca_comch_connection* connection,
                                                    struct doca_comch_producer** producer);
DOCA_STABLE doca_error_t doca_comch_producer_destroy(struct doca_comch_producer* producer);
DOCA_STABLE struct doca_ctx* doca_comch_producer_as_ctx(struct doca_comch_producer* producer);
DOCA_STABLE doca_error_t doca_comch_producer_get_id(const struct doca_comch_producer* producer, uint32_t* id);

DOCA_STABLE doca_error_t doca_comch_producer_cap_is_supported(const struct doca_devinfo* devinfo);
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_buf_list_len(const struct doca_devinfo* devinfo,
                                                                      uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_buf_size(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_num_tasks(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_producer_cap_get_max_producers(const struct doca_devinfo* devinfo, uint32_t* limit);

/*
 * ---- Send tasks. Each fills one receive that the consumer has posted, and submit gives AGAIN while there is none.
 * Submit copies the immediate data; the buffer is read until the task ends. Either may be null.
 */

typedef void (*doca_comch_producer_task_send_completion_cb_t)(struct doca_comch_producer_task_send* task,
                                                              union doca_data task_data, union doca_data ctx_data);

DOCA_STABLE doca_error_t doca_comch_producer_task_send_set_conf(
    struct doca_comch_producer* producer, doca_comch_producer_task_send_completion_cb_t on_success,
    doca_comch_producer_task_send_completion_cb_t on_error, uint32_t num_tasks);
DOCA_STABLE doca_error_t doca_comch_producer_task_send_alloc_init(struct doca_comch_producer* producer,
                                                                  const struct doca_buf* buf, uint8_t* imm_data,
                                                                  uint32_t imm_length, uint32_t consumer_id,
                                                                  struct doca_comch_producer_task_send** task);
DOCA_STABLE struct doca_task* doca_comch_producer_task_send_as_task(struct doca_comch_producer_task_send* task);

DOCA_STABLE void doca_comch_producer_task_send_set_buf(struct doca_comch_producer_task_send* task,
                                                       const struct doca_buf* buf);
DOCA_STABLE void doca_comch_producer_task_send_set_consumer_id(struct doca_comch_producer_task_send* task, uint32_t id);
DOCA_STABLE void doca_comch_producer_task_send_set_imm_data(struct doca_comch_producer_task_send* task,
                                                            uint8_t* imm_data, uint32_t imm_length);
DOCA_STABLE const struct doca_buf* doca_comch_producer_task_send_get_buf(
    const struct doca_comch_producer_task_send* task);
DOCA_STABLE uint32_t doca_comch_producer_task_send_get_consumer_id(const struct doca_comch_producer_task_send* task);
DOCA_STABLE uint8_t* doca_comch_producer_task_send_get_imm_data(const struct doca_comch_producer_task_send* task);
DOCA_STABLE uint32_t doca_comch_producer_task_send_get_imm_data_len(const struct doca_comch_producer_task_send* task);

/* ---- Producers on a DPA or a GPU. These give NOT_SUPPORTED. */

typedef uint64_t doca_dpa_dev_comch_producer_t;

DOCA_EXPERIMENTAL doca_error_t doca_comch_producer_dpa_completion_attach(struct doca_comch_producer* producer,
                                                                         struct doca_dpa_completion* completion);
DOCA_EXPERIMENTAL doca_error_t doca_comch_producer_set_dev_max_num_send(struct doca_comch_producer* producer,
                                                                        uint32_t count);
DOCA_EXPERIMENTAL doca_error_t doca_comch_producer_get_dpa_handle(struct doca_comch_producer* producer,
                                                                  doca_dpa_dev_comch_producer_t* handle);
DOCA_EXPERIMENTAL doca_error_t doca_comch_producer_get_gpu_handle(struct doca_comch_producer* producer,
                                                                  struct doca_comch_gpu_producer** handle);

SOFTDPU_END_DECLS

#endif
