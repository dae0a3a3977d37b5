// SPDX-License-Identifier: Apache-2.0
#include "libs/dma/dma.hpp"

#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::dma;

SOFTDPU_CONTEXT_SHIMS(dma)
SOFTDPU_FLAG_SHIM(doca_dma_cap_task_memcpy_is_supported, Cap::kDmaMemcpy)
SOFTDPU_TASK_SHIMS(dma, doca_dma_task_memcpy, copies)

doca_error_t doca_dma_destroy(doca_dma* dma) {
    return api(NON_NULL(dma), [&] { return self(dma).destroy_unless_busy(DOCA_ERROR_IN_USE); });
}

doca_error_t doca_dma_set_ordered_completions(doca_dma* dma, uint8_t ordered) {
    return api(NON_NULL(dma), [&] { return self(dma).set_ordered(ordered != 0); });
}

doca_error_t doca_dma_get_ordered_completions(doca_dma* dma, uint8_t* ordered) {
    return api(NON_NULL(dma, ordered), [&] { *ordered = self(dma).ordered(); });
}

doca_error_t doca_dma_cap_task_memcpy_get_max_buf_size(const doca_devinfo* devinfo, uint64_t* size) {
    return api(NON_NULL(devinfo, size), [&] { *size = self(devinfo)[Cap::kDmaMaxBufSize]; });
}

doca_error_t doca_dma_cap_task_memcpy_get_max_buf_list_len(const doca_devinfo* devinfo, uint32_t* count) {
    return api(NON_NULL(devinfo, count), [&] { *count = static_cast<uint32_t>(self(devinfo)[Cap::kDmaMaxListLen]); });
}

doca_error_t doca_dma_task_memcpy_alloc_init(doca_dma* dma, const doca_buf* src, doca_buf* dst, doca_data user_data,
                                             doca_dma_task_memcpy** task) {
    return api(NON_NULL(dma, task),
               [&] { return self(dma).copies.allocate(src, dst, user_data, *task, [](Task&) {}); });
}

doca_error_t doca_dma_get_gpu_handle(doca_dma* dma, doca_gpu_dma** handle) {
    return api(NON_NULL(dma, handle), [] { return unsupported("the GPU data path"); });
}
