// SPDX-License-Identifier: Apache-2.0
// The entry point of libsoftdpu_cipher.so.
#include "runtime/base/settings.hpp"
#include "runtime/cipher/gcm_cipher.hpp"

extern "C" [[gnu::visibility("default")]] softdpu::Status softdpu_make_cipher(
    std::span<const uint8_t> key, std::unique_ptr<softdpu::GcmCipher>& cipher) {
    bool is_fast = false;
    SOFTDPU_TRY(softdpu::settings::allows_fast_codecs(is_fast));
    return is_fast ? softdpu::make_fastest_cipher(key, cipher) : softdpu::make_openssl_cipher(key, cipher);
}
