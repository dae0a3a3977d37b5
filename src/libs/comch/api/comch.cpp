// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/client.hpp"
#include "libs/comch/consumer.hpp"
#include "libs/comch/producer.hpp"
#include "libs/comch/server.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::comch;

namespace {

/// The answer to a capability query.
Status supported_if(bool condition) { return condition ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED; }

/// The capability to test when either role will do: one that the device has, if it has any.
Cap either_role(const Device& device) { return device[Cap::kComchServer] != 0 ? Cap::kComchServer : Cap::kComchClient; }

}  // namespace

/// Defines a doca_comch_*_cap_get_* function.
#define COMCH_LIMIT_SHIM(function, cap) SOFTDPU_LIMIT_SHIM(function, either_role(device), uint32_t, limit, device[cap])

/// Defines the functions that all four kinds of context have.
#define COMCH_CONTEXT_SHIMS(kind, set_conf, Callback, pool)                                                          \
    doca_error_t doca_comch_##kind##_destroy(doca_comch_##kind* kind) {                                              \
        return api(NON_NULL(kind), [&] { return self(kind).destroy(); });                                            \
    }                                                                                                                \
    doca_ctx* doca_comch_##kind##_as_ctx(doca_comch_##kind* kind) {                                                  \
        return api_value(NON_NULL(kind), [&] { return &self(kind); });                                               \
    }                                                                                                                \
    doca_error_t set_conf(doca_comch_##kind* kind, Callback on_success, Callback on_error, uint32_t num_tasks) {     \
        return api(NON_NULL(kind, on_success, on_error), [&] {                                                       \
            SOFTDPU_TRY(self(kind).device().check_limit(Cap::kComchMaxQueueSize, "the number of tasks", num_tasks)); \
            return self(kind).pool.configure(on_success, on_error, num_tasks);                                       \
        });                                                                                                          \
    }

doca_error_t doca_comch_cap_server_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] { return supported_if(can_serve(self(devinfo))); });
}

doca_error_t doca_comch_cap_client_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] { return supported_if(can_be_client(self(devinfo))); });
}

