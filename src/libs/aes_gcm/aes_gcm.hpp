// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/aes_gcm/task.hpp"
#include "runtime/core/memory/flat_operands.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::aes_gcm {
class AesGcm;
}
struct doca_aes_gcm : softdpu::Handle<doca_aes_gcm, softdpu::aes_gcm::AesGcm> {};

namespace softdpu::aes_gcm {

/// The AES-GCM context.
class AesGcm final : public Context, public doca_aes_gcm {
public:
    static Status create(Device& device, doca_aes_gcm*& aes_gcm);
    /// Fails with IN_USE while any of the context's keys exists.
    Status destroy_unless_keys_exist();

    Status make_key(const void* raw, uint32_t type, doca_aes_gcm_key*& key) {
        return GcmKey::create(raw, type, keys_, key);
    }

    TaskPool<EncryptTask, doca_aes_gcm_task_encrypt> encryptions{*this};
    TaskPool<DecryptTask, doca_aes_gcm_task_decrypt> decryptions{*this};
    FlatOperands::StagingPool stages;

private:
    explicit AesGcm(Device& device) : Context(device) {}

    std::atomic<uint32_t> keys_{0};
};

}  // namespace softdpu::aes_gcm
