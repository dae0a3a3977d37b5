/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Messages and one-sided access on reliable connections, with the signatures of DOCA 2.9 and later. Configure the
 * context, start it, connect, and submit tasks. docs/reference/rdma.md is the manual. The defaults and the statuses of
 * failed tasks are inferred from NVIDIA's documentation.
 */
#ifndef DOCA_RDMA_H_
#define DOCA_RDMA_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>
#include <softdpu/compat_note.h>

/* Programs expect this from the verbs headers, which NVIDIA's header includes. */
#ifndef IB_DEVICE_NAME_MAX
#define IB_DEVICE_NAME_MAX 64
#endif

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_rdma;
struct doca_rdma_addr;
struct doca_rdma_connection;
struct doca_sync_event_remote_net;
struct doca_task;

/* ---- The context */

/**
 * Creates an idle RDMA context on an open device; free it with doca_rdma_destroy. The context is RUNNING as soon as
 * doca_ctx_start returns. NOT_SUPPORTED if the device's profile lacks RDMA.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_create(struct doca_dev* dev, struct doca_rdma** rdma);

/** Returns the context as a doca_ctx, which lives as long as `rdma`. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_rdma_as_ctx(struct doca_rdma* rdma);

/** Frees the context, and with it the handles of its connections. BAD_STATE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_destroy(struct doca_rdma* rdma);

/* ---- Properties and limits */

/**
 * Sets what peers may do, as RDMA_ flags of doca_access_flag; by default nothing. The mmap that a peer reaches must
 * allow the access too. BAD_STATE unless the context is idle; INVALID_VALUE for flags other than the LOCAL_ and RDMA_
 * ones.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_permissions(struct doca_rdma* rdma, uint32_t value);

/** Gets the access flags, which are LOCAL_READ_WRITE alone by default. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_permissions(const struct doca_rdma* rdma, uint32_t* value);

/**
 * Sets how many connections the context can hold; 1 by default (inferred). BAD_STATE unless the context is idle;
 * INVALID_VALUE for 0.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_max_num_connections(struct doca_rdma* rdma, uint16_t value);

/** Gets how many connections the context can hold. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_max_num_connections(const struct doca_rdma* rdma, uint16_t* value);

/**
 * Sets how long a message waits for the peer to post a receive task: 0 to 6 retries of 20 ms each, or with 7, the
 * default, for ever. BAD_STATE unless the context is idle; INVALID_VALUE above 7.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_rnr_retry_count(struct doca_rdma* rdma, uint8_t value);

/** Gets how often a message that finds no receive task is retried; 7 means for ever. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_rnr_retry_count(const struct doca_rdma* rdma, uint8_t* value);

/** Gives NOT_SUPPORTED, as a card does for a data path on the CPU. BAD_STATE unless the context is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_recv_queue_size(struct doca_rdma* rdma, uint32_t value);

/** Gets how many receive tasks can be in flight, which is the device's limit. Past that, submit gives FULL. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_recv_queue_size(const struct doca_rdma* rdma, uint32_t* value);

/**
 * Sets how many tasks other than receives can be in flight, rounded up to a power of two; past that, submit gives FULL.
 * The default is the device's limit. BAD_STATE unless the context is idle; INVALID_VALUE for 0; NOT_SUPPORTED above the
 * limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_send_queue_size(struct doca_rdma* rdma, uint32_t value);

/** Gets how many tasks other than receives can be in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_send_queue_size(const struct doca_rdma* rdma, uint32_t* value);

/** Gets the device's limit on receive tasks in flight in one context. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_recv_queue_size(const struct doca_devinfo* devinfo,
                                                                     uint32_t* value);

/** Gets the largest size that doca_rdma_set_send_queue_size accepts. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_send_queue_size(const struct doca_devinfo* devinfo,
                                                                     uint32_t* value);

/** Gets the most bytes that one task can move. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_message_size(const struct doca_devinfo* devinfo, uint32_t* value);

/** Reliable connections (RC) or dynamic ones (DC). Only RC is supported. */
enum doca_rdma_transport_type { DOCA_RDMA_TRANSPORT_TYPE_RC, DOCA_RDMA_TRANSPORT_TYPE_DC };

