// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/producer.hpp"
#include "libs/comch/limits.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::comch;

doca_error_t doca_comch_producer_create(doca_comch_connection* connection, doca_comch_producer** producer) {
    return api(NON_NULL(connection, producer), [&] { return Producer::create(self(connection), *producer); });
}

doca_error_t doca_comch_producer_destroy(doca_comch_producer* producer) {
    return api(NON_NULL(producer), [&] { return self(producer).destroy(); });
}

doca_ctx* doca_comch_producer_as_ctx(doca_comch_producer* producer) {
    return api_value(NON_NULL(producer), [&] { return &self(producer); });
}

doca_error_t doca_comch_producer_get_id(const doca_comch_producer* producer, uint32_t* id) {
    return api(NON_NULL(producer, id), [&] { *id = self(producer).id(); });
}

doca_error_t doca_comch_producer_cap_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] { return check_has_comch(self(devinfo)); });
}

doca_error_t doca_comch_producer_cap_get_max_buf_list_len(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxListLen, limit);
}

doca_error_t doca_comch_producer_cap_get_max_buf_size(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxBufSize, limit);
}

doca_error_t doca_comch_producer_cap_get_max_num_tasks(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxQueueSize, limit);
}

doca_error_t doca_comch_producer_cap_get_max_producers(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxProducers, limit);
}

doca_error_t doca_comch_producer_task_send_set_conf(doca_comch_producer* producer,
                                                    doca_comch_producer_task_send_completion_cb_t on_success,
                                                    doca_comch_producer_task_send_completion_cb_t on_error,
                                                    uint32_t num_tasks) {
    return api(NON_NULL(producer, on_success, on_error), [&] {
        return configure_tasks(self(producer).device(), self(producer).sends, on_success, on_error, num_tasks);
    });
}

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

SOFTDPU_AS_TASK_SHIM(doca_comch_producer_task_send)
SOFTDPU_FIELD_SHIMS(doca_comch_producer_task_send, const doca_buf*, buf, source, self_or_null(buf))
SOFTDPU_FIELD_SHIMS(doca_comch_producer_task_send, uint32_t, consumer_id, consumer_id, consumer_id)
SOFTDPU_GETTER_SHIM(doca_comch_producer_task_send, uint8_t*, imm_data, immediate)
SOFTDPU_GETTER_SHIM(doca_comch_producer_task_send, uint32_t, imm_data_len, immediate_length)
