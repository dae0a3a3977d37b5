// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <optional>

#include "libs/aes_gcm/key.hpp"
#include "runtime/core/memory/flat_operands.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::aes_gcm {
class EncryptTask;
class DecryptTask;
class AesGcm;
}  // namespace softdpu::aes_gcm

struct doca_aes_gcm_task_encrypt : softdpu::Handle<doca_aes_gcm_task_encrypt, softdpu::aes_gcm::EncryptTask> {};
struct doca_aes_gcm_task_decrypt : softdpu::Handle<doca_aes_gcm_task_decrypt, softdpu::aes_gcm::DecryptTask> {};
struct doca_aes_gcm : softdpu::Handle<doca_aes_gcm, softdpu::aes_gcm::AesGcm> {};

namespace softdpu::aes_gcm {

inline constexpr uint32_t kMaxIvLength = 12;

/// Turns AAD and plaintext into AAD, ciphertext and tag, or back.
class CipherTask : public Task {
public:
    /// Null once the key is destroyed.
    GcmKey* key() const { return key_ref_.expired() ? nullptr : key_; }
    void set_key(GcmKey* key);

    /// The task's copy of the IV. Null if the program set an invalid one.
    const uint8_t* iv() const { return has_iv_ ? iv_.data() : nullptr; }
    uint32_t iv_length() const { return iv_length_; }
    void set_iv(const uint8_t* iv, uint32_t length);

    uint32_t tag_size = 0;
    uint32_t aad_size = 0;

protected:
    static constexpr TaskKind kind_of(const char* name, Cap supported) {
        return {.name = name, .supported = supported, .max_list_length = Cap::kAesGcmMaxListLen, .takes_imports = true};
    }

private:
    bool encrypts() const { return kind().supported == Cap::kAesGcmEncrypt; }
    /// GCM has no empty IV, so twelve zeros stand for it.
    uint32_t used_iv_length() const { return iv_length_ == 0 ? kMaxIvLength : iv_length_; }
    Status check_parameters() const;
    void check_iv_is_new(GcmKey& used, uint16_t tag_start) const;

    Status validate() final;
    Status on_submit() final;
    void on_completion() final;
    Status execute(uint32_t part, uint32_t parts) final;

    GcmKey* key_ = nullptr;
    SupportsWeakRef::WeakRef key_ref_;
    std::array<uint8_t, kMaxIvLength> iv_{};
    uint32_t iv_length_ = 0;
    bool has_iv_ = false;
    std::optional<uint16_t> tag_start_;  ///< The tag's first bytes, from an encryption until its callback.
    size_t length_ = 0;
};

class EncryptTask final : public CipherTask, public doca_aes_gcm_task_encrypt {
public:
    static constexpr TaskKind kKind = kind_of("aes_gcm.encrypt", Cap::kAesGcmEncrypt);
};

class DecryptTask final : public CipherTask, public doca_aes_gcm_task_decrypt {
public:
    static constexpr TaskKind kKind = kind_of("aes_gcm.decrypt", Cap::kAesGcmDecrypt);
};

/// The AES-GCM context.
class AesGcm final : public Context, public doca_aes_gcm {
public:
    static Status create(Device& device, doca_aes_gcm*& aes_gcm);
    /// Fails with IN_USE while any of the context's keys exists.
    Status destroy_unless_keys_exist();

    Status make_key(const void* raw, uint32_t type, doca_aes_gcm_key*& key) {
        return GcmKey::create(raw, type, fast_, keys_, key);
    }

    TaskPool<EncryptTask, doca_aes_gcm_task_encrypt> encryptions{*this};
    TaskPool<DecryptTask, doca_aes_gcm_task_decrypt> decryptions{*this};
    FlatOperands::StagingPool stages;

private:
    AesGcm(Device& device, bool fast) : Context(device), fast_(fast) {}

    bool fast_;
    std::atomic<uint32_t> keys_{0};
};

}  // namespace softdpu::aes_gcm
