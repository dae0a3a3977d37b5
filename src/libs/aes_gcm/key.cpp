// SPDX-License-Identifier: Apache-2.0
#include "libs/aes_gcm/key.hpp"

#include <cstring>

#include "runtime/diag/finding.hpp"

namespace softdpu::aes_gcm {
namespace {

/// The tag of an empty message, under an IV that is longer than any task's.
Status make_digest(GcmCipher& cipher, uint64_t& digest) {
    constexpr uint8_t kIv[16] = {};
    uint8_t tag[kMaxTagSize];
    SOFTDPU_TRY(cipher.encrypt({.iv = kIv, .aad = {}}, {}, nullptr, tag));
    std::memcpy(&digest, tag, sizeof(digest));
    ::explicit_bzero(tag, sizeof(tag));
    return DOCA_SUCCESS;
}

}  // namespace

Status check_key_type(uint32_t type) {
    if (type == DOCA_AES_GCM_KEY_128 || type == DOCA_AES_GCM_KEY_256) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the key type is {}; use 1 (128 bits) or 2 (256 bits)", type);
}

Status GcmKey::create(const void* raw, uint32_t type, bool fast, std::atomic<uint32_t>& key_count,
                      doca_aes_gcm_key*& key) {
    SOFTDPU_TRY(check_key_type(type));
    const std::span bytes(static_cast<const uint8_t*>(raw), type == DOCA_AES_GCM_KEY_128 ? 16 : 32);
    std::unique_ptr<GcmCipher> cipher;
    SOFTDPU_TRY(fast ? make_fastest_cipher(bytes, cipher) : make_openssl_cipher(bytes, cipher));
    uint64_t digest = 0;
    SOFTDPU_TRY(make_digest(*cipher, digest));
    key = new GcmKey(std::move(cipher), digest, key_count);
    return DOCA_SUCCESS;
}

GcmKey::GcmKey(std::unique_ptr<GcmCipher> cipher, uint64_t digest, std::atomic<uint32_t>& key_count)
    : cipher_(std::move(cipher)), digest_(digest), key_count_(key_count) {
    ++key_count_;
}

GcmKey::~GcmKey() { --key_count_; }

Status GcmKey::destroy() {
    if (const uint32_t pins = pins_; pins > 0) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_aes_gcm_key>(this)},
                     "a key was destroyed while tasks in flight use it");
        return fail(DOCA_ERROR_IN_USE, "{} tasks in flight use the key; wait for their callbacks", pins);
    }
    delete this;
    return DOCA_SUCCESS;
}

Status GcmKey::decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                       std::span<const uint8_t> tag) {
    bool authentic = false;
    const Status status = cipher_->decrypt(parameters, from, to, tag, authentic);
    if (authentic) return status;
    ::explicit_bzero(to, from.size());
    SOFTDPU_TRY(status);
    return fail(DOCA_ERROR_IO_FAILED,
                "the authentication tag does not match: the message was changed, or the key, IV, tag size or AAD size "
                "is not the sender's");
}

}  // namespace softdpu::aes_gcm
