// SPDX-License-Identifier: Apache-2.0
// AES-GCM on a packet in place, which ESP and PSP share.
#pragma once

#include "libs/flow/packet/edit.hpp"
#include "runtime/cipher/gcm_cipher.hpp"

namespace softdpu::flow {

/// The values of kIpsecSyndrome and kPspSyndrome, and those of kReplaySyndrome. 0 is none.
enum CipherSyndrome : uint8_t { kWrongIcv = 1, kBadTrailer };
enum ReplaySyndrome : uint8_t { kReplayed = 1, kPastLifetime };

using Nonce = std::array<uint8_t, 12>;

/// An AES key of 16 or 32 bytes, which is wiped in the end.
struct CipherKey {
    CipherKey() = default;
    CipherKey(const CipherKey&) = default;
    CipherKey& operator=(const CipherKey&) = default;
    ~CipherKey() { ::explicit_bzero(bytes, sizeof(bytes)); }

    uint8_t bytes[32]{};
    uint8_t size = 0;
};

/// NOT_SUPPORTED if softdpu was built without OpenSSL.
Status make_cipher(const CipherKey& key, std::unique_ptr<GcmCipher>& cipher);

/// The bytes to encrypt, and the ICV that follows them.
struct Sealed {
    std::span<uint8_t> text;
    size_t icv_size;
};

bool seal(GcmCipher& cipher, const Nonce& nonce, std::span<const uint8_t> aad, Sealed sealed);
/// Returns whether the text is authentic. If not, it stays encrypted.
bool unseal(GcmCipher& cipher, const Nonce& nonce, std::span<const uint8_t> aad, Sealed sealed);

/// Whether the packet has that header, in an IP packet that is no fragment.
inline bool has_whole(const Packet& packet, HeaderId header) {
    return packet.has(header) && packet.layers[0].end != 0 && packet.bytes(kParsed)[kFragmented] == 0;
}

inline EditResult raise_syndrome(Packet& packet, ParsedByte which, uint8_t syndrome) {
    packet.metadata_bytes(kParsed)[which] = syndrome;
    return EditResult::kSyndrome;
}

/// Follows `seal` or `unseal`: renews a UDP checksum that is not 0.
void finish_cipher(Packet& packet);

}  // namespace softdpu::flow
