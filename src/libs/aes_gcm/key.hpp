// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_aes_gcm.h>
#include <openssl/evp.h>

#include <array>
#include <atomic>
#include <span>

#include "runtime/base/api.hpp"
#include "runtime/base/object_pool.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/weak_ref.hpp"

namespace softdpu::aes_gcm {
class GcmKey;
}
struct doca_aes_gcm_key : softdpu::Handle<doca_aes_gcm_key, softdpu::aes_gcm::GcmKey> {};

namespace softdpu::aes_gcm {

Status check_key_type(uint32_t type);

/// GCM's inputs other than the key and the text.
struct GcmParameters {
    std::span<const uint8_t> iv;  ///< Not empty.
    std::span<const uint8_t> aad;
};

/// A key, which owns every key schedule made from it, so that destroying it wipes them all. Thread-safe.
class GcmKey final : public doca_aes_gcm_key, public SupportsWeakRef, public Quarantined {
public:
    /// The key adds one to `key_count` for as long as it lives.
    static Status create(const void* raw, uint32_t type, std::atomic<uint32_t>& key_count, doca_aes_gcm_key*& key);
    GcmKey(const GcmKey&) = delete;
    GcmKey& operator=(const GcmKey&) = delete;
    ~GcmKey();
    /// Fails with IN_USE while a task in flight has pinned the key.
    Status destroy();

    /// A hash that is equal for equal keys, and does not reveal them.
    uint64_t digest() const { return digest_; }
    /// Returns true only on its first call, so that a key has one report of a reused IV.
    bool claim_iv_report() { return !iv_reported_.exchange(true, std::memory_order_relaxed); }

    void pin() { ++pins_; }
    void unpin() { --pins_; }

    // `to` has as much room as `from` has bytes, which must fit in an int, and does not overlap it.
    Status encrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to, std::span<uint8_t> tag);
    /// A failure leaves zeros at `to`.
    Status decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                   std::span<const uint8_t> tag);

private:
    struct KeySchedule {
        Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> state;
        size_t iv_length = 0;
    };
    enum class Direction : uint8_t { kDecrypt, kEncrypt };

    GcmKey(Owned<EVP_CIPHER, EVP_CIPHER_free> method, const void* raw, std::atomic<uint32_t>& key_count);
    /// Processes the IV, the AAD and the text. The caller finishes with the tag.
    bool run(KeySchedule& schedule, Direction direction, const GcmParameters& parameters, std::span<const uint8_t> from,
             uint8_t* to) const;

    Owned<EVP_CIPHER, EVP_CIPHER_free> method_;
    std::array<uint8_t, 32> raw_{};
    uint64_t digest_ = 0;
    std::atomic<bool> iv_reported_{false};
    ObjectPool<KeySchedule> schedules_;
    std::atomic<uint32_t> pins_{0};
    std::atomic<uint32_t>& key_count_;
};

}  // namespace softdpu::aes_gcm
