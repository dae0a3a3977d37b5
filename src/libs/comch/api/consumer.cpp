// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/consumer.hpp"
#include "libs/comch/limits.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::comch;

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

doca_error_t doca_comch_consumer_destroy(doca_comch_consumer* consumer) {
    return api(NON_NULL(consumer), [&] { return self(consumer).destroy(); });
}

doca_ctx* doca_comch_consumer_as_ctx(doca_comch_consumer* consumer) {
    return api_value(NON_NULL(consumer), [&] { return &self(consumer); });
}

doca_error_t doca_comch_consumer_get_id(const doca_comch_consumer* consumer, uint32_t* id) {
    return api(NON_NULL(consumer, id), [&] { *id = self(consumer).id(); });
}

doca_error_t doca_comch_consumer_cap_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] { return check_has_comch(self(devinfo)); });
}

doca_error_t doca_comch_consumer_cap_get_max_buf_list_len(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxListLen, limit);
}

doca_error_t doca_comch_consumer_cap_get_max_buf_size(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxBufSize, limit);
}

doca_error_t doca_comch_consumer_cap_get_max_num_tasks(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxQueueSize, limit);
}

doca_error_t doca_comch_consumer_cap_get_max_consumers(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxConsumers, limit);
}

doca_error_t doca_comch_consumer_cap_get_max_imm_data_len(const doca_devinfo* devinfo, uint32_t* limit) {
    return query_limit(NON_NULL(devinfo, limit), devinfo, Cap::kComchMaxImmDataLen, limit);
}

doca_error_t doca_comch_consumer_task_post_recv_set_conf(doca_comch_consumer* consumer,
                                                         doca_comch_consumer_task_post_recv_completion_cb_t on_success,
                                                         doca_comch_consumer_task_post_recv_completion_cb_t on_error,
                                                         uint32_t num_tasks) {
    return api(NON_NULL(consumer, on_success, on_error), [&] {
        return configure_tasks(self(consumer).device(), self(consumer).receives, on_success, on_error, num_tasks);
    });
}

doca_error_t doca_comch_consumer_task_post_recv_alloc_init(doca_comch_consumer* consumer, doca_buf* buf,
                                                           doca_comch_consumer_task_post_recv** task) {
    return api(NON_NULL(consumer, task), [&] {
        return self(consumer).receives.allocate(nullptr, buf, {}, *task, [](PostReceiveTask& made) { made.clear(); });
    });
}

SOFTDPU_AS_TASK_SHIM(doca_comch_consumer_task_post_recv)
SOFTDPU_FIELD_SHIMS(doca_comch_consumer_task_post_recv, doca_buf*, buf, destination, self_or_null(buf))
SOFTDPU_GETTER_SHIM(doca_comch_consumer_task_post_recv, uint32_t, producer_id, producer_id())

const uint8_t* doca_comch_consumer_task_post_recv_get_imm_data(const doca_comch_consumer_task_post_recv* task) {
    return api_value(NON_NULL(task),
                     [&] { return self(task).immediate().empty() ? nullptr : self(task).immediate().data(); });
}

uint32_t doca_comch_consumer_task_post_recv_get_imm_data_len(const doca_comch_consumer_task_post_recv* task) {
    return api_value(NON_NULL(task), [&] { return static_cast<uint32_t>(self(task).immediate().size()); });
}
