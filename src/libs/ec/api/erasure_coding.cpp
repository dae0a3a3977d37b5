// SPDX-License-Identifier: Apache-2.0
#include <softdpu/erasure_coding.h>

#include "libs/ec/ec.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::ec;

doca_error_t doca_ec_create(doca_dev* dev, doca_ec** ec) {
    return api(NON_NULL(dev, ec), [&] { return Ec::create(self(dev), *ec); });
}

doca_ctx* doca_ec_as_ctx(doca_ec* ec) {
    return api_value(NON_NULL(ec), [&] { return &self(ec); });
}

doca_error_t doca_ec_destroy(doca_ec* ec) {
    return api(NON_NULL(ec), [&] { return self(ec).destroy(); });
}

const char* softdpu_ec_get_kernel_name(const doca_ec* ec) {
    return api_value(NON_NULL(ec), [&] { return self(ec).kernel().name.data(); });
}

SOFTDPU_LIMIT_SHIM(doca_ec_cap_get_max_block_size, any_task(device), uint64_t, size, device[Cap::kEcMaxBlockSize])
SOFTDPU_LIMIT_SHIM(doca_ec_cap_get_max_buf_list_len, any_task(device), uint32_t, count, device[Cap::kEcMaxListLen])

doca_error_t doca_ec_matrix_create(doca_ec* ec, doca_ec_matrix_type type, size_t k, size_t m, doca_ec_matrix** matrix) {
    return api(NON_NULL(ec, matrix), [&] { return self(ec).make_matrix(number_of(type), k, m, *matrix); });
}

doca_error_t doca_ec_matrix_create_from_raw(doca_ec* ec, uint8_t* data, size_t k, size_t m, doca_ec_matrix** matrix) {
    return api(NON_NULL(ec, data, matrix), [&] { return self(ec).make_raw_matrix(data, k, m, *matrix); });
}

doca_error_t doca_ec_matrix_create_recover(doca_ec* ec, const doca_ec_matrix* coding_matrix, uint32_t missing[],
                                           size_t count, doca_ec_matrix** matrix) {
    return api(NON_NULL(ec, coding_matrix, missing, matrix),
               [&] { return self(ec).make_recover_matrix(self(coding_matrix), {missing, count}, *matrix); });
}

doca_error_t doca_ec_matrix_create_update(doca_ec* ec, const doca_ec_matrix* coding_matrix, uint32_t changed[],
                                          size_t count, doca_ec_matrix** matrix) {
    return api(NON_NULL(ec, coding_matrix, changed, matrix),
               [&] { return self(ec).make_update_matrix(self(coding_matrix), {changed, count}, *matrix); });
}

doca_error_t doca_ec_matrix_destroy(doca_ec_matrix* matrix) {
    return api(NON_NULL(matrix), [&] { return delete_if(self(matrix).check_unused(), self(matrix)); });
}

// The four task types have the same ten functions, under different names.
#define EC_TASK_SHIMS(type, CTask, pool, matrix_name, source_name, get_destination, set_destination)                  \
    SOFTDPU_FLAG_SHIM(doca_ec_cap_task_##type##_is_supported, CTask::Object::kKind.supported)                         \
    SOFTDPU_AS_TASK_SHIM(CTask)                                                                                       \
    SOFTDPU_FIELD_SHIMS(CTask, const doca_ec_matrix*, matrix_name, matrix, self_or_null(matrix_name))                 \
    SOFTDPU_FIELD_SHIMS(CTask, const doca_buf*, source_name, source, self_or_null(source_name))                       \
    SOFTDPU_GETTER_SHIM(CTask, doca_buf*, get_destination, destination)                                               \
    void CTask##_set_##set_destination(CTask* task, doca_buf* dst) {                                                  \
        change_task(NON_NULL(task), task, [&](EcTask& held) { held.destination = self_or_null(dst); });               \
    }                                                                                                                 \
    SOFTDPU_CONF_SHIM(ec, CTask, pool)                                                                                \
    doca_error_t CTask##_allocate_init(doca_ec* ec, const doca_ec_matrix* matrix, const doca_buf* src, doca_buf* dst, \
                                       doca_data user_data, CTask** task) {                                           \
        return api(NON_NULL(ec, task), [&] {                                                                          \
            return self(ec).pool.allocate(src, dst, user_data, *task,                                                 \
                                          [&](EcTask& made) { made.matrix = self_or_null(matrix); });                 \
        });                                                                                                           \
    }

EC_TASK_SHIMS(create, doca_ec_task_create, creates, coding_matrix, original_data_blocks, rdnc_blocks, rdnc_blocks)
EC_TASK_SHIMS(recover, doca_ec_task_recover, recovers, recover_matrix, available_blocks, recovered_data,
              recovered_data_blocks)
EC_TASK_SHIMS(update, doca_ec_task_update, updates, update_matrix, original_updated_and_rdnc_blocks,
              updated_rdnc_blocks, updated_rdnc_blocks)
EC_TASK_SHIMS(galois_mul, doca_ec_task_galois_mul, products, coding_matrix, src_buf, dst_buf, dst_buf)
