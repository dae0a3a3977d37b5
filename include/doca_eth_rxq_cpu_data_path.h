/* SPDX-License-Identifier: Apache-2.0 */
/* Takes packets from a receive queue: in tasks from a regular one, and in events or batches of events from a managed
 * one. A getter of metadata, hash, timestamp or flow tag gives BAD_STATE unless the queue has that turned on
 * (inferred). */
#ifndef DOCA_ETH_RXQ_CPU_DATA_PATH_H_
#define DOCA_ETH_RXQ_CPU_DATA_PATH_H_

#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_pe.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_eth_rxq;
struct doca_eth_rxq_event_batch_managed_recv;
struct doca_eth_rxq_event_managed_recv;
struct doca_eth_rxq_task_recv;

/* ---- The receive task, which appends one packet to the data of its buffer. */

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A bad task stops the queue, and
 * a stop fails the tasks that still wait with IO_FAILED.
 */
typedef void (*doca_eth_rxq_task_recv_completion_cb_t)(struct doca_eth_rxq_task_recv* task,
                                                       union doca_data task_user_data, union doca_data ctx_user_data);

/** Sets the callbacks of receive tasks, and how many can be allocated at once. BAD_STATE unless the queue is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_set_conf(struct doca_eth_rxq* rxq,
                                                               doca_eth_rxq_task_recv_completion_cb_t on_success,
                                                               doca_eth_rxq_task_recv_completion_cb_t on_error,
                                                               uint32_t num_tasks);

/**
 * Allocates a task, which the caller frees. `packet` stays the caller's, and may be null until the submit. BAD_STATE
 * unless the queue is regular and running, NO_MEMORY if all its tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_allocate_init(struct doca_eth_rxq* rxq, struct doca_buf* packet,
                                                                    union doca_data user_data,
                                                                    struct doca_eth_rxq_task_recv** task);

/** Gives the same object as a doca_task, for the calls in doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_task* doca_eth_rxq_task_recv_as_doca_task(struct doca_eth_rxq_task_recv* task);

/** Replaces the buffer of a task that is not in flight. */
DOCA_EXPERIMENTAL void doca_eth_rxq_task_recv_set_pkt(struct doca_eth_rxq_task_recv* task, struct doca_buf* packet);

/** Gives the task's buffer. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_get_pkt(const struct doca_eth_rxq_task_recv* task,
                                                              struct doca_buf** packet);

/** Gives 1 if the packet that the task received is IPv6, or IPv4 with a right checksum. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_get_l3_ok(const struct doca_eth_rxq_task_recv* task, uint8_t* ok);

/** Gives 1 if that packet is TCP or UDP, and its checksum is right or, in UDP over IPv4, left out. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_get_l4_ok(const struct doca_eth_rxq_task_recv* task, uint8_t* ok);

/** Gives that packet's metadata, in the CPU's byte order. The array is part of the task. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_get_metadata_array(const struct doca_eth_rxq_task_recv* task,
                                                                         const uint32_t** metadata);

/** Gives that packet's RSS hash. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_get_rx_hash(const struct doca_eth_rxq_task_recv* task,
                                                                  uint32_t* hash);

/** Gives that packet's time of arrival. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_get_timestamp(const struct doca_eth_rxq_task_recv* task,
                                                                    uint64_t* nanoseconds);

/** Gives that packet's flow tag. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_task_recv_get_flow_tag(const struct doca_eth_rxq_task_recv* task,
                                                                   uint32_t* tag);

/* ---- The managed event, which lends the program one packet. */

/**
 * Runs in doca_pe_progress, and `event` lasts until it returns. The program gives `packet` back with
 * doca_buf_dec_refcount, on the engine's thread, and may not duplicate it. The queue becomes idle only once all are
 * back. The error handler runs once, with a null packet, if the queue stops by itself.
 */
typedef void (*doca_eth_rxq_event_managed_recv_handler_cb_t)(struct doca_eth_rxq_event_managed_recv* event,
                                                             struct doca_buf* packet, union doca_data event_user_data);

/** Has a managed queue report its packets one by one, in place of batches. BAD_STATE unless the queue is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_managed_recv_register(
    struct doca_eth_rxq* rxq, union doca_data user_data, doca_eth_rxq_event_managed_recv_handler_cb_t on_success,
    doca_eth_rxq_event_managed_recv_handler_cb_t on_error);

/** Gives success, or in the error handler the reason why the queue has stopped. */
DOCA_EXPERIMENTAL doca_error_t
doca_eth_rxq_event_managed_recv_get_status(const struct doca_eth_rxq_event_managed_recv* event);

