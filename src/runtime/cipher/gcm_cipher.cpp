// SPDX-License-Identifier: Apache-2.0
#include "runtime/cipher/gcm_cipher.hpp"

namespace softdpu {

Status make_fastest_cipher(std::span<const uint8_t> key, std::unique_ptr<GcmCipher>& cipher) {
    cipher = may_bypass_openssl(key.size()) ? make_ipsec_mb_cipher(key) : nullptr;
    return cipher != nullptr ? DOCA_SUCCESS : make_openssl_cipher(key, cipher);
}

}  // namespace softdpu