/** Gives SUCCESS for RC on a device that has RDMA, and otherwise NOT_SUPPORTED. INVALID_VALUE for an unknown type. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_transport_type_is_supported(const struct doca_devinfo* devinfo,
                                                                         enum doca_rdma_transport_type type);

/** Accepts RC, which is the default. NOT_SUPPORTED for DC; BAD_STATE unless the context is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_transport_type(struct doca_rdma* rdma, enum doca_rdma_transport_type type);

/** Gets the transport type, which is always RC. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_transport_type(const struct doca_rdma* rdma,
                                                            enum doca_rdma_transport_type* type);

/**
 * Sets how many buffers a receive task's destination list may have; 1 by default (inferred). BAD_STATE unless the
 * context is idle; INVALID_VALUE for 0; NOT_SUPPORTED above the device's limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_set_dst_buf_list_len(struct doca_rdma* rdma, uint32_t value);

/** Gets how many buffers a receive task's destination list may have. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_get_dst_buf_list_len(const struct doca_rdma* rdma,
                                                                           uint32_t* value);

/**
 * Sets how many buffers the local list of a send, write or read may have; 1 by default (inferred). Of a remote list,
 * only the first buffer counts. BAD_STATE unless the context is idle; INVALID_VALUE for 0; NOT_SUPPORTED above the
 * device's limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_max_send_buf_list_len(struct doca_rdma* rdma, uint32_t value);

/** Gets how many buffers the local list of a send, write or read may have. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_max_send_buf_list_len(const struct doca_rdma* rdma, uint32_t* value);

/** Gets the device's limit on a receive task's list. NOT_SUPPORTED for DC, or for a device without RDMA. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_receive_get_max_dst_buf_list_len(const struct doca_devinfo* devinfo,
                                                                                   enum doca_rdma_transport_type type,
                                                                                   uint32_t* value);

/** Gets the largest length that doca_rdma_set_max_send_buf_list_len accepts. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_send_buf_list_len(const struct doca_devinfo* devinfo,
                                                                       uint32_t* value);

/**
 * Sets how many milliseconds a client waits to be accepted before its failure callback runs; 30000 by default
 * (inferred). BAD_STATE unless the context is idle.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_connection_request_timeout(struct doca_rdma* rdma, uint16_t value);

/** Gets how many milliseconds a client waits to be accepted. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_connection_request_timeout(const struct doca_rdma* rdma, uint16_t* value);

/** Stores the GID index, which has no effect. BAD_STATE unless the context is idle; INVALID_VALUE above 1. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_gid_index(struct doca_rdma* rdma, uint32_t value);

/** Gets the GID index; 0 by default. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_gid_index(const struct doca_rdma* rdma, uint32_t* value);

/**
 * Keeps the global routing header on. NOT_SUPPORTED for 0, because an Ethernet link always has that header; BAD_STATE
 * unless the context is idle.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_grh_enabled(struct doca_rdma* rdma, uint8_t value);

/** Gets whether the global routing header is on, which it always is. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_grh_enabled(const struct doca_rdma* rdma, uint8_t* value);

/** Stores the MTU, which has no effect. BAD_STATE unless the context is idle; INVALID_VALUE for an unknown size. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_mtu(struct doca_rdma* rdma, enum doca_mtu_size value);

/** Gets the MTU; 1 KiB by default. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_mtu(const struct doca_rdma* rdma, enum doca_mtu_size* value);

/** Stores the service level, which has no effect. BAD_STATE unless the context is idle; INVALID_VALUE above 15. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_sl(struct doca_rdma* rdma, uint32_t value);

/** Gets the service level; 0 by default. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_sl(const struct doca_rdma* rdma, uint32_t* value);

/** A port's global identifier, in the form of an IPv6 address. */
struct doca_rdma_gid {
    uint8_t raw[DOCA_GID_BYTE_LENGTH];
};

/** Gets the number of GIDs, which is 2: the IPv4 and the IPv6 loopback address. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_gid_table_size(const struct doca_devinfo* devinfo, uint32_t* value);

/** Copies `count` GIDs, from index `first` on, into `gids`. INVALID_VALUE for a range that ends past the table. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_gid(const struct doca_devinfo* devinfo, uint32_t first, uint32_t count,
                                                     struct doca_rdma_gid* gids);

/* ---- Connecting by descriptors */

/**
 * Creates a connection, and a descriptor of it to hand to the peer in any way. The context owns both, until
 * doca_rdma_connection_disconnect or its stop. BAD_STATE unless the context is running; FULL if it has all its
 * connections.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_export(struct doca_rdma* rdma, const void** descriptor, size_t* size,
                                                struct doca_rdma_connection** connection);

/**
 * Connects an exported connection to the peer whose descriptor is given. Tasks may follow at once, and wait 30 seconds
 * for the peer to connect too. BAD_STATE unless the context is running and the connection is fresh from
 * doca_rdma_export; CONNECTION_ABORTED for a damaged descriptor or a peer that cannot be reached; INVALID_VALUE for the
 * connection's own descriptor, or a connection of another context.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connect(struct doca_rdma* rdma, const void* descriptor, size_t size,
                                                 struct doca_rdma_connection* connection);

/**
 * Closes a connection of either kind, fails its tasks with IO_FAILED, and frees its handle for reuse. A broken
 * connection needs this call too. BAD_STATE if it is disconnected already. Does nothing once the context has stopped.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_disconnect(struct doca_rdma_connection* connection);

/** Gets the connection's number within its context. A later connection may reuse the number. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_get_id(const struct doca_rdma_connection* connection, uint32_t* id);

/** Sets the value that the connection's callbacks get as `connection_user_data`. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_set_user_data(struct doca_rdma_connection* connection,
                                                                  union doca_data user_data);

/** Gets the connection's user data. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_get_user_data(const struct doca_rdma_connection* connection,
                                                                  union doca_data* user_data);

/* ---- Connecting by the connection manager */