/** Gives the queue that the event came from. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_eth_rxq_event_managed_recv_get_ctx(
    const struct doca_eth_rxq_event_managed_recv* event);

/** Gives 1 if the packet is IPv6, or IPv4 with a right checksum. */
DOCA_EXPERIMENTAL doca_error_t
doca_eth_rxq_event_managed_recv_get_l3_ok(const struct doca_eth_rxq_event_managed_recv* event, uint8_t* ok);

/** Gives 1 if the packet is TCP or UDP, and its checksum is right or, in UDP over IPv4, left out. */
DOCA_EXPERIMENTAL doca_error_t
doca_eth_rxq_event_managed_recv_get_l4_ok(const struct doca_eth_rxq_event_managed_recv* event, uint8_t* ok);

/** Gives the packet's metadata, in the CPU's byte order. The array is part of the event. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_managed_recv_get_metadata_array(
    const struct doca_eth_rxq_event_managed_recv* event, const uint32_t** metadata);

/** Gives the packet's RSS hash. */
DOCA_EXPERIMENTAL doca_error_t
doca_eth_rxq_event_managed_recv_get_rx_hash(const struct doca_eth_rxq_event_managed_recv* event, uint32_t* hash);

/** Gives the packet's time of arrival. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_managed_recv_get_timestamp(
    const struct doca_eth_rxq_event_managed_recv* event, uint64_t* nanoseconds);

/** Gives the packet's flow tag. */
DOCA_EXPERIMENTAL doca_error_t
doca_eth_rxq_event_managed_recv_get_flow_tag(const struct doca_eth_rxq_event_managed_recv* event, uint32_t* tag);

/* ---- The batch of managed events. Its getters give arrays with an element for each packet, which are part of it. */

/**
 * As the handler of a single event, for `count` packets. The array `packets` outlasts the call, until all its buffers
 * are back. The error handler gets a count of 0 and a null array.
 */
typedef void (*doca_eth_rxq_event_batch_managed_recv_handler_cb_t)(struct doca_eth_rxq_event_batch_managed_recv* batch,
                                                                   uint16_t count, union doca_data batch_user_data,
                                                                   doca_error_t status, struct doca_buf** packets);

/**
 * Has a managed queue report its packets in batches, in place of one by one. Packets wait until there are `least` of
 * them. BAD_STATE unless the queue is idle; INVALID_VALUE for an unknown size, or if `least` is above `most`.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_batch_managed_recv_register(
    struct doca_eth_rxq* rxq, enum doca_event_batch_events_number most, enum doca_event_batch_events_number least,
    union doca_data user_data, doca_eth_rxq_event_batch_managed_recv_handler_cb_t on_success,
    doca_eth_rxq_event_batch_managed_recv_handler_cb_t on_error);

/**
 * Gives back all the packets of a batch, in place of a doca_buf_dec_refcount for each. For anything but the handler's
 * own array, unchanged and with all its packets, it logs an error and does nothing.
 */
DOCA_EXPERIMENTAL void doca_eth_rxq_event_batch_managed_recv_pkt_array_free(struct doca_buf** packets);

/** Gives the queue that the batch came from. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_eth_rxq_event_batch_managed_recv_get_ctx(
    const struct doca_eth_rxq_event_batch_managed_recv* batch);

/** Gives what doca_eth_rxq_event_managed_recv_get_l3_ok would for each packet. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_batch_managed_recv_get_l3_ok_array(
    const struct doca_eth_rxq_event_batch_managed_recv* batch, const uint8_t** ok);

/** Gives what doca_eth_rxq_event_managed_recv_get_l4_ok would for each packet. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_batch_managed_recv_get_l4_ok_array(
    const struct doca_eth_rxq_event_batch_managed_recv* batch, const uint8_t** ok);

/** Gives the packets' metadata, one packet's words after another's. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_batch_managed_recv_get_metadata_array(
    const struct doca_eth_rxq_event_batch_managed_recv* batch, const uint32_t** metadata);

/** Picks a word of a packet from that array, in a queue with `words` for each. */
#define doca_eth_rxq_event_batch_managed_recv_metadata_array_get_metadata(metadata, words, packet, word) \
    ((metadata)[(packet) * (words) + (word)])

/** Gives the packets' RSS hashes. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_batch_managed_recv_get_rx_hash_array(
    const struct doca_eth_rxq_event_batch_managed_recv* batch, const uint32_t** hashes);

/** Gives the packets' times of arrival. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_batch_managed_recv_get_timestamp_array(
    const struct doca_eth_rxq_event_batch_managed_recv* batch, const uint64_t** nanoseconds);

/** Gives the packets' flow tags. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_rxq_event_batch_managed_recv_get_flow_tag_array(
    const struct doca_eth_rxq_event_batch_managed_recv* batch, const uint32_t** tags);

SOFTDPU_END_DECLS

#endif
