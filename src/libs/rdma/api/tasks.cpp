// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/rdma.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::rdma;

#define SOFTDPU_RDMA_COMMON(type, op)                                                                                  \
    SOFTDPU_FLAG_SHIM(doca_rdma_cap_task_##type##_is_supported, Cap::kRdma)                                            \
    doca_error_t doca_rdma_task_##type##_set_conf(doca_rdma* rdma, doca_rdma_task_##type##_completion_cb_t on_success, \
                                                  doca_rdma_task_##type##_completion_cb_t on_error,                    \
                                                  uint32_t num_tasks) {                                                \
        return api(NON_NULL(rdma, on_success, on_error),                                                               \
                   [&] { return self(rdma).type##_pool.configure(on_success, on_error, num_tasks); });                 \
    }                                                                                                                  \
    SOFTDPU_AS_TASK_SHIM(doca_rdma_task_##type)
SOFTDPU_RDMA_TASKS(SOFTDPU_RDMA_COMMON)

#define SOFTDPU_RDMA_GET(type, name, Type, field)                                 \
    Type doca_rdma_task_##type##_get_##name(const doca_rdma_task_##type* task) {  \
        return api_value(NON_NULL(task), [&] { return (Type)self(task).field; }); \
    }
#define SOFTDPU_RDMA_SET(type, name, Type, argument, change)                              \
    void doca_rdma_task_##type##_set_##name(doca_rdma_task_##type* task, Type argument) { \
        change_task(NON_NULL(task), task, [&](RdmaWorkRequest& held) { change; });        \
    }
#define SOFTDPU_RDMA_BUFFER(type, name, Type, field, argument) \
    SOFTDPU_RDMA_GET(type, name, Type, field)                  \
    SOFTDPU_RDMA_SET(type, name, Type, argument, held.field = self_or_null(argument))
#define SOFTDPU_RDMA_VALUE(type, name, Type, field) \
    SOFTDPU_RDMA_GET(type, name, Type, field)       \
    SOFTDPU_RDMA_SET(type, name, Type, value, held.field = value)
#define SOFTDPU_RDMA_SOURCE(type) SOFTDPU_RDMA_BUFFER(type, src_buf, const doca_buf*, source, src)
#define SOFTDPU_RDMA_DESTINATION(type) SOFTDPU_RDMA_BUFFER(type, dst_buf, doca_buf*, destination, dst)
#define SOFTDPU_RDMA_RESULT(type) SOFTDPU_RDMA_BUFFER(type, result_buf, doca_buf*, destination, result)
#define SOFTDPU_RDMA_EVENT(type, Type)                \
    SOFTDPU_RDMA_GET(type, sync_event, Type, event()) \
    SOFTDPU_RDMA_SET(type, sync_event, Type, event, held.set_event(event))

#define SOFTDPU_RDMA_LIST_OF(...) __VA_ARGS__
/// Defines allocate_init. `own` are its arguments between the connection and the user data, and `init` stores those
/// that are not buffers.
#define SOFTDPU_RDMA_ALLOCATE(type, own, source, destination, init)                                                  \
    doca_error_t doca_rdma_task_##type##_allocate_init(doca_rdma* rdma, doca_rdma_connection* connection_of_task,    \
                                                       SOFTDPU_RDMA_LIST_OF own, doca_data user_data,                \
                                                       doca_rdma_task_##type** task) {                               \
        return api(NON_NULL(rdma, task), [&] {                                                                       \
            return self(rdma).type##_pool.allocate(source, destination, user_data, *task, [&](RdmaWorkRequest& wr) { \
                wr.connection = self_or_null(connection_of_task);                                                    \
                init;                                                                                                \
            });                                                                                                      \
        });                                                                                                          \
    }                                                                                                                \
    SOFTDPU_RDMA_GET(type, rdma_connection, const doca_rdma_connection*, connection)                                 \
    SOFTDPU_RDMA_SET(type, rdma_connection, doca_rdma_connection*, connection_of_task,                               \
                     held.connection = self_or_null(connection_of_task))

doca_error_t doca_rdma_task_receive_allocate_init(doca_rdma* rdma, doca_buf* dst, doca_data user_data,
                                                  doca_rdma_task_receive** task) {
    return api(NON_NULL(rdma, task), [&] {
        return self(rdma).receive_pool.allocate(nullptr, dst, user_data, *task, [](RdmaWorkRequest&) {});
    });
}
SOFTDPU_RDMA_DESTINATION(receive)
SOFTDPU_RDMA_GET(receive, result_opcode, doca_rdma_opcode, opcode)
SOFTDPU_RDMA_GET(receive, result_len, uint32_t, length)
SOFTDPU_RDMA_GET(receive, result_immediate_data, doca_be32_t, immediate)
SOFTDPU_RDMA_GET(receive, result_rdma_connection, const doca_rdma_connection*, connection)

