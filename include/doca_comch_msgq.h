/* SPDX-License-Identifier: Apache-2.0 */
/* Message queues between a CPU and a DPA. softdpu has no DPA, so every call gives NOT_SUPPORTED. */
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

DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_create(struct doca_dev* dev, struct doca_comch_msgq** msgq);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_start(struct doca_comch_msgq* msgq);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_stop(struct doca_comch_msgq* msgq);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_destroy(struct doca_comch_msgq* msgq);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_set_dpa_producer(struct doca_comch_msgq* msgq, struct doca_dpa* dpa);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_set_max_num_producers(struct doca_comch_msgq* msgq, uint32_t count);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_producer_create(struct doca_comch_msgq* msgq,
                                                               struct doca_comch_producer** producer);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_set_dpa_consumer(struct doca_comch_msgq* msgq, struct doca_dpa* dpa);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_set_max_num_consumers(struct doca_comch_msgq* msgq, uint32_t count);
DOCA_EXPERIMENTAL doca_error_t doca_comch_msgq_consumer_create(struct doca_comch_msgq* msgq,
                                                               struct doca_comch_consumer** consumer);

SOFTDPU_END_DECLS

#endif