/** Tells a server that a client asks to connect. Accept or reject the connection, now or later. */
typedef void (*doca_rdma_connection_request_cb_t)(struct doca_rdma_connection* connection,
                                                  union doca_data ctx_user_data);

/** Tells either end that the connection is ready for tasks. */
typedef void (*doca_rdma_connection_established_cb_t)(struct doca_rdma_connection* connection,
                                                      union doca_data connection_user_data,
                                                      union doca_data ctx_user_data);

/** Reports that a connection could not be made, or broke. The program must still disconnect it. */
typedef void (*doca_rdma_connection_failure_cb_t)(struct doca_rdma_connection* connection,
                                                  union doca_data connection_user_data, union doca_data ctx_user_data);

/** Reports that the peer closed an established connection, or died. The program must still disconnect it. */
typedef void (*doca_rdma_connection_disconnection_cb_t)(struct doca_rdma_connection* connection,
                                                        union doca_data connection_user_data,
                                                        union doca_data ctx_user_data);

/**
 * Sets the connection manager's callbacks, which run inside doca_pe_progress. A client may pass null for `on_request`.
 * BAD_STATE unless the context is idle.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_connection_state_callbacks(
    struct doca_rdma* rdma, doca_rdma_connection_request_cb_t on_request,
    doca_rdma_connection_established_cb_t on_established, doca_rdma_connection_failure_cb_t on_failure,
    doca_rdma_connection_disconnection_cb_t on_disconnection);

/**
 * Listens for clients on a port, which belongs to the node and is not a TCP port. BAD_STATE unless the context is
 * running and has a request callback; INVALID_VALUE for port 0; CONNECTION_ABORTED if the port is taken.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_start_listen_to_port(struct doca_rdma* rdma, uint16_t port);

/**
 * Stops listening on a port, and keeps the connections made through it. BAD_STATE unless the context is running;
 * INVALID_VALUE if it does not listen there.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_stop_listen_to_port(struct doca_rdma* rdma, uint16_t port);

/**
 * Accepts a client, in the request callback or later. `private_data` is ignored and may be null, since DOCA gives a
 * client no way to read it. CONNECTION_ABORTED if the client has gone; BAD_STATE unless the connection waits to be
 * accepted.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_accept(struct doca_rdma_connection* connection, void* private_data,
                                                           uint8_t size);

/**
 * Refuses a client, whose failure callback then runs, and frees the handle for reuse. BAD_STATE if the connection is
 * established or disconnected, or the context is not running.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_reject(struct doca_rdma_connection* connection);

/** How the text of an address is written. A GID is written as an IPv6 address. */
enum doca_rdma_addr_type { DOCA_RDMA_ADDR_TYPE_IPv4, DOCA_RDMA_ADDR_TYPE_IPv6, DOCA_RDMA_ADDR_TYPE_GID };

/**
 * Creates a server's address from a copy of its numeric text; free it with doca_rdma_addr_destroy. An address means the
 * client's own node unless SOFTDPU_RDMA_NODES lists it. INVALID_VALUE if the text is not of that type.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_addr_create(enum doca_rdma_addr_type type, const char* address, uint16_t port,
                                                     struct doca_rdma_addr** addr);

/** Gets the address's type, text and port. The text belongs to `addr`. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_addr_get_params(struct doca_rdma_addr* addr, enum doca_rdma_addr_type* type,
                                                         const char** address, uint16_t* port);

/** Frees an address from doca_rdma_addr_create. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_addr_destroy(struct doca_rdma_addr* addr);

/**
 * Starts connecting to a server, and copies `addr`. The established or the failure callback gives the outcome, also
 * when nobody listens, and gets `user_data`. BAD_STATE unless the context is running and has those callbacks; FULL if
 * it has all its connections; INVALID_VALUE for a malformed SOFTDPU_RDMA_NODES.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connect_to_addr(struct doca_rdma* rdma, struct doca_rdma_addr* addr,
                                                         union doca_data user_data);

/**
 * Gets the server's address, which belongs to the connection; at the server it is 127.0.0.1 with the listening port.
 * BAD_STATE unless the connection manager made the connection.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_get_addr(const struct doca_rdma_connection* connection,
                                                             struct doca_rdma_addr** addr);

/** The kind of the peer's task that completed a receive. */
enum doca_rdma_opcode {
    DOCA_RDMA_OPCODE_RECV_SEND,
    DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM,
    DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM
};

/* ---- Send */

struct doca_rdma_task_send;

