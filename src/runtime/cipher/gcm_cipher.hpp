// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/base/status.hpp"

namespace softdpu {

inline constexpr size_t kMaxTagSize = 16;

/// GCM's inputs other than the key and the text.
struct GcmParameters {
    std::span<const uint8_t> iv;  ///< Not empty.
    std::span<const uint8_t> aad;
};

/// AES-GCM under one key, on one library. Destroying it wipes the key and its schedules. Thread-safe.
class GcmCipher {
public:
    virtual ~GcmCipher() = default;

    // `to` has as much room as `from` has bytes, which must fit in an int, and is `from` or does not overlap it.
    virtual Status encrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                           std::span<uint8_t> tag) = 0;
    /// Writes to `to` even if the message is not authentic.
    virtual Status decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                           std::span<const uint8_t> tag, bool& authentic) = 0;
};

// A key has 16 or 32 bytes.
Status make_fastest_cipher(std::span<const uint8_t> key, std::unique_ptr<GcmCipher>& cipher);
Status make_openssl_cipher(std::span<const uint8_t> key, std::unique_ptr<GcmCipher>& cipher);
/// False if OpenSSL's configuration forbids the cipher, or assigns it to a provider such as the FIPS module.
bool may_bypass_openssl(size_t key_size);
/// Null if the build lacks intel-ipsec-mb, or the CPU lacks what that needs.
#ifdef SOFTDPU_HAS_IPSEC_MB
std::unique_ptr<GcmCipher> make_ipsec_mb_cipher(std::span<const uint8_t> key);
#else
inline std::unique_ptr<GcmCipher> make_ipsec_mb_cipher(std::span<const uint8_t> /*key*/) { return nullptr; }
#endif

}  // namespace softdpu
