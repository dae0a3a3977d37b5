// SPDX-License-Identifier: Apache-2.0
#include "libs/aes_gcm/aes_gcm.hpp"

#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::aes_gcm;

SOFTDPU_CONTEXT_SHIMS(aes_gcm)

doca_error_t doca_aes_gcm_destroy(doca_aes_gcm* aes_gcm) {
    return api(NON_NULL(aes_gcm), [&] { return self(aes_gcm).destroy_unless_keys_exist(); });
}

doca_error_t doca_aes_gcm_key_create(doca_aes_gcm* aes_gcm, const void* raw_key, doca_aes_gcm_key_type type,
                                     doca_aes_gcm_key** key) {
    return api(NON_NULL(aes_gcm, raw_key, key), [&] { return self(aes_gcm).make_key(raw_key, number_of(type), *key); });
}

doca_error_t doca_aes_gcm_key_destroy(doca_aes_gcm_key* key) {
    return api(NON_NULL(key), [&] { return self(key).destroy(); });
}

#define AES_GCM_CAP_SHIMS(prefix, cap)                                                                           \
    SOFTDPU_FLAG_SHIM(prefix##_is_supported, cap)                                                                \
    SOFTDPU_FLAG_SHIM(prefix##_is_tag_96_supported, cap)                                                         \
    SOFTDPU_FLAG_SHIM(prefix##_is_tag_128_supported, cap)                                                        \
    SOFTDPU_LIMIT_SHIM(prefix##_get_max_iv_len, cap, uint32_t, length, kMaxIvLength)                             \
    SOFTDPU_LIMIT_SHIM(prefix##_get_max_buf_size, cap, uint64_t, size, device[Cap::kAesGcmMaxBufSize])           \
    SOFTDPU_LIMIT_SHIM(prefix##_get_max_list_buf_num_elem, cap, uint32_t, count, device[Cap::kAesGcmMaxListLen]) \
    doca_error_t prefix##_is_key_type_supported(const doca_devinfo* devinfo, doca_aes_gcm_key_type type) {       \
        return api(NON_NULL(devinfo), [&] {                                                                      \
            SOFTDPU_TRY(check_key_type(number_of(type)));                                                        \
            return self(devinfo).supports(cap);                                                                  \
        });                                                                                                      \
    }

#define AES_GCM_TASK_SHIMS(CTask, pool)                                                                               \
    doca_error_t CTask##_alloc_init(doca_aes_gcm* aes_gcm, const doca_buf* src, doca_buf* dst, doca_aes_gcm_key* key, \
                                    const uint8_t* iv, uint32_t iv_length, uint32_t tag_size, uint32_t aad_size,      \
                                    doca_data user_data, CTask** task) {                                              \
        return api(NON_NULL(aes_gcm, task), [&] {                                                                     \
            return self(aes_gcm).pool.allocate(src, dst, user_data, *task, [&](CipherTask& made) {                    \
                made.set_key(self_or_null(key));                                                                      \
                made.set_iv(iv, iv_length);                                                                           \
                made.tag_size = tag_size;                                                                             \
                made.aad_size = aad_size;                                                                             \
            });                                                                                                       \
        });                                                                                                           \
    }                                                                                                                 \
    void CTask##_set_key(CTask* task, doca_aes_gcm_key* key) {                                                        \
        change_task(NON_NULL(task), task, [&](CipherTask& held) { held.set_key(self_or_null(key)); });                \
    }                                                                                                                 \
    void CTask##_set_iv(CTask* task, const uint8_t* iv, uint32_t iv_length) {                                         \
        change_task(NON_NULL(task), task, [&](CipherTask& held) { held.set_iv(iv, iv_length); });                     \
    }                                                                                                                 \
    const uint8_t* CTask##_get_iv(const CTask* task, uint32_t* iv_length) {                                           \
        return api_value(NON_NULL(task, iv_length), [&] {                                                             \
            *iv_length = self(task).iv_length();                                                                      \
            return self(task).iv();                                                                                   \
        });                                                                                                           \
    }                                                                                                                 \
    SOFTDPU_TASK_SHIMS(aes_gcm, CTask, pool)                                                                          \
    SOFTDPU_GETTER_SHIM(CTask, doca_aes_gcm_key*, key, key())                                                         \
    SOFTDPU_FIELD_SHIMS(CTask, uint32_t, tag_size, tag_size, tag_size)                                                \
    SOFTDPU_FIELD_SHIMS(CTask, uint32_t, aad_size, aad_size, aad_size)

AES_GCM_CAP_SHIMS(doca_aes_gcm_cap_task_encrypt, Cap::kAesGcmEncrypt)
AES_GCM_CAP_SHIMS(doca_aes_gcm_cap_task_decrypt, Cap::kAesGcmDecrypt)
AES_GCM_TASK_SHIMS(doca_aes_gcm_task_encrypt, encryptions)
AES_GCM_TASK_SHIMS(doca_aes_gcm_task_decrypt, decryptions)
