/* SPDX-License-Identifier: Apache-2.0 */
/* Receive queues, which get the Ethernet frames that Flow forwards to their number. doca_eth_rxq_cpu_data_path.h has
 * the calls that take the frames. A setter gives BAD_STATE unless the queue is idle, except where it says otherwise. */
#ifndef DOCA_ETH_RXQ_H_
#define DOCA_ETH_RXQ_H_

#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_eth_rxq;
struct doca_gpu_eth_rxq;
struct doca_mmap;

/** Whose buffers the packets arrive in. */
enum doca_eth_rxq_type {
    DOCA_ETH_RXQ_TYPE_CYCLIC = 0,          /**< A ring that a GPU reads. softdpu lacks it. */
    DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL = 1, /**< The queue's, which it lends to the program in events. */
    DOCA_ETH_RXQ_TYPE_REGULAR = 2,         /**< The program's, each of which it posts in a task. */
    DOCA_ETH_RXQ_TYPE_SHARED_MEMPOOL = 3   /**< Those of a pool that serves several queues. softdpu lacks it. */
};

/** The processor that takes the packets. softdpu has only the CPU. */
enum doca_eth_rxq_data_path_type { DOCA_ETH_RXQ_DATA_PATH_TYPE_CPU = 0, DOCA_ETH_RXQ_DATA_PATH_TYPE_GPU = 1 };

/* ---- The context. */

/**
 * Makes an idle, regular queue, which the caller destroys before closing `dev`. The sizes are those of the two setters
 * below. NOT_SUPPORTED if the profile lacks receive queues; INVALID_VALUE for a size of 0 or above its limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_create(struct doca_dev* dev, uint32_t max_burst_size,
                                                   uint32_t max_packet_size, struct doca_eth_rxq** rxq);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_eth_rxq_as_doca_ctx(struct doca_eth_rxq* rxq);

/**
 * Gives a running queue the number by which Flow's RSS names it, until it stops. Packets arrive only from then on.
 * ALREADY_EXIST if it has a number, IN_USE if another receive queue of the device has this one, INVALID_VALUE from
 * 1024.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_apply_queue_id(struct doca_eth_rxq* rxq, uint16_t queue_id);

/** Frees the queue, and releases its device and its engine. BAD_STATE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_destroy(struct doca_eth_rxq* rxq);

/** Sets the type, by default REGULAR. NOT_SUPPORTED for one that softdpu lacks. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_type(struct doca_eth_rxq* rxq, enum doca_eth_rxq_type type);

/**
 * Delays the wake-up of a program that sleeps on the engine's handle, until `count` packets have arrived or
 * `microseconds` have passed since the first. A 0 in either ends that. BAD_STATE unless the queue is running; a stop
 * ends the setting too.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_notification_moderation(struct doca_eth_rxq* rxq, uint16_t microseconds,
                                                                        uint16_t count);

/* ---- Regular queues. */

/** Sets the most receive tasks in flight. A managed queue holds as many packets as its memory does. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_max_burst_size(struct doca_eth_rxq* rxq, uint32_t max_burst_size);

/** Sets the most buffers in a task's list, by default 1. INVALID_VALUE for 0, or above the device's limit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_max_recv_buf_list_len(struct doca_eth_rxq* rxq, uint32_t count);

/* ---- Managed queues. */

/** Sets the longest packet; the port drops longer ones. In a regular queue, the room in the task's buffer decides. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_max_packet_size(struct doca_eth_rxq* rxq, uint32_t max_packet_size);

/**
 * Sets the bytes that each lent buffer has in front of its packet, by default 0. With any headroom or tailroom, the
 * start fails unless the two and the longest packet fit in 8192 bytes.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_packet_headroom(struct doca_eth_rxq* rxq, uint16_t size);

/** Sets the bytes that each lent buffer has behind its packet, by default 0. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_packet_tailroom(struct doca_eth_rxq* rxq, uint16_t size);

/**
 * Gives the bytes of memory that hold a burst, and what arrives at `megabytes_per_second` while the program keeps a
 * packet for `microseconds`. softdpu merges no packets, and so ignores `log_max_lro_size`. NOT_SUPPORTED for every type
 * but MANAGED_MEMPOOL. Inferred: the result.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_estimate_packet_buf_size(
    enum doca_eth_rxq_type type, uint32_t megabytes_per_second, uint16_t microseconds, uint32_t max_packet_size,
    uint32_t max_burst_size, uint8_t log_max_lro_size, uint16_t headroom, uint16_t tailroom, uint32_t* size);

/**
 * Sets the memory that packets arrive in. By the queue's start, the mmap must be started, local and writable, and have
 * the queue's device. It cannot then stop until the queue is idle. INVALID_VALUE for a range outside the mmap.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_pkt_buf(struct doca_eth_rxq* rxq, struct doca_mmap* mmap,
                                                        uint32_t offset, uint32_t length);

/* ---- What comes with each packet. All is off by default. */

/** Sets the words of metadata. The first is Flow's `pkt_meta`. INVALID_VALUE above the device's limit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_metadata_num(struct doca_eth_rxq* rxq, uint8_t count);

/** Turns on the RSS hash. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_rx_hash(struct doca_eth_rxq* rxq, uint8_t enable);

/** Turns on the time of arrival, in nanoseconds of CLOCK_REALTIME. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_timestamp(struct doca_eth_rxq* rxq, uint8_t enable);

/** Turns on the flow tag. That is 0 for a packet that no rule has marked. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_set_flow_tag(struct doca_eth_rxq* rxq, uint8_t enable);

/* ---- Limits. Each gives NOT_SUPPORTED if the profile lacks receive queues. Inferred: the values. */

/** Succeeds for REGULAR and MANAGED_MEMPOOL on the CPU. Else NOT_SUPPORTED, or INVALID_VALUE for an unknown value. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_cap_is_type_supported(const struct doca_devinfo* devinfo,
                                                                  enum doca_eth_rxq_type type,
                                                                  enum doca_eth_rxq_data_path_type data_path);

/** Gives the limit on a regular queue's burst size. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_cap_get_max_burst_size(const struct doca_devinfo* devinfo, uint32_t* count);

/** Gives the limit on the buffers in a task's list. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_cap_get_max_recv_buf_list_len(const struct doca_devinfo* devinfo,
                                                                          uint32_t* count);

/** Gives the limit on a queue's packet size. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_cap_get_max_packet_size(const struct doca_devinfo* devinfo, uint32_t* size);

/** Gives the limit on headroom. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_cap_get_max_packet_headroom(const struct doca_devinfo* devinfo,
                                                                        uint16_t* size);

/** Gives the limit on tailroom. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_cap_get_max_packet_tailroom(const struct doca_devinfo* devinfo,
                                                                        uint16_t* size);

/** Gives the limit on words of metadata, which is 1. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_cap_get_max_metadata_num(const struct doca_devinfo* devinfo,
                                                                     uint8_t* count);

/* ---- Absent. */

/** Gives NOT_SUPPORTED: no queue runs on a GPU. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_eth_rxq_get_gpu_handle(const struct doca_eth_rxq* rxq,
                                                                          struct doca_gpu_eth_rxq** handle);

/** Gives NOT_SUPPORTED: there is no hardware queue that another library could name. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_eth_rxq_get_hw_queue_num(struct doca_eth_rxq* rxq, uint32_t* number);

SOFTDPU_END_DECLS

#endif
