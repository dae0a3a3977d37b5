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

/* ---- Callbacks. All run inside doca_pe_progress. */

typedef void (*doca_comch_task_send_completion_cb_t)(struct doca_comch_task_send* task, union doca_data task_data,
                                                     union doca_data ctx_data);
/* `message` lasts until the callback returns. */
typedef void (*doca_comch_event_msg_recv_cb_t)(struct doca_comch_event_msg_recv* event, uint8_t* message,
                                               uint32_t length, struct doca_comch_connection* connection);
typedef void (*doca_comch_event_connection_status_changed_cb_t)(
    struct doca_comch_event_connection_status_changed* event, struct doca_comch_connection* connection,
    uint8_t succeeded);
/* `id` names a consumer at the other end. */
typedef void (*doca_comch_event_consumer_cb_t)(struct doca_comch_event_consumer* event,
                                               struct doca_comch_connection* connection, uint32_t id);

/* ---- What a device allows. The length of a name counts its terminator. */

DOCA_STABLE doca_error_t doca_comch_cap_server_is_supported(const struct doca_devinfo* devinfo);
DOCA_STABLE doca_error_t doca_comch_cap_client_is_supported(const struct doca_devinfo* devinfo);
DOCA_STABLE doca_error_t doca_comch_cap_get_max_clients(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_cap_get_max_msg_size(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_cap_get_max_name_len(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_cap_get_max_recv_queue_size(const struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_STABLE doca_error_t doca_comch_cap_get_max_send_tasks(const struct doca_devinfo* devinfo, uint32_t* limit);

/* ---- The server. It holds its name while it runs; start gives ALREADY_EXIST if another server does. */

DOCA_STABLE doca_error_t doca_comch_server_create(struct doca_dev* dev, struct doca_dev_rep* rep, const char* name,
                                                  struct doca_comch_server** server);
DOCA_STABLE doca_error_t doca_comch_server_get_device_rep(const struct doca_comch_server* server,
                                                          struct doca_dev_rep** rep);
/* The second callback runs when a client leaves or fails, and not when the server disconnects it or stops. */
DOCA_STABLE doca_error_t doca_comch_server_event_connection_status_changed_register(
    struct doca_comch_server* server, doca_comch_event_connection_status_changed_cb_t on_connect,
    doca_comch_event_connection_status_changed_cb_t on_disconnect);
/* IN_USE until the producers and consumers made on `connection` are destroyed. AGAIN while messages wait to go out. */
DOCA_STABLE doca_error_t doca_comch_server_disconnect(struct doca_comch_server* server,
                                                      struct doca_comch_connection* connection);
DOCA_STABLE doca_error_t doca_comch_server_destroy(struct doca_comch_server* server);
DOCA_STABLE struct doca_ctx* doca_comch_server_as_ctx(struct doca_comch_server* server);
DOCA_STABLE doca_error_t doca_comch_server_get_device(const struct doca_comch_server* server, struct doca_dev** dev);
DOCA_STABLE doca_error_t doca_comch_server_get_max_msg_size(const struct doca_comch_server* server, uint32_t* size);
DOCA_STABLE doca_error_t doca_comch_server_get_recv_queue_size(const struct doca_comch_server* server, uint32_t* size);
DOCA_STABLE doca_error_t doca_comch_server_task_send_alloc_init(struct doca_comch_server* server,
                                                                struct doca_comch_connection* connection,
                                                                const void* message, uint32_t length,
                                                                struct doca_comch_task_send** task);

/* Only while the server is idle. */
DOCA_STABLE doca_error_t doca_comch_server_set_max_msg_size(struct doca_comch_server* server, uint32_t size);
DOCA_STABLE doca_error_t doca_comch_server_set_recv_queue_size(struct doca_comch_server* server, uint32_t size);
DOCA_STABLE doca_error_t doca_comch_server_task_send_set_conf(struct doca_comch_server* server,
                                                              doca_comch_task_send_completion_cb_t on_success,
                                                              doca_comch_task_send_completion_cb_t on_error,
                                                              uint32_t num_tasks);
DOCA_STABLE doca_error_t doca_comch_server_event_msg_recv_register(struct doca_comch_server* server,
                                                                   doca_comch_event_msg_recv_cb_t on_message);
DOCA_STABLE doca_error_t doca_comch_server_event_consumer_register(struct doca_comch_server* server,
                                                                   doca_comch_event_consumer_cb_t on_new,
                                                                   doca_comch_event_consumer_cb_t on_expired);

/* The names that DOCA 2.7 gave to two of the calls above. */
DOCA_EXPERIMENTAL doca_error_t doca_comch_server_get_device_repr(const struct doca_comch_server* server,
                                                                 struct doca_dev_rep** rep);
DOCA_EXPERIMENTAL doca_error_t doca_comch_server_event_connection_register(
    struct doca_comch_server* server, doca_comch_event_connection_status_changed_cb_t on_connect,
    doca_comch_event_connection_status_changed_cb_t on_disconnect);

/*
 * ---- The client. Start gives IN_PROGRESS, or CONNECTION_ABORTED if no server has the name. The client runs once the
 * server has accepted it, and stops by itself when the connection ends.
 */

DOCA_STABLE doca_error_t doca_comch_client_create(struct doca_dev* dev, const char* name,
                                                  struct doca_comch_client** client);
/* BAD_STATE while the client is idle. */
DOCA_STABLE doca_error_t doca_comch_client_get_connection(const struct doca_comch_client* client,
                                                          struct doca_comch_connection** connection);
DOCA_STABLE doca_error_t doca_comch_client_destroy(struct doca_comch_client* client);
DOCA_STABLE struct doca_ctx* doca_comch_client_as_ctx(struct doca_comch_client* client);
DOCA_STABLE doca_error_t doca_comch_client_get_device(const struct doca_comch_client* client, struct doca_dev** dev);
DOCA_STABLE doca_error_t doca_comch_client_get_max_msg_size(const struct doca_comch_client* client, uint32_t* size);
DOCA_STABLE doca_error_t doca_comch_client_get_recv_queue_size(const struct doca_comch_client* client, uint32_t* size);
DOCA_STABLE doca_error_t doca_comch_client_task_send_alloc_init(struct doca_comch_client* client,
                                                                struct doca_comch_connection* connection,
                                                                const void* message, uint32_t length,
                                                                struct doca_comch_task_send** task);

/* Only while the client is idle. */
DOCA_STABLE doca_error_t doca_comch_client_set_max_msg_size(struct doca_comch_client* client, uint32_t size);
DOCA_STABLE doca_error_t doca_comch_client_set_recv_queue_size(struct doca_comch_client* client, uint32_t size);
DOCA_STABLE doca_error_t doca_comch_client_task_send_set_conf(struct doca_comch_client* client,
                                                              doca_comch_task_send_completion_cb_t on_success,
                                                              doca_comch_task_send_completion_cb_t on_error,
                                                              uint32_t num_tasks);
DOCA_STABLE doca_error_t doca_comch_client_event_msg_recv_register(struct doca_comch_client* client,
                                                                   doca_comch_event_msg_recv_cb_t on_message);
DOCA_STABLE doca_error_t doca_comch_client_event_consumer_register(struct doca_comch_client* client,
                                                                   doca_comch_event_consumer_cb_t on_new,
                                                                   doca_comch_event_consumer_cb_t on_expired);

/* ---- Send tasks. Submit copies the message, or gives AGAIN while the receiver is too far behind. */

DOCA_STABLE struct doca_task* doca_comch_task_send_as_task(struct doca_comch_task_send* task);

/* ---- Connections. */

/* Each gives null for a connection of the other kind. */
DOCA_STABLE struct doca_comch_server* doca_comch_server_get_server_ctx(const struct doca_comch_connection* connection);
DOCA_STABLE struct doca_comch_client* doca_comch_client_get_client_ctx(const struct doca_comch_connection* connection);

DOCA_STABLE doca_error_t doca_comch_connection_set_user_data(struct doca_comch_connection* connection,
                                                             union doca_data data);
DOCA_STABLE union doca_data doca_comch_connection_get_user_data(const struct doca_comch_connection* connection);

/* These count the program's own messages, and nothing that producers send. */
enum doca_comch_counter {
    DOCA_COMCH_COUNTER_SENT_MESSAGES = 1,
    DOCA_COMCH_COUNTER_SENT_BYTES = 2,
    DOCA_COMCH_COUNTER_RECV_MESSAGES = 3,
    DOCA_COMCH_COUNTER_RECV_BYTES = 4
};

/* Takes the snapshot that get_counter reads. CONNECTION_INPROGRESS or CONNECTION_ABORTED unless connected. */
DOCA_STABLE doca_error_t doca_comch_connection_update_info(struct doca_comch_connection* connection);
DOCA_STABLE doca_error_t doca_comch_connection_get_counter(const struct doca_comch_connection* connection,
                                                           enum doca_comch_counter counter, uint64_t* value);

SOFTDPU_END_DECLS

#endif
