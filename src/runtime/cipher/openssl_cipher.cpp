// SPDX-License-Identifier: Apache-2.0
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "runtime/base/log.hpp"
#include "runtime/base/object_pool.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/cipher/gcm_cipher.hpp"

namespace softdpu {
namespace {

Status fail_openssl() { return fail(DOCA_ERROR_DRIVER, "OpenSSL could not run AES-GCM"); }

const char* cipher_name(size_t key_size) { return key_size == 16 ? "AES-128-GCM" : "AES-256-GCM"; }

int int_size(auto bytes) { return static_cast<int>(bytes.size()); }

/// GCM holds no bytes back, so there is never output here.
bool finish(EVP_CIPHER_CTX* state) {
    uint8_t none[EVP_MAX_BLOCK_LENGTH];
    int length = 0;
    return EVP_CipherFinal_ex(state, none, &length) == 1;
}

class OpensslCipher final : public GcmCipher {
public:
    OpensslCipher(Owned<EVP_CIPHER, EVP_CIPHER_free> method, std::span<const uint8_t> key)
        : method_(std::move(method)) {
        std::ranges::copy(key, raw_.begin());
    }
    /// OpenSSL wipes the schedules as it frees them.
    ~OpensslCipher() override { OPENSSL_cleanse(raw_.data(), raw_.size()); }

    Status encrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                   std::span<uint8_t> tag) override;
    Status decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                   std::span<const uint8_t> tag, bool& authentic) override;

private:
    struct KeySchedule {
        Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> state;
        size_t iv_length = 0;
    };
    enum class Direction : uint8_t { kDecrypt, kEncrypt };

    /// Processes the IV, the AAD and the text. The caller finishes with the tag.
    bool run(KeySchedule& schedule, Direction direction, const GcmParameters& parameters, std::span<const uint8_t> from,
             uint8_t* to) const;

    Owned<EVP_CIPHER, EVP_CIPHER_free> method_;
    std::array<uint8_t, 32> raw_{};
    ObjectPool<KeySchedule> schedules_;
};

bool OpensslCipher::run(KeySchedule& schedule, Direction direction, const GcmParameters& parameters,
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

Status OpensslCipher::encrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                              std::span<uint8_t> tag) {
    const auto schedule = schedules_.acquire();
    const bool done = schedule && run(*schedule, Direction::kEncrypt, parameters, from, to) &&
                      finish(schedule->state.get()) &&
                      EVP_CIPHER_CTX_ctrl(schedule->state.get(), EVP_CTRL_AEAD_GET_TAG, int_size(tag), tag.data()) == 1;
    return done ? DOCA_SUCCESS : fail_openssl();
}

Status OpensslCipher::decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                              std::span<const uint8_t> tag, bool& authentic) {
    const auto schedule = schedules_.acquire();
    const bool ran = schedule && run(*schedule, Direction::kDecrypt, parameters, from, to) &&
                     EVP_CIPHER_CTX_ctrl(schedule->state.get(), EVP_CTRL_AEAD_SET_TAG, int_size(tag),
                                         const_cast<uint8_t*>(tag.data())) == 1;
    authentic = ran && finish(schedule->state.get());
    return ran ? DOCA_SUCCESS : fail_openssl();
}

}  // namespace

Status make_openssl_cipher(std::span<const uint8_t> key, std::unique_ptr<GcmCipher>& cipher) {
    const char* name = cipher_name(key.size());
    Owned<EVP_CIPHER, EVP_CIPHER_free> method(EVP_CIPHER_fetch(nullptr, name, nullptr));
    if (method == nullptr) return fail(DOCA_ERROR_NOT_SUPPORTED, "OpenSSL, as it is configured, has no {}", name);
    cipher = std::make_unique<OpensslCipher>(std::move(method), key);
    return DOCA_SUCCESS;
}

bool may_bypass_openssl(size_t key_size) {
    const Owned<EVP_CIPHER, EVP_CIPHER_free> method(EVP_CIPHER_fetch(nullptr, cipher_name(key_size), nullptr));
    return method != nullptr &&
           OSSL_PROVIDER_get0_name(EVP_CIPHER_get0_provider(method.get())) == std::string_view("default");
}

}  // namespace softdpu
