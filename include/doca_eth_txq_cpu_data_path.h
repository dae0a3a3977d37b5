/* SPDX-License-Identifier: Apache-2.0 */
/* The tasks of a send queue: single frames, large sends that are cut into segments (LSO), and batches of either. Frames
 * leave in the order of submission, as the tasks are flushed. Success means that the port has taken them, and it counts
 * those that it then drops. A bad task stops the queue.
 *
 * A set_conf gives BAD_STATE unless the queue is idle. An allocation or an expansion gives BAD_STATE unless the queue
 * is running and has that type configured, and an allocation NO_MEMORY if all of the type are allocated. A getter of
 * metadata gives BAD_STATE if the queue has none (inferred). Metadata is in the CPU's byte order, and begins as 0. */
#ifndef DOCA_ETH_TXQ_CPU_DATA_PATH_H_
#define DOCA_ETH_TXQ_CPU_DATA_PATH_H_

#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_pe.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_eth_txq;
struct doca_eth_txq_task_lso_send;
struct doca_eth_txq_task_send;

/** The checksums that a task fills in: that of IPv4, and that of TCP or UDP. */
enum doca_eth_txq_ol_flags { DOCA_ETH_TXQ_OL_FLAGS_L3_CSUM = 1, DOCA_ETH_TXQ_OL_FLAGS_L4_CSUM = 2 };

/* ---- The send task, whose buffer holds one frame of 14 to 9216 bytes, without its CRC. */

/** Reports the end of a task, in doca_pe_progress. The task and its buffer are then the program's again. */
typedef void (*doca_eth_txq_task_send_completion_cb_t)(struct doca_eth_txq_task_send* task,
                                                       union doca_data task_user_data, union doca_data ctx_user_data);

/** Enables send tasks, and sets their callbacks and how many can be allocated at once. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_send_set_conf(struct doca_eth_txq* txq,
                                                               doca_eth_txq_task_send_completion_cb_t on_success,
                                                               doca_eth_txq_task_send_completion_cb_t on_error,
                                                               uint32_t num_tasks);

/** Lets that many more be allocated. TOO_BIG beyond 1,048,576 in all. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_send_num_expand(struct doca_eth_txq* txq, uint32_t num_tasks);

/** Allocates a task, which the caller frees. `packet` stays the caller's, and may be null until the submit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_send_allocate_init(struct doca_eth_txq* txq, struct doca_buf* packet,
                                                                    union doca_data user_data,
                                                                    struct doca_eth_txq_task_send** task);

/** Gives the same object as a doca_task, for the calls in doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_task* doca_eth_txq_task_send_as_doca_task(struct doca_eth_txq_task_send* task);

/** Replaces the buffer of a task that is not in flight. */
DOCA_EXPERIMENTAL void doca_eth_txq_task_send_set_pkt(struct doca_eth_txq_task_send* task, struct doca_buf* packet);

/** Gives the task's buffer. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_send_get_pkt(const struct doca_eth_txq_task_send* task,
                                                              struct doca_buf** packet);

/** Replaces the mask of doca_eth_txq_ol_flags of a task that is not in flight. An unknown bit makes the task bad. */
DOCA_EXPERIMENTAL void doca_eth_txq_task_send_set_ol_flags(struct doca_eth_txq_task_send* task, uint16_t flags);

/** Gives the task's metadata, to be written before the submit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_send_get_metadata_array(struct doca_eth_txq_task_send* task,
                                                                         uint32_t** metadata);

/* ---- The LSO task, which sends each piece of its payload behind a copy of its headers. If those end with TCP or UDP,
 * also in a tunnel, each segment gets its own lengths, IP id, sequence number and checksums. Other headers stay as they
 * are. */

/** Reports the end of a task, in doca_pe_progress. The task, its payload and its headers are then the program's again.
 */
typedef void (*doca_eth_txq_task_lso_send_completion_cb_t)(struct doca_eth_txq_task_lso_send* task,
                                                           union doca_data task_user_data,
                                                           union doca_data ctx_user_data);

/** Enables LSO tasks, and sets their callbacks and how many can be allocated at once. */
DOCA_EXPERIMENTAL doca_error_t
doca_eth_txq_task_lso_send_set_conf(struct doca_eth_txq* txq, doca_eth_txq_task_lso_send_completion_cb_t on_success,
                                    doca_eth_txq_task_lso_send_completion_cb_t on_error, uint32_t num_tasks);

/** Lets that many more be allocated. TOO_BIG beyond 1,048,576 in all. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_lso_send_num_expand(struct doca_eth_txq* txq, uint32_t num_tasks);

/**
 * Allocates a task, which the caller frees. `payload` and `headers` stay the caller's, and may be null until the
 * submit. The headers need not be in an mmap.
 */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_lso_send_allocate_init(struct doca_eth_txq* txq,
                                                                        struct doca_buf* payload,
                                                                        struct doca_gather_list* headers,
                                                                        union doca_data user_data,
                                                                        struct doca_eth_txq_task_lso_send** task);

/** Gives the same object as a doca_task, for the calls in doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_task* doca_eth_txq_task_lso_send_as_doca_task(struct doca_eth_txq_task_lso_send* task);

/** Replaces the payload of a task that is not in flight. */
DOCA_EXPERIMENTAL void doca_eth_txq_task_lso_send_set_pkt_payload(struct doca_eth_txq_task_lso_send* task,
                                                                  struct doca_buf* payload);

