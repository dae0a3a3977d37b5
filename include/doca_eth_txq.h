/* SPDX-License-Identifier: Apache-2.0 */
/* Send queues, whose Ethernet frames pass the egress rules of the device's Flow port, if it has one, and go to its
 * wire. doca_eth_txq_cpu_data_path.h has the tasks. A setter gives BAD_STATE unless the queue is idle. */
#ifndef DOCA_ETH_TXQ_H_
#define DOCA_ETH_TXQ_H_

#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_eth_txq;
struct doca_gpu_eth_txq;

/** There is one type of send queue. */
enum doca_eth_txq_type { DOCA_ETH_TXQ_TYPE_REGULAR = 0 };

/** The processor that sends the packets. softdpu has only the CPU. */
enum doca_eth_txq_data_path_type { DOCA_ETH_TXQ_DATA_PATH_TYPE_CPU = 0, DOCA_ETH_TXQ_DATA_PATH_TYPE_GPU = 1 };

/* ---- The context. */

/**
 * Makes an idle queue, which the caller destroys before closing `dev`. NOT_SUPPORTED if the profile lacks send queues;
 * INVALID_VALUE for a burst size of 0 or above its limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_create(struct doca_dev* dev, uint32_t max_burst_size,
                                                   struct doca_eth_txq** txq);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_eth_txq_as_doca_ctx(struct doca_eth_txq* txq);

/**
 * Gives a running queue a number, until it stops. It also sends without one. ALREADY_EXIST if it has a number, IN_USE
 * if another send queue of the device has this one.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_apply_queue_id(struct doca_eth_txq* txq, uint16_t queue_id);

/** Frees the queue, and releases its device and its engine. BAD_STATE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_destroy(struct doca_eth_txq* txq);

/** Accepts the one type, and gives INVALID_VALUE for any other. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_type(struct doca_eth_txq* txq, enum doca_eth_txq_type type);

/** Sets the most tasks in flight, counting each task of a batch. A submit beyond that gives AGAIN (inferred). */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_max_burst_size(struct doca_eth_txq* txq, uint32_t max_burst_size);

/** Sets the most buffers in a task's list, by default 1. INVALID_VALUE for 0, or above the device's limit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_max_send_buf_list_len(struct doca_eth_txq* txq, uint32_t count);

/** Sets the words of metadata in a task, by default 0. The first is Flow's `pkt_meta`. INVALID_VALUE above the limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_metadata_num(struct doca_eth_txq* txq, uint8_t count);

/* ---- Offloads. A task begins with the queue's settings. */

/** Has tasks fill in the checksum of IPv4, on the wire and not in their buffers. It is off by default. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_l3_chksum_offload(struct doca_eth_txq* txq, uint8_t enable);

/** Does the same for the checksum of TCP and UDP. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_l4_chksum_offload(struct doca_eth_txq* txq, uint8_t enable);

/** Sets the bytes of payload in each segment of an LSO task, by default 1500. INVALID_VALUE for 0. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_mss(struct doca_eth_txq* txq, uint16_t mss);

/** Sets the most bytes of headers in an LSO task, by default 74. INVALID_VALUE above the device's limit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_set_max_lso_header_size(struct doca_eth_txq* txq, uint16_t size);

/* ---- Limits. Each gives NOT_SUPPORTED if the profile lacks send queues. Inferred: the values. */

/** Succeeds for the CPU. NOT_SUPPORTED for a GPU, INVALID_VALUE for an unknown value. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_is_type_supported(const struct doca_devinfo* devinfo,
                                                                  enum doca_eth_txq_type type,
                                                                  enum doca_eth_txq_data_path_type data_path);

/** Gives the limit on the burst size, which is the same for all lists and headers. INVALID_VALUE if those are too long.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_get_max_burst_size(const struct doca_devinfo* devinfo,
                                                                   uint32_t max_list_length,
                                                                   uint16_t max_lso_header_size, uint32_t* count);

/** Gives the limit on the buffers in a task's list. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_get_max_send_buf_list_len(const struct doca_devinfo* devinfo,
                                                                          uint32_t* count);

/** Gives the limit on words of metadata, which is 1. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_get_max_metadata_num(const struct doca_devinfo* devinfo,
                                                                     uint8_t* count);

/** Succeeds, since every send queue can fill in the checksum of IPv4. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_is_l3_chksum_offload_supported(const struct doca_devinfo* devinfo);

/** Succeeds, since every send queue can fill in the checksum of TCP and UDP. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_is_l4_chksum_offload_supported(const struct doca_devinfo* devinfo);

/** Gives the limit on the headers of an LSO task. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_get_max_lso_header_size(const struct doca_devinfo* devinfo,
                                                                        uint16_t* size);

/** Gives the limit on the headers and the payload of an LSO task together. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_get_max_lso_msg_size(const struct doca_devinfo* devinfo,
                                                                     uint32_t* size);

/** Gives DOCA_ETH_WAIT_ON_TIME_TYPE_NONE: no queue can delay a packet until a given time. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_cap_get_wait_on_time_offload_supported(
    const struct doca_devinfo* devinfo, enum doca_eth_wait_on_time_type* type);

/* ---- Absent. */

/** Gives NOT_SUPPORTED: no queue runs on a GPU. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_eth_txq_get_gpu_handle(const struct doca_eth_txq* txq,
                                                                          struct doca_gpu_eth_txq** handle);

/** Gives NOT_SUPPORTED: only a GPU's queue sends at a given time. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_eth_txq_set_wait_on_time_offload(struct doca_eth_txq* txq);

/** Would convert a time for such a queue. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_eth_txq_calculate_timestamp(struct doca_eth_txq* txq,
                                                                               uint64_t nanoseconds, uint64_t* value);

/** Gives NOT_SUPPORTED: there is no hardware queue that another library could name. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_eth_txq_get_hw_queue_num(struct doca_eth_txq* txq, uint32_t* number);

SOFTDPU_END_DECLS

#endif
