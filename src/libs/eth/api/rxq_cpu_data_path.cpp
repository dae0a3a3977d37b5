// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/rxq.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::eth;

/// `<CObject>_get_<name>`, which gives `value` if `check` succeeds. They may mention `object` and `queue`.
#define SOFTDPU_DETAIL_SHIM(CObject, handle, name, Type, result, check, value) \
    doca_error_t CObject##_get_##name(const CObject* handle, Type* result) {   \
        return api(NON_NULL(handle, result), [&] {                             \
            const auto& object = self(handle);                                 \
            [[maybe_unused]] const Rxq& queue = object.queue();                \
            SOFTDPU_TRY(check);                                                \
            *result = value;                                                   \
            return DOCA_SUCCESS;                                               \
        });                                                                    \
    }

/// The getters of an object that has one PacketInfo.
#define SOFTDPU_PACKET_SHIMS(CObject, handle)                                                             \
    SOFTDPU_DETAIL_SHIM(CObject, handle, l3_ok, uint8_t, ok, DOCA_SUCCESS, object.info.l3_ok)             \
    SOFTDPU_DETAIL_SHIM(CObject, handle, l4_ok, uint8_t, ok, DOCA_SUCCESS, object.info.l4_ok)             \
    SOFTDPU_DETAIL_SHIM(CObject, handle, metadata_array, const uint32_t*, words, queue.check_metadata(),  \
                        &object.info.metadata)                                                            \
    SOFTDPU_DETAIL_SHIM(CObject, handle, rx_hash, uint32_t, result, queue.check_hash(), object.info.hash) \
    SOFTDPU_DETAIL_SHIM(CObject, handle, timestamp, uint64_t, nanoseconds, queue.check_timestamp(),       \
                        object.info.timestamp)                                                            \
    SOFTDPU_DETAIL_SHIM(CObject, handle, flow_tag, uint32_t, tag, queue.check_flow_tag(), object.info.tag)

#define SOFTDPU_PACKET_ARRAY_SHIM(name, Type, check, array)                                                     \
    SOFTDPU_DETAIL_SHIM(doca_eth_rxq_event_batch_managed_recv, batch, name##_array, const Type*, result, check, \
                        (array).data())

doca_error_t doca_eth_rxq_task_recv_set_conf(doca_eth_rxq* rxq, doca_eth_rxq_task_recv_completion_cb_t on_success,
                                             doca_eth_rxq_task_recv_completion_cb_t on_error, uint32_t num_tasks) {
    return api(NON_NULL(rxq, on_success, on_error),
               [&] { return self(rxq).receives.configure(on_success, on_error, num_tasks); });
}

doca_error_t doca_eth_rxq_task_recv_allocate_init(doca_eth_rxq* rxq, doca_buf* packet, doca_data user_data,
                                                  doca_eth_rxq_task_recv** task) {
    return api(NON_NULL(rxq, task), [&] {
        SOFTDPU_TRY(self(rxq).check_regular());
        return self(rxq).receives.allocate(nullptr, packet, user_data, *task,
                                           [](ReceiveTask& made) { made.info = {}; });
    });
}

SOFTDPU_AS_TASK_SHIM_NAMED(doca_eth_rxq_task_recv, as_doca_task)

void doca_eth_rxq_task_recv_set_pkt(doca_eth_rxq_task_recv* task, doca_buf* packet) {
    change_task(NON_NULL(task), task, [&](Task& held) { held.destination = self_or_null(packet); });
}

SOFTDPU_DETAIL_SHIM(doca_eth_rxq_task_recv, task, pkt, doca_buf*, packet, DOCA_SUCCESS, object.destination)
SOFTDPU_PACKET_SHIMS(doca_eth_rxq_task_recv, task)

doca_error_t doca_eth_rxq_event_managed_recv_register(doca_eth_rxq* rxq, doca_data user_data,
                                                      doca_eth_rxq_event_managed_recv_handler_cb_t on_success,
                                                      doca_eth_rxq_event_managed_recv_handler_cb_t on_error) {
    return api(NON_NULL(rxq, on_success, on_error), [&] {
        return self(rxq).set_handlers({.user_data = user_data, .on_packet = on_success, .on_error = on_error});
    });
}

doca_error_t doca_eth_rxq_event_managed_recv_get_status(const doca_eth_rxq_event_managed_recv* event) {
    // The event's failure is not this call's, and must not replace the thread's last error.
    Status status = DOCA_SUCCESS;
    SOFTDPU_TRY(api(NON_NULL(event), [&] { status = self(event).status; }));
    return status;
}

doca_ctx* doca_eth_rxq_event_managed_recv_get_ctx(const doca_eth_rxq_event_managed_recv* event) {
    return api_value(NON_NULL(event), [&] { return &self(event).queue(); });
}

SOFTDPU_PACKET_SHIMS(doca_eth_rxq_event_managed_recv, event)

doca_error_t doca_eth_rxq_event_batch_managed_recv_register(
    doca_eth_rxq* rxq, doca_event_batch_events_number most, doca_event_batch_events_number least, doca_data user_data,
    doca_eth_rxq_event_batch_managed_recv_handler_cb_t on_success,
    doca_eth_rxq_event_batch_managed_recv_handler_cb_t on_error) {
    return api(NON_NULL(rxq, on_success, on_error), [&] {
        Rxq::Handlers handlers{.user_data = user_data, .on_batch = on_success, .on_batch_error = on_error};
        SOFTDPU_TRY(decode_event_batch_size(number_of(most), handlers.most));
        SOFTDPU_TRY(decode_event_batch_size(number_of(least), handlers.least));
        return self(rxq).set_handlers(handlers);
    });
}

void doca_eth_rxq_event_batch_managed_recv_pkt_array_free(doca_buf** packets) {
    api_void(NON_NULL(packets), [&] { return Mempool::release_array(packets); });
}

doca_ctx* doca_eth_rxq_event_batch_managed_recv_get_ctx(const doca_eth_rxq_event_batch_managed_recv* batch) {
    return api_value(NON_NULL(batch), [&] { return &self(batch).queue(); });
}

SOFTDPU_PACKET_ARRAY_SHIM(l3_ok, uint8_t, DOCA_SUCCESS, object.l3_ok)
SOFTDPU_PACKET_ARRAY_SHIM(l4_ok, uint8_t, DOCA_SUCCESS, object.l4_ok)
SOFTDPU_PACKET_ARRAY_SHIM(metadata, uint32_t, queue.check_metadata(), object.metadata)
SOFTDPU_PACKET_ARRAY_SHIM(rx_hash, uint32_t, queue.check_hash(), object.hashes)
SOFTDPU_PACKET_ARRAY_SHIM(timestamp, uint64_t, queue.check_timestamp(), object.timestamps)
SOFTDPU_PACKET_ARRAY_SHIM(flow_tag, uint32_t, queue.check_flow_tag(), object.tags)