/** Gives the task's payload. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_lso_send_get_pkt_payload(const struct doca_eth_txq_task_lso_send* task,
                                                                          struct doca_buf** payload);

/** Replaces the headers of a task that is not in flight. */
DOCA_EXPERIMENTAL void doca_eth_txq_task_lso_send_set_headers(struct doca_eth_txq_task_lso_send* task,
                                                              struct doca_gather_list* headers);

/** Gives the task's headers. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_lso_send_get_headers(const struct doca_eth_txq_task_lso_send* task,
                                                                      struct doca_gather_list** headers);

/** Replaces the segment size of a task that is not in flight. The task is bad unless a segment fits in 9216 bytes. */
DOCA_EXPERIMENTAL void doca_eth_txq_task_lso_send_set_mss(struct doca_eth_txq_task_lso_send* task, uint16_t mss);

/** As for a send task. Segments of TCP and UDP get their checksums whatever the flags are (inferred). */
DOCA_EXPERIMENTAL void doca_eth_txq_task_lso_send_set_ol_flags(struct doca_eth_txq_task_lso_send* task, uint16_t flags);

/** Gives the task's metadata, to be written before the submit. Each segment carries it. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_lso_send_get_metadata_array(struct doca_eth_txq_task_lso_send* task,
                                                                             uint32_t** metadata);

/* ---- Batches, for the doca_task_batch calls in doca_pe.h. Each array has an element for each task, and is part of the
 * batch. A getter gives INVALID_VALUE for a batch of the other type. */

/** Picks a word of a packet from a batch's metadata, in a queue with `words` for each. It can be assigned to. */
#define doca_eth_txq_task_batch_metadata_array_get_metadata(metadata, words, packet, word) \
    ((metadata)[(packet) * (words) + (word)])

/** Reports the end of a batch of sends, in doca_pe_progress. The batch and its buffers are then the program's again. */
typedef void (*doca_eth_txq_task_batch_send_completion_cb_t)(struct doca_task_batch* batch, uint16_t num_tasks,
                                                             union doca_data ctx_user_data,
                                                             union doca_data batch_user_data,
                                                             union doca_data* task_user_data, struct doca_buf** packets,
                                                             doca_error_t* statuses);

/** Enables batches of sends, and sets their most tasks, how many can be allocated at once, and their callbacks. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_send_set_conf(
    struct doca_eth_txq* txq, enum doca_task_batch_max_tasks_number max_tasks, uint16_t num_batches,
    doca_eth_txq_task_batch_send_completion_cb_t on_success, doca_eth_txq_task_batch_send_completion_cb_t on_error);

/** Lets that many more be allocated. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_send_num_expand(struct doca_eth_txq* txq, uint16_t num_batches);

/** Allocates a batch, which the caller frees, and gives its arrays to fill. INVALID_VALUE for 0 or too many tasks. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_send_allocate(struct doca_eth_txq* txq, uint16_t num_tasks,
                                                                     union doca_data user_data,
                                                                     struct doca_buf*** packets,
                                                                     union doca_data** task_user_data,
                                                                     struct doca_task_batch** batch);

/** Gives the tasks' masks of doca_eth_txq_ol_flags, which may be changed before the submit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_send_get_ol_flags_array(struct doca_task_batch* batch,
                                                                               uint16_t** flags);

/** Gives the tasks' metadata, to be written before the submit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_send_get_metadata_array(struct doca_task_batch* batch,
                                                                               uint32_t** metadata);

/** Reports the end of a batch of LSO tasks, in doca_pe_progress. All that it names is then the program's again. */
typedef void (*doca_eth_txq_task_batch_lso_send_completion_cb_t)(
    struct doca_task_batch* batch, uint16_t num_tasks, union doca_data ctx_user_data, union doca_data batch_user_data,
    union doca_data* task_user_data, struct doca_buf** payloads, struct doca_gather_list** headers,
    doca_error_t* statuses);

/** Enables batches of LSO tasks, and sets their most tasks, how many can be allocated at once, and their callbacks. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_lso_send_set_conf(
    struct doca_eth_txq* txq, enum doca_task_batch_max_tasks_number max_tasks, uint16_t num_batches,
    doca_eth_txq_task_batch_lso_send_completion_cb_t on_success,
    doca_eth_txq_task_batch_lso_send_completion_cb_t on_error);

/** Lets that many more be allocated. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_lso_send_num_expand(struct doca_eth_txq* txq,
                                                                           uint16_t num_batches);

/** Allocates a batch, which the caller frees, and gives its arrays to fill. INVALID_VALUE for 0 or too many tasks. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_lso_send_allocate(
    struct doca_eth_txq* txq, uint16_t num_tasks, union doca_data user_data, struct doca_buf*** payloads,
    struct doca_gather_list*** headers, union doca_data** task_user_data, struct doca_task_batch** batch);

/** Gives the tasks' segment sizes, which may be changed before the submit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_lso_send_get_mss_array(struct doca_task_batch* batch,
                                                                              uint16_t** mss);

/** Gives the tasks' masks of doca_eth_txq_ol_flags, which may be changed before the submit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_lso_send_get_ol_flags_array(struct doca_task_batch* batch,
                                                                                   uint16_t** flags);

/** Gives the tasks' metadata, to be written before the submit. */
DOCA_EXPERIMENTAL doca_error_t doca_eth_txq_task_batch_lso_send_get_metadata_array(struct doca_task_batch* batch,
                                                                                   uint32_t** metadata);

SOFTDPU_END_DECLS

#endif
