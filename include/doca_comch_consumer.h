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

/*
 * ---- The context. Create gives BAD_STATE unless the connection is established. Start gives IN_PROGRESS: the consumer
 * runs once the other end knows of it, for which both ends of the connection must make progress too.
 */

DOCA_STABLE doca_error_t doca_comch_consumer_create(struct doca_comch_connection* connection, struct doca_mmap* mmap,
                                                    struct doca_comch_consumer** consumer);
DOCA_STABLE doca_error_t doca_comch_consumer_destroy(struct doca_comch_consumer* consumer);
DOCA_STABLE struct doca_ctx* doca_comch_consumer_as_ctx(struct doca_comch_consumer* consumer);
DOCA_STABLE doca_error_t doca_comch_consumer_get_id(const struct doca_comch_consumer* consumer, uint32_t* id);
/* The most immediate data that a producer may send. Set it only while the consumer is idle. */
DOCA_STABLE doca_error_t doca_comch_consumer_set_imm_data_len(struct doca_comch_consumer* consumer, uint32_t length);
DOCA_STABLE doca_error_t doca_comch_consumer_get_imm_data_len(const struct doca_comch_consumer* consumer,
                                                              uint32_t* length);

DOCA_STABLE doca_error_t doca_comch_consumer_cap_is_supported(const struct doca_devinfo* devinfo);
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_buf_list_len(const struct doca_devinfo* devinfo,
                                                                      uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_buf_size(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_consumers(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_imm_data_len(const struct doca_devinfo* devinfo,
                                                                      uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_consumer_cap_get_max_num_tasks(const struct doca_devinfo* devinfo, uint32_t* limit);

/*
 * ---- Receive tasks. What arrives is appended to the data of the buffer, which lies in the consumer's mmap. That needs
 * DOCA_ACCESS_FLAG_PCI_READ_WRITE. A null buffer takes immediate data alone.
 */

typedef void (*doca_comch_consumer_task_post_recv_completion_cb_t)(struct doca_comch_consumer_task_post_recv* task,
                                                                   union doca_data task_data, union doca_data ctx_data);

DOCA_STABLE doca_error_t doca_comch_consumer_task_post_recv_set_conf(
    struct doca_comch_consumer* consumer, doca_comch_consumer_task_post_recv_completion_cb_t on_success,
    doca_comch_consumer_task_post_recv_completion_cb_t on_error, uint32_t num_tasks);
DOCA_STABLE doca_error_t doca_comch_consumer_task_post_recv_alloc_init(
    struct doca_comch_consumer* consumer, struct doca_buf* buf, struct doca_comch_consumer_task_post_recv** task);
DOCA_STABLE struct doca_task* doca_comch_consumer_task_post_recv_as_task(
    struct doca_comch_consumer_task_post_recv* task);
DOCA_STABLE void doca_comch_consumer_task_post_recv_set_buf(struct doca_comch_consumer_task_post_recv* task,
                                                            struct doca_buf* buf);
DOCA_STABLE struct doca_buf* doca_comch_consumer_task_post_recv_get_buf(
    const struct doca_comch_consumer_task_post_recv* task);

/* Zero or null until the task has received something. */
DOCA_STABLE uint32_t
doca_comch_consumer_task_post_recv_get_producer_id(const struct doca_comch_consumer_task_post_recv* task);
DOCA_STABLE const uint8_t* doca_comch_consumer_task_post_recv_get_imm_data(
    const struct doca_comch_consumer_task_post_recv* task);
DOCA_STABLE uint32_t
doca_comch_consumer_task_post_recv_get_imm_data_len(const struct doca_comch_consumer_task_post_recv* task);

/* ---- Consumers on a DPA or a GPU. These give NOT_SUPPORTED. */

typedef uint64_t doca_dpa_dev_comch_consumer_t;
typedef uint64_t doca_dpa_dev_comch_consumer_completion_t;

DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_set_completion(struct doca_comch_consumer* consumer,
                                                                  struct doca_comch_consumer_completion* completion,
                                                                  uint32_t user_data);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_set_dev_max_num_recv(struct doca_comch_consumer* consumer,
                                                                        uint32_t count);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_get_dpa_handle(struct doca_comch_consumer* consumer,
                                                                  doca_dpa_dev_comch_consumer_t* handle);
DOCA_EXPERIMENTAL doca_error_t
doca_comch_consumer_completion_create(struct doca_comch_consumer_completion** completion);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_completion_start(struct doca_comch_consumer_completion* completion);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_completion_stop(struct doca_comch_consumer_completion* completion);
DOCA_EXPERIMENTAL doca_error_t
doca_comch_consumer_completion_destroy(struct doca_comch_consumer_completion* completion);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_completion_set_dpa_thread(
    struct doca_comch_consumer_completion* completion, struct doca_dpa_thread* thread);
DOCA_EXPERIMENTAL doca_error_t
doca_comch_consumer_completion_set_imm_data_len(struct doca_comch_consumer_completion* completion, uint32_t length);
DOCA_EXPERIMENTAL doca_error_t
doca_comch_consumer_completion_set_max_num_consumers(struct doca_comch_consumer_completion* completion, uint32_t count);
DOCA_EXPERIMENTAL doca_error_t
doca_comch_consumer_completion_set_max_num_recv(struct doca_comch_consumer_completion* completion, uint32_t count);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_completion_get_dpa_handle(
    struct doca_comch_consumer_completion* completion, doca_dpa_dev_comch_consumer_completion_t* handle);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_completion_get_imm_data_len(
    const struct doca_comch_consumer_completion* completion, uint32_t* length);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_completion_get_max_num_consumers(
    const struct doca_comch_consumer_completion* completion, uint32_t* count);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_completion_get_max_num_recv(
    const struct doca_comch_consumer_completion* completion, uint32_t* count);
DOCA_EXPERIMENTAL doca_error_t doca_comch_consumer_get_gpu_handle(struct doca_comch_consumer* consumer,
                                                                  struct doca_comch_gpu_consumer** handle);

SOFTDPU_END_DECLS

#endif
