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

Status draw_random(void* bytes, size_t size);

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

/// The same for encryption. Behind a UDP port that the parser does not know, it finds the header that `wrap` has added.
inline bool has_whole_to_seal(Packet& packet, HeaderId header) {
    if (!packet.has(header) && packet.bytes(kParsed)[kIcvSize] != 0 && packet.has(kUdp)) {
        const uint32_t at = packet.at[kUdp] + size_of(kUdp);
        if (at + size_of(header) > packet.layers[0].end) return false;
        packet.at[header] = static_cast<uint16_t>(at);
        packet.present |= bit_of(header);
    }
    return has_whole(packet, header);
}

/// Whether an earlier action on the packet has counted on an ICV of another size.
inline bool has_other_icv(const Packet& packet, uint8_t size) {
    const uint8_t known = packet.bytes(kParsed)[kIcvSize];
    return known != 0 && known != size;
}

inline EditResult raise_syndrome(Packet& packet, ParsedByte which, uint8_t syndrome) {
    packet.metadata_bytes(kParsed)[which] = syndrome;
    return EditResult::kSyndrome;
}

/// Follows a change behind the UDP header: renews its checksum, unless that is 0.
void renew_udp_checksum(Packet& packet);

}  // namespace softdpu::flow
