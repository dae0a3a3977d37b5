/* SPDX-License-Identifier: Apache-2.0 */
/* Message queues between a CPU and a DPA. softdpu has no Comch on a DPA, so every call gives NOT_SUPPORTED. */
#ifndef DOCA_COMCH_MSGQ_H_
#define DOCA_COMCH_MSGQ_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_comch_consumer;
struct doca_comch_msgq;
struct doca_comch_producer;
struct doca_dev;
struct doca_dpa;

/** Would create a message queue on the device. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_create(struct doca_dev* dev,
                                                                     struct doca_comch_msgq** msgq);

/** Would start the queue. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_start(struct doca_comch_msgq* msgq);

/** Would stop the queue. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_stop(struct doca_comch_msgq* msgq);

/** Would free the queue. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_destroy(struct doca_comch_msgq* msgq);

/** Would place the queue's producers on a DPA. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_set_dpa_producer(struct doca_comch_msgq* msgq,
                                                                               struct doca_dpa* dpa);

/** Would set how many producers the queue can have. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_set_max_num_producers(struct doca_comch_msgq* msgq,
                                                                                    uint32_t count);

/** Would create a producer on the queue. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_producer_create(struct doca_comch_msgq* msgq,
                                                                              struct doca_comch_producer** producer);

/** Would place the queue's consumers on a DPA. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_set_dpa_consumer(struct doca_comch_msgq* msgq,
                                                                               struct doca_dpa* dpa);

/** Would set how many consumers the queue can have. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_set_max_num_consumers(struct doca_comch_msgq* msgq,
                                                                                    uint32_t count);

/** Would create a consumer on the queue. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_comch_msgq_consumer_create(struct doca_comch_msgq* msgq,
                                                                              struct doca_comch_consumer** consumer);

SOFTDPU_END_DECLS

#endif