SOFTDPU_RDMA_ALLOCATE(send, (const doca_buf* src), src, nullptr, )
SOFTDPU_RDMA_SOURCE(send)

SOFTDPU_RDMA_ALLOCATE(send_imm, (const doca_buf* src, doca_be32_t immediate), src, nullptr, wr.immediate = immediate)
SOFTDPU_RDMA_SOURCE(send_imm)
SOFTDPU_RDMA_VALUE(send_imm, immediate_data, doca_be32_t, immediate)

SOFTDPU_RDMA_ALLOCATE(read, (const doca_buf* src, doca_buf* dst), src, dst, )
SOFTDPU_RDMA_SOURCE(read)
SOFTDPU_RDMA_DESTINATION(read)
SOFTDPU_RDMA_GET(read, result_len, uint32_t, length)

SOFTDPU_RDMA_ALLOCATE(write, (const doca_buf* src, doca_buf* dst), src, dst, )
SOFTDPU_RDMA_SOURCE(write)
SOFTDPU_RDMA_DESTINATION(write)

SOFTDPU_RDMA_ALLOCATE(write_imm, (const doca_buf* src, doca_buf* dst, doca_be32_t immediate), src, dst,
                      wr.immediate = immediate)
SOFTDPU_RDMA_SOURCE(write_imm)
SOFTDPU_RDMA_DESTINATION(write_imm)
SOFTDPU_RDMA_VALUE(write_imm, immediate_data, doca_be32_t, immediate)

SOFTDPU_RDMA_ALLOCATE(atomic_cmp_swp, (doca_buf * dst, doca_buf* result, uint64_t expected, uint64_t replacement), dst,
                      result, (wr.expected = expected, wr.operand = replacement))
SOFTDPU_RDMA_BUFFER(atomic_cmp_swp, dst_buf, doca_buf*, source, dst)
SOFTDPU_RDMA_RESULT(atomic_cmp_swp)
SOFTDPU_RDMA_VALUE(atomic_cmp_swp, cmp_data, uint64_t, expected)
SOFTDPU_RDMA_VALUE(atomic_cmp_swp, swap_data, uint64_t, operand)

SOFTDPU_RDMA_ALLOCATE(atomic_fetch_add, (doca_buf * dst, doca_buf* result, uint64_t addend), dst, result,
                      wr.operand = addend)
SOFTDPU_RDMA_BUFFER(atomic_fetch_add, dst_buf, doca_buf*, source, dst)
SOFTDPU_RDMA_RESULT(atomic_fetch_add)
SOFTDPU_RDMA_VALUE(atomic_fetch_add, add_data, uint64_t, operand)

SOFTDPU_RDMA_ALLOCATE(remote_net_sync_event_get, (const doca_sync_event_remote_net* event, doca_buf* dst), nullptr, dst,
                      wr.set_event(event))
SOFTDPU_RDMA_EVENT(remote_net_sync_event_get, const doca_sync_event_remote_net*)
SOFTDPU_RDMA_DESTINATION(remote_net_sync_event_get)
SOFTDPU_RDMA_GET(remote_net_sync_event_get, result_len, uint32_t, length)

SOFTDPU_RDMA_ALLOCATE(remote_net_sync_event_notify_set, (doca_sync_event_remote_net * event, const doca_buf* src), src,
                      nullptr, wr.set_event(event))
SOFTDPU_RDMA_EVENT(remote_net_sync_event_notify_set, doca_sync_event_remote_net*)
SOFTDPU_RDMA_SOURCE(remote_net_sync_event_notify_set)

SOFTDPU_RDMA_ALLOCATE(remote_net_sync_event_notify_add,
                      (doca_sync_event_remote_net * event, doca_buf* result, uint64_t addend), nullptr, result,
                      (wr.set_event(event), wr.operand = addend))
SOFTDPU_RDMA_EVENT(remote_net_sync_event_notify_add, doca_sync_event_remote_net*)
SOFTDPU_RDMA_RESULT(remote_net_sync_event_notify_add)
SOFTDPU_RDMA_VALUE(remote_net_sync_event_notify_add, add_data, uint64_t, operand)
