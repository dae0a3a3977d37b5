// SPDX-License-Identifier: Apache-2.0
#include "libs/sha/sha.hpp"

#include <bit>

#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::sha;

namespace {

Status supports(const Device& device, Cap task, uint32_t algorithm) {
    SOFTDPU_TRY(check_algorithm(algorithm));
    return device.supports(task);
}

Status size_of(const Device& device, Cap task, uint32_t algorithm, uint32_t ShaAlgorithm::* which, uint32_t& size) {
    SOFTDPU_TRY(supports(device, task, algorithm));
    size = kAlgorithms[algorithm].*which;
    return DOCA_SUCCESS;
}

Status configure(auto& pool, auto on_success, auto on_error, uint8_t log_num_tasks) {
    constexpr int kMaxLog = std::countr_zero(TaskPoolBase::kMaxTasks);
    if (log_num_tasks > kMaxLog) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "log_num_tasks is {}; it is the base 2 logarithm of the number of tasks, and at most {}",
                    log_num_tasks, kMaxLog);
    }
    return pool.configure(on_success, on_error, uint32_t{1} << log_num_tasks);
}

}  // namespace

SOFTDPU_CONTEXT_SHIMS(sha)

doca_error_t doca_sha_destroy(doca_sha* sha) {
    return api(NON_NULL(sha), [&] { return self(sha).destroy_unless_busy(DOCA_ERROR_IN_USE); });
}

SOFTDPU_LIMIT_SHIM(doca_sha_cap_get_max_src_buf_size, either_task(device), uint64_t, size, device[Cap::kShaMaxBufSize])
SOFTDPU_LIMIT_SHIM(doca_sha_cap_get_max_list_buf_num_elem, either_task(device), uint32_t, count,
                   device[Cap::kShaMaxListLen])

doca_error_t doca_sha_cap_get_min_dst_buf_size(const doca_devinfo* devinfo, doca_sha_algorithm algorithm,
                                               uint32_t* size) {
    return api(NON_NULL(devinfo, size), [&] {
        return size_of(self(devinfo), either_task(self(devinfo)), number_of(algorithm), &ShaAlgorithm::digest_size,
                       *size);
    });
}

doca_error_t doca_sha_cap_get_partial_hash_block_size(const doca_devinfo* devinfo, doca_sha_algorithm algorithm,
                                                      uint32_t* size) {
    return api(NON_NULL(devinfo, size), [&] {
        return size_of(self(devinfo), Cap::kShaPartialHash, number_of(algorithm), &ShaAlgorithm::block_size, *size);
    });
}

// Unlike those of other libraries, these setters give a status.
#define SHA_TASK_SHIMS(name, CTask, pool)                                                                              \
    doca_error_t doca_sha_cap_task_##name##_get_supported(const doca_devinfo* devinfo, doca_sha_algorithm algorithm) { \
        return api(NON_NULL(devinfo),                                                                                  \
                   [&] { return supports(self(devinfo), CTask::Object::kKind.supported, number_of(algorithm)); });     \
    }                                                                                                                  \
    doca_error_t CTask##_set_conf(doca_sha* sha, CTask##_completion_cb_t on_success, CTask##_completion_cb_t on_error, \
                                  uint8_t log_num_tasks) {                                                             \
        return api(NON_NULL(sha, on_success, on_error),                                                                \
                   [&] { return configure(self(sha).pool, on_success, on_error, log_num_tasks); });                    \
    }                                                                                                                  \
    doca_error_t CTask##_alloc_init(doca_sha* sha, doca_sha_algorithm algorithm, const doca_buf* src, doca_buf* dst,   \
                                    doca_data user_data, CTask** task) {                                               \
        return api(NON_NULL(sha, task), [&] {                                                                          \
            SOFTDPU_TRY(check_algorithm(number_of(algorithm)));                                                        \
            return self(sha).pool.allocate(src, dst, user_data, *task, [&](auto& made) {                               \
                made.algorithm = algorithm;                                                                            \
                made.reset();                                                                                          \
            });                                                                                                        \
        });                                                                                                            \
    }                                                                                                                  \
    doca_error_t CTask##_set_src(CTask* task, const doca_buf* src) {                                                   \
        return api(NON_NULL(task), [&] {                                                                               \
            SOFTDPU_TRY(self(task).check_held());                                                                      \
            self(task).source = self_or_null(src);                                                                     \
            return DOCA_SUCCESS;                                                                                       \
        });                                                                                                            \
    }                                                                                                                  \
    doca_error_t CTask##_set_dst(CTask* task, doca_buf* dst) {                                                         \
        return api(NON_NULL(task), [&] {                                                                               \
            SOFTDPU_TRY(self(task).check_between_messages());                                                          \
            self(task).destination = self_or_null(dst);                                                                \
            return DOCA_SUCCESS;                                                                                       \
        });                                                                                                            \
    }                                                                                                                  \
    doca_error_t CTask##_set_algorithm(CTask* task, doca_sha_algorithm algorithm) {                                    \
        return api(NON_NULL(task), [&] {                                                                               \
            SOFTDPU_TRY(self(task).check_between_messages());                                                          \
            SOFTDPU_TRY(check_algorithm(number_of(algorithm)));                                                        \
            self(task).algorithm = algorithm;                                                                          \
            return DOCA_SUCCESS;                                                                                       \
        });                                                                                                            \
    }                                                                                                                  \
    SOFTDPU_AS_TASK_SHIM(CTask)                                                                                        \
    SOFTDPU_GETTER_SHIM(CTask, const doca_buf*, src, source)                                                           \
    SOFTDPU_GETTER_SHIM(CTask, const doca_buf*, dst, destination)                                                      \
    SOFTDPU_GETTER_SHIM(CTask, doca_sha_algorithm, algorithm, algorithm)

SHA_TASK_SHIMS(hash, doca_sha_task_hash, hashes)
SHA_TASK_SHIMS(partial_hash, doca_sha_task_partial_hash, partial_hashes)
SOFTDPU_GETTER_SHIM(doca_sha_task_partial_hash, uint8_t, is_final, is_final())
SOFTDPU_GETTER_SHIM(doca_sha_task_partial_hash, uint8_t, has_result, has_result())

doca_error_t doca_sha_task_partial_hash_set_is_final_buf(doca_sha_task_partial_hash* task) {
    return api(NON_NULL(task), [&] { return self(task).set_final(); });
}

doca_error_t doca_sha_task_partial_hash_reset(doca_sha_task_partial_hash* task) {
    return api(NON_NULL(task), [&] {
        SOFTDPU_TRY(self(task).check_held());
        self(task).reset();
        return DOCA_SUCCESS;
    });
}
