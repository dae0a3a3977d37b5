// SPDX-License-Identifier: Apache-2.0
#include "libs/aes_gcm/key.hpp"

#include "runtime/diag/finding.hpp"

namespace softdpu::aes_gcm {
namespace {

Status fail_openssl() { return fail(DOCA_ERROR_DRIVER, "OpenSSL could not run AES-GCM"); }

int int_size(auto bytes) { return static_cast<int>(bytes.size()); }

/// GCM holds no bytes back, so there is never output here.
bool finish(EVP_CIPHER_CTX* state) {
    uint8_t none[EVP_MAX_BLOCK_LENGTH];
    int length = 0;
    return EVP_CipherFinal_ex(state, none, &length) == 1;
}

}  // namespace

Status check_key_type(uint32_t type) {
    if (type == DOCA_AES_GCM_KEY_128 || type == DOCA_AES_GCM_KEY_256) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the key type is {}; use 1 (128 bits) or 2 (256 bits)", type);
}

Status GcmKey::create(const void* raw, uint32_t type, std::atomic<uint32_t>& key_count, doca_aes_gcm_key*& key) {
    SOFTDPU_TRY(check_key_type(type));
    const char* name = type == DOCA_AES_GCM_KEY_128 ? "AES-128-GCM" : "AES-256-GCM";
    Owned<EVP_CIPHER, EVP_CIPHER_free> method(EVP_CIPHER_fetch(nullptr, name, nullptr));
    if (method == nullptr) return fail(DOCA_ERROR_NOT_SUPPORTED, "OpenSSL, as it is configured, has no {}", name);
    key = new GcmKey(std::move(method), raw, key_count);
    return DOCA_SUCCESS;
}

GcmKey::GcmKey(Owned<EVP_CIPHER, EVP_CIPHER_free> method, const void* raw, std::atomic<uint32_t>& key_count)
    : method_(std::move(method)), key_count_(key_count) {
    const auto length = static_cast<size_t>(EVP_CIPHER_get_key_length(method_.get()));
    std::memcpy(raw_.data(), raw, length);
    std::array<uint8_t, EVP_MAX_MD_SIZE> hash{};
    const bool hashed = EVP_Digest(raw_.data(), length, hash.data(), nullptr, EVP_sha256(), nullptr) == 1;
    std::memcpy(&digest_, hash.data(), sizeof(digest_));
    iv_reported_ = !hashed;  // Without a digest, keys cannot be told apart.
    ++key_count_;
}

/// OpenSSL wipes the schedules as it frees them.
GcmKey::~GcmKey() {
    OPENSSL_cleanse(raw_.data(), raw_.size());
    --key_count_;
}

Status GcmKey::destroy() {
    if (const uint32_t pins = pins_; pins > 0) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_aes_gcm_key>(this)},
                     "a key was destroyed while tasks in flight use it");
        return fail(DOCA_ERROR_IN_USE, "{} tasks in flight use the key; wait for their callbacks", pins);
    }
    delete this;
    return DOCA_SUCCESS;
}

bool GcmKey::run(KeySchedule& schedule, Direction direction, const GcmParameters& parameters,
                 std::span<const uint8_t> from, uint8_t* to) const {
    const int encrypts = direction == Direction::kEncrypt ? 1 : 0;
    if (schedule.state == nullptr) {
        Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> made(EVP_CIPHER_CTX_new());
        if (!made || EVP_CipherInit_ex2(made.get(), method_.get(), raw_.data(), nullptr, encrypts, nullptr) != 1)
            return false;
        schedule.state = std::move(made);
    }
    EVP_CIPHER_CTX* state = schedule.state.get();
    if (schedule.iv_length != parameters.iv.size()) {
        if (EVP_CIPHER_CTX_ctrl(state, EVP_CTRL_AEAD_SET_IVLEN, int_size(parameters.iv), nullptr) != 1) return false;
        schedule.iv_length = parameters.iv.size();
    }
    const auto update = [state](std::span<const uint8_t> bytes, uint8_t* output) {
        int length = 0;
        return bytes.empty() || EVP_CipherUpdate(state, output, &length, bytes.data(), int_size(bytes)) == 1;
    };
    return EVP_CipherInit_ex2(state, nullptr, nullptr, parameters.iv.data(), encrypts, nullptr) == 1 &&
           update(parameters.aad, nullptr) && update(from, to);
}

Status GcmKey::encrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                       std::span<uint8_t> tag) {
    const auto schedule = schedules_.acquire();
    const bool done = schedule && run(*schedule, Direction::kEncrypt, parameters, from, to) &&
                      finish(schedule->state.get()) &&
                      EVP_CIPHER_CTX_ctrl(schedule->state.get(), EVP_CTRL_AEAD_GET_TAG, int_size(tag), tag.data()) == 1;
    return done ? DOCA_SUCCESS : fail_openssl();
}

Status GcmKey::decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                       std::span<const uint8_t> tag) {
    const auto schedule = schedules_.acquire();
    const bool ran = schedule && run(*schedule, Direction::kDecrypt, parameters, from, to) &&
                     EVP_CIPHER_CTX_ctrl(schedule->state.get(), EVP_CTRL_AEAD_SET_TAG, int_size(tag),
                                         const_cast<uint8_t*>(tag.data())) == 1;
    if (ran && finish(schedule->state.get())) return DOCA_SUCCESS;
    OPENSSL_cleanse(to, from.size());
    if (!ran) return fail_openssl();
    return fail(DOCA_ERROR_IO_FAILED,
                "the authentication tag does not match: the message was changed, or the key, IV, tag size or AAD size "
                "is not the sender's");
}

}  // namespace softdpu::aes_gcm