/** Runs inside doca_pe_progress when a send task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_send_completion_cb_t)(struct doca_rdma_task_send* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run send tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_send_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables send tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the context is
 * idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_set_conf(struct doca_rdma* rdma,
                                                            doca_rdma_task_send_completion_cb_t on_success,
                                                            doca_rdma_task_send_completion_cb_t on_error,
                                                            uint32_t num_tasks);

/**
 * Allocates a task that sends the data of `src`, or with null an empty message, to the peer's oldest receive task. It
 * completes once that has the bytes. It fails with IO_FAILED (inferred), and breaks the connection, if the message does
 * not fit or the retries run out. Keep the buffers until the callback, and free the task with doca_task_free. BAD_STATE
 * unless these tasks are configured and the context is running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_allocate_init(struct doca_rdma* rdma,
                                                                 struct doca_rdma_connection* connection_of_task,
                                                                 const struct doca_buf* src, union doca_data user_data,
                                                                 struct doca_rdma_task_send** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_send_as_task(struct doca_rdma_task_send* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_send_get_rdma_connection(
    const struct doca_rdma_task_send* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_send_set_rdma_connection(struct doca_rdma_task_send* task,
                                                               struct doca_rdma_connection* connection_of_task);

/** Returns the buffer to send. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_send_get_src_buf(const struct doca_rdma_task_send* task);

/** Sets the buffer to send. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_send_set_src_buf(struct doca_rdma_task_send* task, const struct doca_buf* src);

/* ---- Send with immediate data */

struct doca_rdma_task_send_imm;

/**
 * Runs inside doca_pe_progress when a send-with-immediate task ends. The program may then free or resubmit the task.
 */
