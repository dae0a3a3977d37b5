// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_aes_gcm.h>
#include <openssl/evp.h>

#include <array>
#include <atomic>
#include <span>

#include "runtime/base/api.hpp"
#include "runtime/base/mortal.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/shelf.hpp"

namespace softdpu::aes_gcm {
class Key;
}
struct doca_aes_gcm_key : softdpu::Handle<doca_aes_gcm_key, softdpu::aes_gcm::Key> {};

namespace softdpu::aes_gcm {

Status check_key_type(uint32_t type);

/// The parts of a message that GCM takes besides its text.
struct Envelope {
    std::span<const uint8_t> iv;  ///< Not empty.
    std::span<const uint8_t> aad;
};

/// A key and every schedule made from it, so that destroying it wipes them all. Threads may use it at the same time.
class Key final : public doca_aes_gcm_key, public Mortal, public Quarantined {
public:
    /// `census` counts the key for as long as it lives.
    static Status create(const void* raw, uint32_t type, std::atomic<uint32_t>& census, doca_aes_gcm_key*& key);
    Key(const Key&) = delete;
    Key& operator=(const Key&) = delete;
    ~Key();
    /// IN_USE while it is pinned.
    Status destroy();

    /// The same for every key with these bytes, and tells nothing of them.
    uint64_t digest() const { return digest_; }
    /// True only the first time.
    bool take_iv_finding() { return !iv_reported_.exchange(true, std::memory_order_relaxed); }

    void pin() { ++pins_; }
    void unpin() { --pins_; }

    // `to` has as much room as `from` has bytes, which must fit in an int, and does not overlap it.
    Status encrypt(const Envelope& envelope, std::span<const uint8_t> from, uint8_t* to, std::span<uint8_t> tag);
    /// A failure leaves zeros at `to`.
    Status decrypt(const Envelope& envelope, std::span<const uint8_t> from, uint8_t* to, std::span<const uint8_t> tag);

private:
    struct Schedule {
        Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> state;
        size_t iv_length = 0;
    };
    enum class Direction : uint8_t { kDecrypt, kEncrypt };

    Key(Owned<EVP_CIPHER, EVP_CIPHER_free> method, const void* raw, std::atomic<uint32_t>& census);
    /// Everything up to the tag.
    bool run(Schedule& schedule, Direction direction, const Envelope& envelope, std::span<const uint8_t> from,
             uint8_t* to) const;

    Owned<EVP_CIPHER, EVP_CIPHER_free> method_;
    std::array<uint8_t, 32> raw_{};
    uint64_t digest_ = 0;
    std::atomic<bool> iv_reported_{false};
    Shelf<Schedule> schedules_;
    std::atomic<uint32_t> pins_{0};
    std::atomic<uint32_t>& census_;
};

}  // namespace softdpu::aes_gcm
