// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_aes_gcm.h>

#include <atomic>
#include <span>

#include "runtime/base/api.hpp"
#include "runtime/base/weak_ref.hpp"
#include "runtime/cipher/gcm_cipher.hpp"

namespace softdpu::aes_gcm {
class GcmKey;
}
struct doca_aes_gcm_key : softdpu::Handle<doca_aes_gcm_key, softdpu::aes_gcm::GcmKey> {};

namespace softdpu::aes_gcm {

Status check_key_type(uint32_t type);

/// A key, which owns every key schedule made from it, so that destroying it wipes them all. Thread-safe.
class GcmKey final : public doca_aes_gcm_key, public SupportsWeakRef, public Quarantined {
public:
    /// The key adds one to `key_count` for as long as it lives. With `fast`, it may run on intel-ipsec-mb.
    static Status create(const void* raw, uint32_t type, bool fast, std::atomic<uint32_t>& key_count,
                         doca_aes_gcm_key*& key);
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

    // GcmCipher has the rules for the arguments.
    Status encrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                   std::span<uint8_t> tag) {
        return cipher_->encrypt(parameters, from, to, tag);
    }
    /// A failure leaves zeros at `to`.
    Status decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                   std::span<const uint8_t> tag);

private:
    GcmKey(std::unique_ptr<GcmCipher> cipher, uint64_t digest, std::atomic<uint32_t>& key_count);

    std::unique_ptr<GcmCipher> cipher_;
    uint64_t digest_;
    std::atomic<bool> iv_reported_{false};
    std::atomic<uint32_t> pins_{0};
    std::atomic<uint32_t>& key_count_;
};

}  // namespace softdpu::aes_gcm