COMCH_LIMIT_SHIM(doca_comch_cap_get_max_clients, Cap::kComchMaxClients)
COMCH_LIMIT_SHIM(doca_comch_cap_get_max_msg_size, Cap::kComchMaxMsgSize)
COMCH_LIMIT_SHIM(doca_comch_cap_get_max_name_len, Cap::kComchMaxNameLen)
COMCH_LIMIT_SHIM(doca_comch_cap_get_max_recv_queue_size, Cap::kComchMaxQueueSize)
COMCH_LIMIT_SHIM(doca_comch_cap_get_max_send_tasks, Cap::kComchMaxQueueSize)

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
#define COMCH_ENDPOINT_SHIMS(end, Class)                                                                             \
    COMCH_CONTEXT_SHIMS(end, doca_comch_##end##_task_send_set_conf, doca_comch_task_send_completion_cb_t, sends)     \
    doca_comch_##end* doca_comch_##end##_get_##end##_ctx(const doca_comch_connection* connection) {                  \
        return api_value(NON_NULL(connection), [&] { return self(connection).endpoint_if<Class>(); });               \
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

COMCH_ENDPOINT_SHIMS(server, Server)
COMCH_ENDPOINT_SHIMS(client, Client)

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

// Consumers and producers have these functions in common.
#define COMCH_MEMBER_SHIMS(role, CTask, pool)                                              \
    COMCH_CONTEXT_SHIMS(role, CTask##_set_conf, CTask##_completion_cb_t, pool)             \
    doca_error_t doca_comch_##role##_get_id(const doca_comch_##role* role, uint32_t* id) { \
        return api(NON_NULL(role, id), [&] { *id = self(role).id(); });                    \
    }                                                                                      \
    SOFTDPU_AS_TASK_SHIM(CTask)                                                            \
    SOFTDPU_FLAG_SHIM(doca_comch_##role##_cap_is_supported, either_role(self(devinfo)))    \
    COMCH_LIMIT_SHIM(doca_comch_##role##_cap_get_max_buf_list_len, Cap::kComchMaxListLen)  \
    COMCH_LIMIT_SHIM(doca_comch_##role##_cap_get_max_buf_size, Cap::kComchMaxBufSize)      \
    COMCH_LIMIT_SHIM(doca_comch_##role##_cap_get_max_num_tasks, Cap::kComchMaxQueueSize)

COMCH_MEMBER_SHIMS(consumer, doca_comch_consumer_task_post_recv, receives)
COMCH_MEMBER_SHIMS(producer, doca_comch_producer_task_send, sends)

doca_error_t doca_comch_consumer_create(doca_comch_connection* connection, doca_mmap* mmap,
                                        doca_comch_consumer** consumer) {
    return api(NON_NULL(connection, mmap, consumer),
               [&] { return Consumer::create(self(connection), self(mmap), *consumer); });
}

doca_error_t doca_comch_consumer_set_imm_data_len(doca_comch_consumer* consumer, uint32_t length) {
    return api(NON_NULL(consumer), [&] { return self(consumer).set_max_immediate(length); });
}

doca_error_t doca_comch_consumer_get_imm_data_len(const doca_comch_consumer* consumer, uint32_t* length) {
    return api(NON_NULL(consumer, length), [&] { *length = self(consumer).max_immediate(); });
}

COMCH_LIMIT_SHIM(doca_comch_consumer_cap_get_max_consumers, Cap::kComchMaxConsumers)
COMCH_LIMIT_SHIM(doca_comch_consumer_cap_get_max_imm_data_len, Cap::kComchMaxImmDataLen)

doca_error_t doca_comch_consumer_task_post_recv_alloc_init(doca_comch_consumer* consumer, doca_buf* buf,
                                                           doca_comch_consumer_task_post_recv** task) {
    return api(NON_NULL(consumer, task), [&] {
        return self(consumer).receives.allocate(nullptr, buf, {}, *task, [](PostReceiveTask& made) { made.clear(); });
    });
}

SOFTDPU_FIELD_SHIMS(doca_comch_consumer_task_post_recv, doca_buf*, buf, destination, self_or_null(buf))
SOFTDPU_GETTER_SHIM(doca_comch_consumer_task_post_recv, uint32_t, producer_id, producer_id())

const uint8_t* doca_comch_consumer_task_post_recv_get_imm_data(const doca_comch_consumer_task_post_recv* task) {
    return api_value(NON_NULL(task),
                     [&] { return self(task).immediate().empty() ? nullptr : self(task).immediate().data(); });
}

uint32_t doca_comch_consumer_task_post_recv_get_imm_data_len(const doca_comch_consumer_task_post_recv* task) {
    return api_value(NON_NULL(task), [&] { return static_cast<uint32_t>(self(task).immediate().size()); });
}

doca_error_t doca_comch_producer_create(doca_comch_connection* connection, doca_comch_producer** producer) {
    return api(NON_NULL(connection, producer), [&] { return Producer::create(self(connection), *producer); });
}

COMCH_LIMIT_SHIM(doca_comch_producer_cap_get_max_producers, Cap::kComchMaxProducers)

doca_error_t doca_comch_producer_task_send_alloc_init(doca_comch_producer* producer, const doca_buf* buf,
                                                      uint8_t* imm_data, uint32_t imm_length, uint32_t consumer_id,
                                                      doca_comch_producer_task_send** task) {
    return api(NON_NULL(producer, task), [&] {
        return self(producer).sends.allocate(buf, nullptr, {}, *task, [&](ProducerSendTask& made) {
            made.consumer_id = consumer_id;
            made.immediate = imm_data;
            made.immediate_length = imm_length;
        });
    });
}

void doca_comch_producer_task_send_set_imm_data(doca_comch_producer_task_send* task, uint8_t* imm_data,
                                                uint32_t imm_length) {
    change_task(NON_NULL(task), task, [&](ProducerSendTask& held) {
        held.immediate = imm_data;
        held.immediate_length = imm_length;
    });
}

SOFTDPU_FIELD_SHIMS(doca_comch_producer_task_send, const doca_buf*, buf, source, self_or_null(buf))
SOFTDPU_FIELD_SHIMS(doca_comch_producer_task_send, uint32_t, consumer_id, consumer_id, consumer_id)
SOFTDPU_GETTER_SHIM(doca_comch_producer_task_send, uint8_t*, imm_data, immediate)
SOFTDPU_GETTER_SHIM(doca_comch_producer_task_send, uint32_t, imm_data_len, immediate_length)
