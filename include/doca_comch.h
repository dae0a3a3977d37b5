/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Messages between a named server on the DPU and its clients on the host.
 *
 * A server or client, and its connections, belong to one thread at a time. docs/reference/comch.md has the details.
 */
#ifndef DOCA_COMCH_H_
#define DOCA_COMCH_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_comch_client;
struct doca_comch_connection;
struct doca_comch_event_connection_status_changed;
struct doca_comch_event_consumer;
struct doca_comch_event_msg_recv;
struct doca_comch_server;
struct doca_comch_task_send;
struct doca_ctx;
struct doca_dev;
struct doca_dev_rep;
struct doca_devinfo;
struct doca_task;

/* ---- Callbacks, which run inside doca_pe_progress */

/** Reports that a send task has ended. Success means that the message will arrive, not that it has been read. */
typedef void (*doca_comch_task_send_completion_cb_t)(struct doca_comch_task_send* task, union doca_data task_data,
                                                     union doca_data ctx_data);

/** Delivers a message. `message` is valid only until the callback returns. */
typedef void (*doca_comch_event_msg_recv_cb_t)(struct doca_comch_event_msg_recv* event, uint8_t* message,
                                               uint32_t length, struct doca_comch_connection* connection);

/** Tells a server that a client has connected, or has gone. `succeeded` is always 1. */
typedef void (*doca_comch_event_connection_status_changed_cb_t)(
    struct doca_comch_event_connection_status_changed* event, struct doca_comch_connection* connection,
    uint8_t succeeded);

/** Reports that the consumer `id` at the other end has started, or has expired. Producers send to that id. */
typedef void (*doca_comch_event_consumer_cb_t)(struct doca_comch_event_consumer* event,
                                               struct doca_comch_connection* connection, uint32_t id);

/* ---- Capabilities */

/** Gives SUCCESS if the device can run a server, which needs representors, and otherwise NOT_SUPPORTED. */
DOCA_STABLE doca_error_t doca_comch_cap_server_is_supported(const struct doca_devinfo* devinfo);

/** Gives SUCCESS if the device can run a client, and otherwise NOT_SUPPORTED, as on the DPU side. */
DOCA_STABLE doca_error_t doca_comch_cap_client_is_supported(const struct doca_devinfo* devinfo);

/** Gets how many clients a server can have at once. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_cap_get_max_clients(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets the largest message size that can be set, in bytes. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_cap_get_max_msg_size(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets the longest server name, counting its terminator (inferred). NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_cap_get_max_name_len(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets the largest receive queue size that can be set. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_cap_get_max_recv_queue_size(const struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets how many send tasks can be configured. NOT_SUPPORTED on a device without Comch. */
DOCA_STABLE doca_error_t doca_comch_cap_get_max_send_tasks(const struct doca_devinfo* devinfo, uint32_t* limit);

/* ---- The server */

/**
 * Creates an idle server for clients of the host function that `rep` represents, and copies `name`. Free it with
 * doca_comch_server_destroy. The server holds the name while it runs: doca_ctx_start gives ALREADY_EXIST if another
 * does. NOT_SUPPORTED if the device cannot run a server; INVALID_VALUE for a name that is empty or too long.
 */
DOCA_STABLE doca_error_t doca_comch_server_create(struct doca_dev* dev, struct doca_dev_rep* rep, const char* name,
                                                  struct doca_comch_server** server);

/** Gets the representor that the server was created with, without opening it again. */
DOCA_STABLE doca_error_t doca_comch_server_get_device_rep(const struct doca_comch_server* server,
                                                          struct doca_dev_rep** rep);

/**
 * Sets the connection callbacks, without which the server cannot start. `on_disconnect` runs when a client leaves or
 * fails, but not when the server disconnects it or stops. BAD_STATE unless the server is idle.
 */
DOCA_STABLE doca_error_t doca_comch_server_event_connection_status_changed_register(
    struct doca_comch_server* server, doca_comch_event_connection_status_changed_cb_t on_connect,
    doca_comch_event_connection_status_changed_cb_t on_disconnect);

/**
 * Ends a connection, and the client then stops by itself. Succeeds if the connection has ended already. IN_USE until
 * the producers and consumers made on it are destroyed; AGAIN while messages wait to go out; INVALID_VALUE for another
 * server's connection.
 */
DOCA_STABLE doca_error_t doca_comch_server_disconnect(struct doca_comch_server* server,
                                                      struct doca_comch_connection* connection);

/** Frees the server, and with it the handles of its connections. BAD_STATE unless the server is idle. */
DOCA_STABLE doca_error_t doca_comch_server_destroy(struct doca_comch_server* server);

/** Returns the server as a doca_ctx, which lives as long as `server`. */
DOCA_STABLE struct doca_ctx* doca_comch_server_as_ctx(struct doca_comch_server* server);

