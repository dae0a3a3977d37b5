// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/client.hpp"
#include "libs/comch/limits.hpp"
#include "libs/comch/server.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::comch;

doca_error_t doca_comch_cap_server_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] { return supported_if(can_serve(self(devinfo))); });
}

doca_error_t doca_comch_cap_client_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] { return supported_if(can_be_client(self(devinfo))); });
}

doca_error_t doca_comch_cap_get_max_clients(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxClients, limit);
}

doca_error_t doca_comch_cap_get_max_msg_size(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxMsgSize, limit);
}

doca_error_t doca_comch_cap_get_max_name_len(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxNameLen, limit);
}

doca_error_t doca_comch_cap_get_max_recv_queue_size(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxQueueSize, limit);
}

doca_error_t doca_comch_cap_get_max_send_tasks(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxQueueSize, limit);
}

doca_error_t doca_comch_server_create(doca_dev* dev, doca_dev_rep* rep, const char* name, doca_comch_server** server) {
    return api(NON_NULL(dev, rep, name, server), [&] { return Server::create(self(dev), self(rep), name, *server); });
}

doca_error_t doca_comch_server_get_device_rep(const doca_comch_server* server, doca_dev_rep** rep) {
    return api(NON_NULL(server, rep), [&] { *rep = &self(server).representor(); });
}

doca_error_t doca_comch_server_get_device_repr(const doca_comch_server* server, doca_dev_rep** rep) {
    return api(NON_NULL(server, rep), [&] { *rep = &self(server).representor(); });
}

doca_error_t doca_comch_server_event_connection_status_changed_register(doca_comch_server* server,
                                                                        Server::Callback on_connect,
                                                                        Server::Callback on_disconnect) {
    return api(NON_NULL(server, on_connect, on_disconnect),
               [&] { return self(server).set_connection_callbacks(on_connect, on_disconnect); });
}

doca_error_t doca_comch_server_event_connection_register(doca_comch_server* server, Server::Callback on_connect,
                                                         Server::Callback on_disconnect) {
    return api(NON_NULL(server, on_connect, on_disconnect),
               [&] { return self(server).set_connection_callbacks(on_connect, on_disconnect); });
}

doca_error_t doca_comch_server_disconnect(doca_comch_server* server, doca_comch_connection* connection) {
    return api(NON_NULL(server, connection), [&] { return self(server).disconnect(self(connection)); });
}

doca_error_t doca_comch_client_create(doca_dev* dev, const char* name, doca_comch_client** client) {
    return api(NON_NULL(dev, name, client), [&] { return Client::create(self(dev), name, *client); });
}

doca_error_t doca_comch_client_get_connection(const doca_comch_client* client, doca_comch_connection** connection) {
    return api(NON_NULL(client, connection), [&] { return self(client).get_connection(*connection); });
}

// Servers and clients have these functions in common.
#define SOFTDPU_COMCH_ENDPOINT(end, Class)                                                                           \
    doca_error_t doca_comch_##end##_destroy(doca_comch_##end* end) {                                                 \
        return api(NON_NULL(end), [&] { return self(end).destroy(); });                                              \
    }                                                                                                                \
    doca_ctx* doca_comch_##end##_as_ctx(doca_comch_##end* end) {                                                     \
        return api_value(NON_NULL(end), [&] { return &self(end); });                                                 \
    }                                                                                                                \
    doca_comch_##end* doca_comch_##end##_get_##end##_ctx(const doca_comch_connection* connection) {                  \
        return api_value(NON_NULL(connection), [&] { return dynamic_cast<Class*>(&self(connection).endpoint()); });  \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_get_device(const doca_comch_##end* end, doca_dev** dev) {                        \
        return api(NON_NULL(end, dev), [&] { *dev = &self(end).device(); });                                         \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_get_max_msg_size(const doca_comch_##end* end, uint32_t* size) {                  \
        return api(NON_NULL(end, size), [&] { *size = self(end).max_message_size(); });                              \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_set_max_msg_size(doca_comch_##end* end, uint32_t size) {                         \
        return api(NON_NULL(end), [&] { return self(end).set_max_message_size(size); });                             \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_get_recv_queue_size(const doca_comch_##end* end, uint32_t* size) {               \
        return api(NON_NULL(end, size), [&] { *size = self(end).receive_queue_size(); });                            \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_set_recv_queue_size(doca_comch_##end* end, uint32_t size) {                      \
        return api(NON_NULL(end), [&] { return self(end).set_receive_queue_size(size); });                           \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_task_send_set_conf(                                                              \
        doca_comch_##end* end, doca_comch_task_send_completion_cb_t on_success,                                      \
        doca_comch_task_send_completion_cb_t on_error, uint32_t num_tasks) {                                         \
        return api(NON_NULL(end, on_success, on_error), [&] {                                                        \
            return configure_tasks(self(end).device(), self(end).sends, on_success, on_error, num_tasks);            \
        });                                                                                                          \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_task_send_alloc_init(doca_comch_##end* end, doca_comch_connection* connection,   \
                                                         const void* message, uint32_t length,                       \
                                                         doca_comch_task_send** task) {                              \
        return api(NON_NULL(end, connection, message, task), [&] {                                                   \
            return self(end).allocate_send(self(connection), {static_cast<const uint8_t*>(message), length}, *task); \
        });                                                                                                          \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_event_msg_recv_register(doca_comch_##end* end,                                   \
                                                            doca_comch_event_msg_recv_cb_t on_message) {             \
        return api(NON_NULL(end, on_message), [&] { return self(end).set_message_callback(on_message); });           \
    }                                                                                                                \
    doca_error_t doca_comch_##end##_event_consumer_register(                                                         \
        doca_comch_##end* end, doca_comch_event_consumer_cb_t on_new, doca_comch_event_consumer_cb_t on_expired) {   \
        return api(NON_NULL(end, on_new, on_expired),                                                                \
                   [&] { return self(end).set_consumer_callbacks(on_new, on_expired); });                            \
    }

SOFTDPU_COMCH_ENDPOINT(server, Server)
SOFTDPU_COMCH_ENDPOINT(client, Client)

SOFTDPU_AS_TASK_SHIM(doca_comch_task_send)

doca_error_t doca_comch_connection_set_user_data(doca_comch_connection* connection, doca_data data) {
    return api(NON_NULL(connection), [&] { self(connection).user_data = data; });
}

doca_data doca_comch_connection_get_user_data(const doca_comch_connection* connection) {
    return api_value(NON_NULL(connection), [&] { return self(connection).user_data; });
}

doca_error_t doca_comch_connection_update_info(doca_comch_connection* connection) {
    return api(NON_NULL(connection), [&] { return self(connection).update_info(); });
}

doca_error_t doca_comch_connection_get_counter(const doca_comch_connection* connection, doca_comch_counter counter,
                                               uint64_t* value) {
    return api(NON_NULL(connection, value), [&] { return self(connection).get_counter(number_of(counter), *value); });
}