typedef void (*doca_rdma_task_send_imm_completion_cb_t)(struct doca_rdma_task_send_imm* task,
                                                        union doca_data task_user_data, union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run send-with-immediate tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_send_imm_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables send-with-immediate tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the
 * context is idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_imm_set_conf(struct doca_rdma* rdma,
                                                                doca_rdma_task_send_imm_completion_cb_t on_success,
                                                                doca_rdma_task_send_imm_completion_cb_t on_error,
                                                                uint32_t num_tasks);

/**
 * Allocates a task that works as a send does, and also gives `immediate` to the peer's receive task. `src` may be null.
 * Keep the buffers until the callback, and free the task with doca_task_free. BAD_STATE unless these tasks are
 * configured and the context is running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_imm_allocate_init(struct doca_rdma* rdma,
                                                                     struct doca_rdma_connection* connection_of_task,
                                                                     const struct doca_buf* src, doca_be32_t immediate,
                                                                     union doca_data user_data,
                                                                     struct doca_rdma_task_send_imm** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_send_imm_as_task(struct doca_rdma_task_send_imm* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_send_imm_get_rdma_connection(
    const struct doca_rdma_task_send_imm* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_send_imm_set_rdma_connection(struct doca_rdma_task_send_imm* task,
                                                                   struct doca_rdma_connection* connection_of_task);

/** Returns the buffer to send. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_send_imm_get_src_buf(
    const struct doca_rdma_task_send_imm* task);

/** Sets the buffer to send. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_send_imm_set_src_buf(struct doca_rdma_task_send_imm* task,
                                                           const struct doca_buf* src);

/** Returns the immediate data. */
DOCA_EXPERIMENTAL doca_be32_t doca_rdma_task_send_imm_get_immediate_data(const struct doca_rdma_task_send_imm* task);

/** Sets the immediate data. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_send_imm_set_immediate_data(struct doca_rdma_task_send_imm* task,
                                                                  doca_be32_t value);

/* ---- Receive */

struct doca_rdma_task_receive;

/** Runs inside doca_pe_progress when a receive task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_receive_completion_cb_t)(struct doca_rdma_task_receive* task,
                                                       union doca_data task_user_data, union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run receive tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_receive_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables receive tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the context is
 * idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_set_conf(struct doca_rdma* rdma,
                                                               doca_rdma_task_receive_completion_cb_t on_success,
                                                               doca_rdma_task_receive_completion_cb_t on_error,
                                                               uint32_t num_tasks);

/**
 * Allocates a task that appends the next message of any of the context's connections to `dst`. `dst` may be null if the
 * message has no bytes. A message that does not fit fails the task with IO_FAILED (inferred), and breaks its
 * connection. Keep the buffers until the callback, and free the task with doca_task_free. BAD_STATE unless these tasks
 * are configured and the context is running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_allocate_init(struct doca_rdma* rdma, struct doca_buf* dst,
                                                                    union doca_data user_data,
                                                                    struct doca_rdma_task_receive** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_receive_as_task(struct doca_rdma_task_receive* task);

/** Returns the buffer to receive into. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_receive_get_dst_buf(const struct doca_rdma_task_receive* task);

/** Sets the buffer to receive into. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_receive_set_dst_buf(struct doca_rdma_task_receive* task, struct doca_buf* dst);

/** Returns the connection on which the completed task's message came. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_receive_get_result_rdma_connection(
    const struct doca_rdma_task_receive* task);

/** Returns the kind of the peer's task that completed this receive. */
DOCA_EXPERIMENTAL enum doca_rdma_opcode doca_rdma_task_receive_get_result_opcode(
    const struct doca_rdma_task_receive* task);

/** Returns how many bytes the completed task received, or for a write with immediate data how many the peer wrote. */
DOCA_EXPERIMENTAL uint32_t doca_rdma_task_receive_get_result_len(const struct doca_rdma_task_receive* task);

/** Returns the immediate data of the completed task, if its opcode is one that has any. */
DOCA_EXPERIMENTAL doca_be32_t
doca_rdma_task_receive_get_result_immediate_data(const struct doca_rdma_task_receive* task);

/* ---- Write */

struct doca_rdma_task_write;

/** Runs inside doca_pe_progress when a write task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_write_completion_cb_t)(struct doca_rdma_task_write* task, union doca_data task_user_data,
                                                     union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run write tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_write_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables write tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the context is
 * idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_set_conf(struct doca_rdma* rdma,
                                                             doca_rdma_task_write_completion_cb_t on_success,
                                                             doca_rdma_task_write_completion_cb_t on_error,
                                                             uint32_t num_tasks);

/**
 * Allocates a task that appends the data of the local `src` to the remote `dst`. The task fails with NOT_PERMITTED
 * (inferred), and breaks the connection, unless the peer's context and mmap allow RDMA_WRITE. Keep the buffers until
 * the callback, and free the task with doca_task_free. BAD_STATE unless these tasks are configured and the context is
 * running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_allocate_init(struct doca_rdma* rdma,
                                                                  struct doca_rdma_connection* connection_of_task,
                                                                  const struct doca_buf* src, struct doca_buf* dst,
                                                                  union doca_data user_data,
                                                                  struct doca_rdma_task_write** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_write_as_task(struct doca_rdma_task_write* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_write_get_rdma_connection(
    const struct doca_rdma_task_write* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_write_set_rdma_connection(struct doca_rdma_task_write* task,
                                                                struct doca_rdma_connection* connection_of_task);

/** Returns the local buffer to write from. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_write_get_src_buf(const struct doca_rdma_task_write* task);

/** Sets the local buffer to write from. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_write_set_src_buf(struct doca_rdma_task_write* task, const struct doca_buf* src);

/** Returns the remote buffer to write to. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_write_get_dst_buf(const struct doca_rdma_task_write* task);

/** Sets the remote buffer to write to. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_write_set_dst_buf(struct doca_rdma_task_write* task, struct doca_buf* dst);

/* ---- Write with immediate data */

struct doca_rdma_task_write_imm;

/**
 * Runs inside doca_pe_progress when a write-with-immediate task ends. The program may then free or resubmit the task.
 */
typedef void (*doca_rdma_task_write_imm_completion_cb_t)(struct doca_rdma_task_write_imm* task,
                                                         union doca_data task_user_data, union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run write-with-immediate tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_write_imm_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables write-with-immediate tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the
 * context is idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_imm_set_conf(struct doca_rdma* rdma,
                                                                 doca_rdma_task_write_imm_completion_cb_t on_success,
                                                                 doca_rdma_task_write_imm_completion_cb_t on_error,
                                                                 uint32_t num_tasks);

/**
 * Allocates a task that works as a write does, and then completes a receive task of the peer's with `immediate`. To
 * send only that, pass null for both buffers. Keep the buffers until the callback, and free the task with
 * doca_task_free. BAD_STATE unless these tasks are configured and the context is running; NO_MEMORY if all are
 * allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_imm_allocate_init(struct doca_rdma* rdma,
                                                                      struct doca_rdma_connection* connection_of_task,
                                                                      const struct doca_buf* src, struct doca_buf* dst,
                                                                      doca_be32_t immediate, union doca_data user_data,
                                                                      struct doca_rdma_task_write_imm** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_write_imm_as_task(struct doca_rdma_task_write_imm* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_write_imm_get_rdma_connection(
    const struct doca_rdma_task_write_imm* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_rdma_connection(struct doca_rdma_task_write_imm* task,
                                                                    struct doca_rdma_connection* connection_of_task);

/** Returns the local buffer to write from. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_write_imm_get_src_buf(
    const struct doca_rdma_task_write_imm* task);

/** Sets the local buffer to write from. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_src_buf(struct doca_rdma_task_write_imm* task,
                                                            const struct doca_buf* src);

/** Returns the remote buffer to write to. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_write_imm_get_dst_buf(const struct doca_rdma_task_write_imm* task);

/** Sets the remote buffer to write to. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_dst_buf(struct doca_rdma_task_write_imm* task,
                                                            struct doca_buf* dst);

/** Returns the immediate data. */
DOCA_EXPERIMENTAL doca_be32_t doca_rdma_task_write_imm_get_immediate_data(const struct doca_rdma_task_write_imm* task);

/** Sets the immediate data. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_immediate_data(struct doca_rdma_task_write_imm* task,
                                                                   doca_be32_t value);

/* ---- Read */

struct doca_rdma_task_read;

/** Runs inside doca_pe_progress when a read task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_read_completion_cb_t)(struct doca_rdma_task_read* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run read tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_read_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables read tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the context is
 * idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_read_set_conf(struct doca_rdma* rdma,
                                                            doca_rdma_task_read_completion_cb_t on_success,
                                                            doca_rdma_task_read_completion_cb_t on_error,
                                                            uint32_t num_tasks);

/**
 * Allocates a task that appends the data of the remote `src` to the local `dst`, as far as that has room. The task
 * fails with NOT_PERMITTED (inferred), and breaks the connection, unless the peer's context and mmap allow RDMA_READ.
 * Keep the buffers until the callback, and free the task with doca_task_free. BAD_STATE unless these tasks are
 * configured and the context is running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_read_allocate_init(struct doca_rdma* rdma,
                                                                 struct doca_rdma_connection* connection_of_task,
                                                                 const struct doca_buf* src, struct doca_buf* dst,
                                                                 union doca_data user_data,
                                                                 struct doca_rdma_task_read** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_read_as_task(struct doca_rdma_task_read* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_read_get_rdma_connection(
    const struct doca_rdma_task_read* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_read_set_rdma_connection(struct doca_rdma_task_read* task,
                                                               struct doca_rdma_connection* connection_of_task);

/** Returns the remote buffer to read from. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_read_get_src_buf(const struct doca_rdma_task_read* task);

/** Sets the remote buffer to read from. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_read_set_src_buf(struct doca_rdma_task_read* task, const struct doca_buf* src);

/** Returns the local buffer to read into. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_read_get_dst_buf(const struct doca_rdma_task_read* task);

/** Sets the local buffer to read into. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_read_set_dst_buf(struct doca_rdma_task_read* task, struct doca_buf* dst);

/** Returns how many bytes the completed task read. */
DOCA_EXPERIMENTAL uint32_t doca_rdma_task_read_get_result_len(const struct doca_rdma_task_read* task);

/* ---- Atomic fetch and add */

struct doca_rdma_task_atomic_fetch_add;

/** Runs inside doca_pe_progress when a fetch-and-add task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_atomic_fetch_add_completion_cb_t)(struct doca_rdma_task_atomic_fetch_add* task,
                                                                union doca_data task_user_data,
                                                                union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run fetch-and-add tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_atomic_fetch_add_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables fetch-and-add tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the
 * context is idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_atomic_fetch_add_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_atomic_fetch_add_completion_cb_t on_success,
    doca_rdma_task_atomic_fetch_add_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Allocates a task that atomically adds `addend` to the aligned 64-bit word at the data of the remote `dst`. The old
 * value goes to the start of the data of `result` (inferred). The task fails with NOT_PERMITTED (inferred), and breaks
 * the connection, unless the peer's context and mmap allow RDMA_ATOMIC. Keep the buffers until the callback, and free
 * the task with doca_task_free. BAD_STATE unless these tasks are configured and the context is running; NO_MEMORY if
 * all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_atomic_fetch_add_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_buf* dst,
    struct doca_buf* result, uint64_t addend, union doca_data user_data, struct doca_rdma_task_atomic_fetch_add** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_atomic_fetch_add_as_task(
    struct doca_rdma_task_atomic_fetch_add* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_atomic_fetch_add_get_rdma_connection(
    const struct doca_rdma_task_atomic_fetch_add* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_rdma_connection(
    struct doca_rdma_task_atomic_fetch_add* task, struct doca_rdma_connection* connection_of_task);

/** Returns the remote buffer that holds the word. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_fetch_add_get_dst_buf(
    const struct doca_rdma_task_atomic_fetch_add* task);

/** Sets the remote buffer that holds the word. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_dst_buf(struct doca_rdma_task_atomic_fetch_add* task,
                                                                   struct doca_buf* dst);

/** Returns the local buffer that gets the old value. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_fetch_add_get_result_buf(
    const struct doca_rdma_task_atomic_fetch_add* task);

/** Sets the local buffer that gets the old value. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_result_buf(struct doca_rdma_task_atomic_fetch_add* task,
                                                                      struct doca_buf* result);

/** Returns the value to add. */
DOCA_EXPERIMENTAL uint64_t
doca_rdma_task_atomic_fetch_add_get_add_data(const struct doca_rdma_task_atomic_fetch_add* task);

/** Sets the value to add. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_add_data(struct doca_rdma_task_atomic_fetch_add* task,
                                                                    uint64_t value);

/* ---- Atomic compare and swap */

struct doca_rdma_task_atomic_cmp_swp;

/** Runs inside doca_pe_progress when a compare-and-swap task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_atomic_cmp_swp_completion_cb_t)(struct doca_rdma_task_atomic_cmp_swp* task,
                                                              union doca_data task_user_data,
                                                              union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run compare-and-swap tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_atomic_cmp_swp_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables compare-and-swap tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the
 * context is idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_rdma_task_atomic_cmp_swp_set_conf(struct doca_rdma* rdma, doca_rdma_task_atomic_cmp_swp_completion_cb_t on_success,
                                       doca_rdma_task_atomic_cmp_swp_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Allocates a task that atomically stores `replacement` in the aligned 64-bit word at the data of the remote `dst`, if
 * that equals `expected`. The old value goes to the start of the data of `result` (inferred). The task fails with
 * NOT_PERMITTED (inferred), and breaks the connection, unless the peer's context and mmap allow RDMA_ATOMIC. Keep the
 * buffers until the callback, and free the task with doca_task_free. BAD_STATE unless these tasks are configured and
 * the context is running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_atomic_cmp_swp_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_buf* dst,
    struct doca_buf* result, uint64_t expected, uint64_t replacement, union doca_data user_data,
    struct doca_rdma_task_atomic_cmp_swp** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_atomic_cmp_swp_as_task(struct doca_rdma_task_atomic_cmp_swp* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_atomic_cmp_swp_get_rdma_connection(
    const struct doca_rdma_task_atomic_cmp_swp* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_rdma_connection(
    struct doca_rdma_task_atomic_cmp_swp* task, struct doca_rdma_connection* connection_of_task);

/** Returns the remote buffer that holds the word. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_cmp_swp_get_dst_buf(
    const struct doca_rdma_task_atomic_cmp_swp* task);

/** Sets the remote buffer that holds the word. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_dst_buf(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                 struct doca_buf* dst);

/** Returns the local buffer that gets the old value. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_cmp_swp_get_result_buf(
    const struct doca_rdma_task_atomic_cmp_swp* task);

/** Sets the local buffer that gets the old value. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_result_buf(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                    struct doca_buf* result);

/** Returns the value that the word must have. */
DOCA_EXPERIMENTAL uint64_t doca_rdma_task_atomic_cmp_swp_get_cmp_data(const struct doca_rdma_task_atomic_cmp_swp* task);

/** Sets the value that the word must have. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_cmp_data(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                  uint64_t value);

/** Returns the value to store. */
DOCA_EXPERIMENTAL uint64_t
doca_rdma_task_atomic_cmp_swp_get_swap_data(const struct doca_rdma_task_atomic_cmp_swp* task);

/** Sets the value to store. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_swap_data(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                   uint64_t value);

/* ---- Reading a remote sync event */

struct doca_rdma_task_remote_net_sync_event_get;

/** Runs inside doca_pe_progress when an event-get task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_remote_net_sync_event_get_completion_cb_t)(
    struct doca_rdma_task_remote_net_sync_event_get* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run event-get tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_rdma_cap_task_remote_net_sync_event_get_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables event-get tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the context is
 * idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_get_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_remote_net_sync_event_get_completion_cb_t on_success,
    doca_rdma_task_remote_net_sync_event_get_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Allocates a task that appends the 8-byte value of the remote `event` to `dst`. The task fails with NOT_PERMITTED
 * (inferred), and breaks the connection, unless the peer's context allows RDMA_READ. Keep the buffers until the
 * callback, and free the task with doca_task_free. BAD_STATE unless these tasks are configured and the context is
 * running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_get_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task,
    const struct doca_sync_event_remote_net* event, struct doca_buf* dst, union doca_data user_data,
    struct doca_rdma_task_remote_net_sync_event_get** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_remote_net_sync_event_get_as_task(
    struct doca_rdma_task_remote_net_sync_event_get* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_remote_net_sync_event_get_get_rdma_connection(
    const struct doca_rdma_task_remote_net_sync_event_get* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_get_set_rdma_connection(
    struct doca_rdma_task_remote_net_sync_event_get* task, struct doca_rdma_connection* connection_of_task);

/** Returns the event to read. */
DOCA_EXPERIMENTAL const struct doca_sync_event_remote_net* doca_rdma_task_remote_net_sync_event_get_get_sync_event(
    const struct doca_rdma_task_remote_net_sync_event_get* task);

/** Sets the event to read. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_get_set_sync_event(
    struct doca_rdma_task_remote_net_sync_event_get* task, const struct doca_sync_event_remote_net* event);

/** Returns the local buffer that gets the value. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_remote_net_sync_event_get_get_dst_buf(
    const struct doca_rdma_task_remote_net_sync_event_get* task);

/** Sets the local buffer that gets the value. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_get_set_dst_buf(
    struct doca_rdma_task_remote_net_sync_event_get* task, struct doca_buf* dst);

/** Returns how many bytes the completed task read, which is 8. */
DOCA_EXPERIMENTAL uint32_t
doca_rdma_task_remote_net_sync_event_get_get_result_len(const struct doca_rdma_task_remote_net_sync_event_get* task);

/* ---- Setting a remote sync event */

struct doca_rdma_task_remote_net_sync_event_notify_set;

/** Runs inside doca_pe_progress when an event-set task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_remote_net_sync_event_notify_set_completion_cb_t)(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run event-set tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_rdma_cap_task_remote_net_sync_event_notify_set_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables event-set tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the context is
 * idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_set_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_remote_net_sync_event_notify_set_completion_cb_t on_success,
    doca_rdma_task_remote_net_sync_event_notify_set_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Allocates a task that sets the remote `event` to the first 8 bytes of the data of `src`. The task fails with
 * NOT_PERMITTED (inferred), and breaks the connection, unless the peer's context allows RDMA_WRITE. Keep the buffers
 * until the callback, and free the task with doca_task_free. BAD_STATE unless these tasks are configured and the
 * context is running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_set_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_sync_event_remote_net* event,
    const struct doca_buf* src, union doca_data user_data,
    struct doca_rdma_task_remote_net_sync_event_notify_set** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_remote_net_sync_event_notify_set_as_task(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection*
doca_rdma_task_remote_net_sync_event_notify_set_get_rdma_connection(
    const struct doca_rdma_task_remote_net_sync_event_notify_set* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_set_set_rdma_connection(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, struct doca_rdma_connection* connection_of_task);

/** Returns the event to set. */
DOCA_EXPERIMENTAL struct doca_sync_event_remote_net* doca_rdma_task_remote_net_sync_event_notify_set_get_sync_event(
    const struct doca_rdma_task_remote_net_sync_event_notify_set* task);

/** Sets the event to set. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_set_set_sync_event(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, struct doca_sync_event_remote_net* event);

/** Returns the local buffer that holds the new value. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_remote_net_sync_event_notify_set_get_src_buf(
    const struct doca_rdma_task_remote_net_sync_event_notify_set* task);

/** Sets the local buffer that holds the new value. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_set_set_src_buf(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, const struct doca_buf* src);

/* ---- Adding to a remote sync event */

struct doca_rdma_task_remote_net_sync_event_notify_add;

/** Runs inside doca_pe_progress when an event-add task ends. The program may then free or resubmit the task. */
typedef void (*doca_rdma_task_remote_net_sync_event_notify_add_completion_cb_t)(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

/** Gives SUCCESS if the device can run event-add tasks, and otherwise NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_rdma_cap_task_remote_net_sync_event_notify_add_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables event-add tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the context is
 * idle; INVALID_VALUE for 0 tasks or too many.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_add_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_remote_net_sync_event_notify_add_completion_cb_t on_success,
    doca_rdma_task_remote_net_sync_event_notify_add_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Allocates a task that atomically adds `addend` to the remote `event`. The old value goes to the start of the data of
 * `result` (inferred). The task fails with NOT_PERMITTED (inferred), and breaks the connection, unless the peer's
 * context allows RDMA_ATOMIC. Keep the buffers until the callback, and free the task with doca_task_free. BAD_STATE
 * unless these tasks are configured and the context is running; NO_MEMORY if all are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_add_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_sync_event_remote_net* event,
    struct doca_buf* result, uint64_t addend, union doca_data user_data,
    struct doca_rdma_task_remote_net_sync_event_notify_add** task);

/** Returns the task as a doca_task, to submit or free. */
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_remote_net_sync_event_notify_add_as_task(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task);

/** Returns the connection that the task uses. */
DOCA_EXPERIMENTAL const struct doca_rdma_connection*
doca_rdma_task_remote_net_sync_event_notify_add_get_rdma_connection(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);

/** Sets the connection that the task uses. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_rdma_connection(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, struct doca_rdma_connection* connection_of_task);

/** Returns the event to add to. */
DOCA_EXPERIMENTAL struct doca_sync_event_remote_net* doca_rdma_task_remote_net_sync_event_notify_add_get_sync_event(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);

/** Sets the event to add to. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_sync_event(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, struct doca_sync_event_remote_net* event);

/** Returns the local buffer that gets the old value. */
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_remote_net_sync_event_notify_add_get_result_buf(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);

/** Sets the local buffer that gets the old value. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_result_buf(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, struct doca_buf* result);

/** Returns the value to add. */
DOCA_EXPERIMENTAL uint64_t doca_rdma_task_remote_net_sync_event_notify_add_get_add_data(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);

/** Sets the value to add. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_add_data(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, uint64_t value);

/* ---- The DPA and GPU data paths */

struct doca_gpu_dev_rdma;
typedef uint64_t doca_dpa_dev_rdma_t;

/** Would give the context's handle for DPA code. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_rdma_get_dpa_handle(struct doca_rdma* rdma,
                                                                       doca_dpa_dev_rdma_t* handle);

/** Would give the context's handle for GPU code. NOT_SUPPORTED. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_rdma_get_gpu_handle(struct doca_rdma* rdma,
                                                                       struct doca_gpu_dev_rdma** handle);

SOFTDPU_END_DECLS

#endif