/** Gets the device that the server was created with, without opening it again. */
DOCA_STABLE doca_error_t doca_comch_server_get_device(const struct doca_comch_server* server, struct doca_dev** dev);

/** Gets this end's limit on a message, in bytes. */
DOCA_STABLE doca_error_t doca_comch_server_get_max_msg_size(const struct doca_comch_server* server, uint32_t* size);

/** Gets the receive queue size that was set; by default 1024, or the device's limit if lower (inferred). */
DOCA_STABLE doca_error_t doca_comch_server_get_recv_queue_size(const struct doca_comch_server* server, uint32_t* size);

/**
 * Allocates a task that sends `message` on `connection`; free it with doca_task_free. The bytes are copied at submit,
 * so keep them until then. BAD_STATE unless send tasks are configured and the server is running; NOT_CONNECTED if the
 * connection has ended; INVALID_VALUE for a message over either end's limit, or a connection that is not this server's;
 * NO_MEMORY if all tasks are allocated.
 */
DOCA_STABLE doca_error_t doca_comch_server_task_send_alloc_init(struct doca_comch_server* server,
                                                                struct doca_comch_connection* connection,
                                                                const void* message, uint32_t length,
                                                                struct doca_comch_task_send** task);

/**
 * Sets this end's limit on a message; 4080 bytes by default (inferred). The lower limit of the two ends holds in both
 * directions. BAD_STATE unless the server is idle; INVALID_VALUE for 0, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_server_set_max_msg_size(struct doca_comch_server* server, uint32_t size);

/**
 * Stores the receive queue size, which has no effect: the transport's buffer is the queue. BAD_STATE unless the server
 * is idle; INVALID_VALUE for 0, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_server_set_recv_queue_size(struct doca_comch_server* server, uint32_t size);

/**
 * Enables send tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the server is idle;
 * INVALID_VALUE for 0 tasks, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_server_task_send_set_conf(struct doca_comch_server* server,
                                                              doca_comch_task_send_completion_cb_t on_success,
                                                              doca_comch_task_send_completion_cb_t on_error,
                                                              uint32_t num_tasks);

/** Sets the callback for messages, which are dropped without one. BAD_STATE unless the server is idle. */
DOCA_STABLE doca_error_t doca_comch_server_event_msg_recv_register(struct doca_comch_server* server,
                                                                   doca_comch_event_msg_recv_cb_t on_message);

/**
 * Sets the callbacks that run when a consumer at the other end starts and expires. BAD_STATE unless the server is idle.
 */
DOCA_STABLE doca_error_t doca_comch_server_event_consumer_register(struct doca_comch_server* server,
                                                                   doca_comch_event_consumer_cb_t on_new,
                                                                   doca_comch_event_consumer_cb_t on_expired);

/** DOCA 2.7's name for doca_comch_server_get_device_rep. */
DOCA_EXPERIMENTAL doca_error_t doca_comch_server_get_device_repr(const struct doca_comch_server* server,
                                                                 struct doca_dev_rep** rep);

/** DOCA 2.7's name for doca_comch_server_event_connection_status_changed_register. */
DOCA_EXPERIMENTAL doca_error_t doca_comch_server_event_connection_register(
    struct doca_comch_server* server, doca_comch_event_connection_status_changed_cb_t on_connect,
    doca_comch_event_connection_status_changed_cb_t on_disconnect);

/* ---- The client */

/**
 * Creates an idle client of the server `name`, which is copied. Free it with doca_comch_client_destroy. doca_ctx_start
 * gives IN_PROGRESS, or CONNECTION_ABORTED if no server has the name (inferred). The client runs once the server has
 * accepted it, and stops by itself when the connection ends. NOT_SUPPORTED if the device cannot run a client;
 * INVALID_VALUE for a name that is empty or too long.
 */
DOCA_STABLE doca_error_t doca_comch_client_create(struct doca_dev* dev, const char* name,
                                                  struct doca_comch_client** client);

/** Gets the client's one connection, which the client owns. BAD_STATE while the client is idle. */
DOCA_STABLE doca_error_t doca_comch_client_get_connection(const struct doca_comch_client* client,
                                                          struct doca_comch_connection** connection);

/** Frees the client, and with it its connection. BAD_STATE unless the client is idle. */
DOCA_STABLE doca_error_t doca_comch_client_destroy(struct doca_comch_client* client);

/** Returns the client as a doca_ctx, which lives as long as `client`. */
DOCA_STABLE struct doca_ctx* doca_comch_client_as_ctx(struct doca_comch_client* client);

/** Gets the device that the client was created with, without opening it again. */
DOCA_STABLE doca_error_t doca_comch_client_get_device(const struct doca_comch_client* client, struct doca_dev** dev);

