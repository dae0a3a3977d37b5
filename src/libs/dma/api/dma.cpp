// SPDX-License-Identifier: Apache-2.0
#include "libs/dma/dma.hpp"

using namespace softdpu;
using namespace softdpu::dma;

doca_error_t doca_dma_create(doca_dev* dev, doca_dma** dma) {
    return api(NON_NULL(dev, dma), [&] { return Dma::create(self(dev), *dma); });
}

doca_ctx* doca_dma_as_ctx(doca_dma* dma) {
    return api_value(NON_NULL(dma), [&] { return &self(dma); });
}

doca_error_t doca_dma_destroy(doca_dma* dma) {
    return api(NON_NULL(dma), [&] { return self(dma).destroy_unless_busy(DOCA_ERROR_IN_USE); });
}

doca_error_t doca_dma_set_ordered_completions(doca_dma* dma, uint8_t ordered) {
    return api(NON_NULL(dma), [&] { return self(dma).set_ordered(ordered != 0); });
}

doca_error_t doca_dma_get_ordered_completions(doca_dma* dma, uint8_t* ordered) {
    return api(NON_NULL(dma, ordered), [&] { *ordered = self(dma).ordered(); });
}

doca_error_t doca_dma_cap_task_memcpy_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] { return self(devinfo).supports(Cap::kDmaMemcpy); });
}

doca_error_t doca_dma_cap_task_memcpy_get_max_buf_size(const doca_devinfo* devinfo, uint64_t* size) {
    return api(NON_NULL(devinfo, size), [&] { *size = self(devinfo)[Cap::kDmaMaxBufSize]; });
}

doca_error_t doca_dma_cap_task_memcpy_get_max_buf_list_len(const doca_devinfo* devinfo, uint32_t* count) {
    return api(NON_NULL(devinfo, count), [&] { *count = static_cast<uint32_t>(self(devinfo)[Cap::kDmaMaxListLen]); });
}

doca_error_t doca_dma_cap_get_max_num_tasks(doca_dma* dma, uint32_t* count) {
    return api(NON_NULL(dma, count), [&] { *count = static_cast<uint32_t>(self(dma).device()[Cap::kQueueDepth]); });
}

doca_error_t doca_dma_task_memcpy_set_conf(doca_dma* dma, doca_dma_task_memcpy_completion_cb_t on_success,
                                           doca_dma_task_memcpy_completion_cb_t on_error, uint32_t num_tasks) {
    return api(NON_NULL(dma, on_success, on_error),
               [&] { return self(dma).copies.configure(on_success, on_error, num_tasks); });
}

doca_error_t doca_dma_task_memcpy_alloc_init(doca_dma* dma, const doca_buf* src, doca_buf* dst, doca_data user_data,
                                             doca_dma_task_memcpy** task) {
    return api(NON_NULL(dma, task),
               [&] { return self(dma).copies.allocate(src, dst, user_data, *task, [](Task&) {}); });
}

doca_task* doca_dma_task_memcpy_as_task(doca_dma_task_memcpy* task) {
    return api_value(NON_NULL(task), [&] { return &self(task); });
}

const doca_buf* doca_dma_task_memcpy_get_src(const doca_dma_task_memcpy* task) {
    return api_value(NON_NULL(task), [&] { return self(task).source; });
}

doca_buf* doca_dma_task_memcpy_get_dst(const doca_dma_task_memcpy* task) {
    return api_value(NON_NULL(task), [&] { return self(task).destination; });
}

void doca_dma_task_memcpy_set_src(doca_dma_task_memcpy* task, const doca_buf* src) {
    change_task(NON_NULL(task), task, [&](Task& held) { held.source = self_or_null(src); });
}

void doca_dma_task_memcpy_set_dst(doca_dma_task_memcpy* task, doca_buf* dst) {
    change_task(NON_NULL(task), task, [&](Task& held) { held.destination = self_or_null(dst); });
}

doca_error_t doca_dma_get_gpu_handle(doca_dma* dma, doca_gpu_dma** handle) {
    return api(NON_NULL(dma, handle), [] { return unsupported("the GPU data path"); });
}
