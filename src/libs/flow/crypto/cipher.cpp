// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/crypto/cipher.hpp"

#include <dlfcn.h>
#include <sys/random.h>

#include <atomic>

#include "runtime/base/log.hpp"
#include "runtime/base/module.hpp"

namespace softdpu::flow {

Status draw_random(void* bytes, size_t size) {
    return ::getentropy(bytes, size) == 0 ? DOCA_SUCCESS
                                          : fail(DOCA_ERROR_DRIVER, "the kernel gives no random numbers");
}

Status make_cipher(const CipherKey& key, std::unique_ptr<GcmCipher>& cipher) {
    static constinit std::atomic<void*> entry{nullptr};
    if (entry == nullptr) entry = find_in_module("cipher", "softdpu_make_cipher");
    if (entry == nullptr)
        return fail(DOCA_ERROR_NOT_SUPPORTED, "IPsec and PSP need softdpu built with libssl-dev: {}", ::dlerror());
    return reinterpret_cast<decltype(&make_fastest_cipher)>(entry.load())({key.bytes, key.size}, cipher);
}

bool seal(GcmCipher& cipher, const Nonce& nonce, std::span<const uint8_t> aad, Sealed sealed) {
    const auto& [text, icv_size] = sealed;
    return cipher.encrypt({nonce, aad}, text, text.data(), {text.data() + text.size(), icv_size}) == DOCA_SUCCESS;
}

bool unseal(GcmCipher& cipher, const Nonce& nonce, std::span<const uint8_t> aad, Sealed sealed) {
    const auto& [text, icv_size] = sealed;
    bool is_authentic = false;
    if (cipher.decrypt({nonce, aad}, text, text.data(), {text.data() + text.size(), icv_size}, is_authentic) ==
            DOCA_SUCCESS &&
        is_authentic)
        return true;
    // A forger could choose bits of that plaintext, or learn the rest from where the packet goes.
    uint8_t unused[kMaxTagSize];
    if (cipher.encrypt({nonce, aad}, text, text.data(), unused) != DOCA_SUCCESS) std::ranges::fill(text, 0);
    ::explicit_bzero(unused, sizeof(unused));
    return false;
}

void renew_udp_checksum(Packet& packet) {
    if (packet.has(kUdp) && load16(packet.bytes(kUdp) + 6) != 0) {
        uint8_t* field = make_writable(packet) + packet.at[kUdp] + 6;
        store16(field, 0);
        const auto sum = static_cast<uint16_t>(~transport_sum(packet, 0));
        store16(field, sum != 0 ? sum : 0xFFFF);
    }
    packet.present &= ~bit_of(kChecksums);
}

}  // namespace softdpu::flow