/** Gets this end's limit on a message, in bytes. */
DOCA_STABLE doca_error_t doca_comch_client_get_max_msg_size(const struct doca_comch_client* client, uint32_t* size);

/** Gets the receive queue size that was set; by default 1024, or the device's limit if lower (inferred). */
DOCA_STABLE doca_error_t doca_comch_client_get_recv_queue_size(const struct doca_comch_client* client, uint32_t* size);

/**
 * Allocates a task that sends `message` on `connection`; free it with doca_task_free. The bytes are copied at submit,
 * so keep them until then. BAD_STATE unless send tasks are configured and the client is running; NOT_CONNECTED if the
 * connection has ended; INVALID_VALUE for a message over either end's limit, or a connection that is not this client's;
 * NO_MEMORY if all tasks are allocated.
 */
DOCA_STABLE doca_error_t doca_comch_client_task_send_alloc_init(struct doca_comch_client* client,
                                                                struct doca_comch_connection* connection,
                                                                const void* message, uint32_t length,
                                                                struct doca_comch_task_send** task);

/**
 * Sets this end's limit on a message; 4080 bytes by default (inferred). The lower limit of the two ends holds in both
 * directions. BAD_STATE unless the client is idle; INVALID_VALUE for 0, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_client_set_max_msg_size(struct doca_comch_client* client, uint32_t size);

/**
 * Stores the receive queue size, which has no effect: the transport's buffer is the queue. BAD_STATE unless the client
 * is idle; INVALID_VALUE for 0, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_client_set_recv_queue_size(struct doca_comch_client* client, uint32_t size);

/**
 * Enables send tasks: sets their callbacks, and how many can be allocated at once. BAD_STATE unless the client is idle;
 * INVALID_VALUE for 0 tasks, or above the device's limit.
 */
DOCA_STABLE doca_error_t doca_comch_client_task_send_set_conf(struct doca_comch_client* client,
                                                              doca_comch_task_send_completion_cb_t on_success,
                                                              doca_comch_task_send_completion_cb_t on_error,
                                                              uint32_t num_tasks);

/** Sets the callback for messages, which are dropped without one. BAD_STATE unless the client is idle. */
DOCA_STABLE doca_error_t doca_comch_client_event_msg_recv_register(struct doca_comch_client* client,
                                                                   doca_comch_event_msg_recv_cb_t on_message);

/**
 * Sets the callbacks that run when a consumer at the other end starts and expires. BAD_STATE unless the client is idle.
 */
DOCA_STABLE doca_error_t doca_comch_client_event_consumer_register(struct doca_comch_client* client,
                                                                   doca_comch_event_consumer_cb_t on_new,
                                                                   doca_comch_event_consumer_cb_t on_expired);

/* ---- Send tasks */

/**
 * Returns the task as a doca_task, to submit or free. Submit gives AGAIN while the receiver is too far behind. The task
 * fails with CONNECTION_RESET if its connection has ended.
 */
DOCA_STABLE struct doca_task* doca_comch_task_send_as_task(struct doca_comch_task_send* task);

/* ---- Connections */

/** Returns the server that owns the connection, or null for a client's connection. */
DOCA_STABLE struct doca_comch_server* doca_comch_server_get_server_ctx(const struct doca_comch_connection* connection);

/** Returns the client that owns the connection, or null for a server's connection. */
DOCA_STABLE struct doca_comch_client* doca_comch_client_get_client_ctx(const struct doca_comch_connection* connection);

/** Attaches a value of the program's to the connection. */
DOCA_STABLE doca_error_t doca_comch_connection_set_user_data(struct doca_comch_connection* connection,
                                                             union doca_data data);

/** Returns the connection's user data, which is zero for each new connection. */
DOCA_STABLE union doca_data doca_comch_connection_get_user_data(const struct doca_comch_connection* connection);

/** A connection's counters. They count the messages of send tasks, and nothing that producers send. */
enum doca_comch_counter {
    DOCA_COMCH_COUNTER_SENT_MESSAGES = 1,
    DOCA_COMCH_COUNTER_SENT_BYTES = 2,
    DOCA_COMCH_COUNTER_RECV_MESSAGES = 3,
    DOCA_COMCH_COUNTER_RECV_BYTES = 4
};

/**
 * Takes the snapshot that doca_comch_connection_get_counter reads. CONNECTION_INPROGRESS while connecting;
 * CONNECTION_ABORTED once the connection has ended.
 */
DOCA_STABLE doca_error_t doca_comch_connection_update_info(struct doca_comch_connection* connection);

/** Gets a counter as of the last doca_comch_connection_update_info. INVALID_VALUE for an unknown counter. */
DOCA_STABLE doca_error_t doca_comch_connection_get_counter(const struct doca_comch_connection* connection,
                                                           enum doca_comch_counter counter, uint64_t* value);

SOFTDPU_END_DECLS

#endif
