// SPDX-License-Identifier: Apache-2.0
#include <doca_aes_gcm.h>

#include <array>
#include <bit>
#include <cstring>

#include "libs/codecs/arena.hpp"
#include "libs/codecs/libraries.hpp"

namespace softdpu::bench {
namespace {

constexpr uint8_t kKey[32] = {1};
constexpr uint32_t kTagSize = 16;

using Iv = std::array<uint8_t, 12>;

/// Each message has its own.
Iv iv_of(size_t number, size_t size) {
    return std::bit_cast<Iv>(std::array{static_cast<uint32_t>(number), static_cast<uint32_t>(size), 0U});
}

size_t text_size(size_t input_size, bool encrypts) { return encrypts ? input_size : input_size - kTagSize; }

#ifdef SOFTDPU_HAS_IPSEC_MB
CodecPeer ipsec_mb_cipher(int bits, bool encrypts) {
    const IMB_MGR& all = *make_ipsec_mb_manager();
    auto* key = new gcm_key_data;
    (bits == 128 ? all.gcm128_pre : all.gcm256_pre)(kKey, key);
    const auto cipher =
        encrypts ? (bits == 128 ? all.gcm128_enc : all.gcm256_enc) : (bits == 128 ? all.gcm128_dec : all.gcm256_dec);
    const auto run = [=](size_t number, Span from, Span to) -> size_t {
        const size_t size = text_size(from.size(), encrypts);
        gcm_context_data state;
        cipher(key, &state, to.data(), from.data(), size, iv_of(number, size).data(), nullptr, 0, &to[size], kTagSize);
        if (encrypts) return size + kTagSize;
        return std::memcmp(&to[size], &from[size], kTagSize) == 0 ? size : 0;
    };
    return {"ipsec-mb", run};
}
#endif

void race_one_way(const Arena& arena, doca_aes_gcm* aes, int bits, bool encrypts) {
    const std::string name = fmt::format("AES-{}-GCM", bits);
    doca_aes_gcm_key* key = nullptr;
    ok(doca_aes_gcm_key_create(aes, kKey, bits == 128 ? DOCA_AES_GCM_KEY_128 : DOCA_AES_GCM_KEY_256, &key));
    const auto make = [&](size_t number, doca_buf* from, doca_buf* to) {
        size_t length = 0;
        ok(doca_buf_get_data_len(from, &length));
        const Iv iv = iv_of(number, text_size(length, encrypts));
        const auto make_by = [&](auto alloc_init, auto as_task) {
            return task_of(alloc_init, as_task, aes, from, to, key, iv.data(), uint32_t{sizeof(iv)}, kTagSize, 0U);
        };
        return encrypts ? make_by(doca_aes_gcm_task_encrypt_alloc_init, doca_aes_gcm_task_encrypt_as_task)
                        : make_by(doca_aes_gcm_task_decrypt_alloc_init, doca_aes_gcm_task_decrypt_as_task);
    };
    CodecRace codec{name + (encrypts ? " encrypt" : " decrypt"), make, {}};
    if (!encrypts) codec.encode = openssl_cipher(RTLD_DEFAULT, name, true).run;
    for (void* library : openssl_libraries()) codec.peers.push_back(openssl_cipher(library, name, encrypts));
#ifdef SOFTDPU_HAS_IPSEC_MB
    codec.peers.push_back(ipsec_mb_cipher(bits, encrypts));
#endif
    arena.run(codec);
}

}  // namespace

CodecPeer openssl_cipher(void* library, const std::string& name, bool encrypts) {
    const auto begin = SOFTDPU_FUNCTION_OF(library, EVP_CipherInit_ex2);
    const auto update = SOFTDPU_FUNCTION_OF(library, EVP_CipherUpdate);
    const auto finish = SOFTDPU_FUNCTION_OF(library, EVP_CipherFinal_ex);
    const auto control = SOFTDPU_FUNCTION_OF(library, EVP_CIPHER_CTX_ctrl);
    EVP_CIPHER_CTX* state = SOFTDPU_FUNCTION_OF(library, EVP_CIPHER_CTX_new)();
    begin(state, SOFTDPU_FUNCTION_OF(library, EVP_CIPHER_fetch)(nullptr, name.c_str(), nullptr), kKey, nullptr,
          encrypts, nullptr);
    const auto run = [=](size_t number, Span from, Span to) -> size_t {
        const size_t size = text_size(from.size(), encrypts);
        int length = 0;
        begin(state, nullptr, nullptr, iv_of(number, size).data(), encrypts, nullptr);
        update(state, to.data(), &length, from.data(), static_cast<int>(size));
        if (!encrypts) control(state, EVP_CTRL_AEAD_SET_TAG, kTagSize, &from[size]);
        if (finish(state, &to[size], &length) != 1) return 0;
        if (encrypts) control(state, EVP_CTRL_AEAD_GET_TAG, kTagSize, &to[size]);
        return encrypts ? size + kTagSize : size;
    };
    return {openssl_name(library), run};
}

void race_aes_gcm(const Arena& arena) {
    doca_aes_gcm* aes = nullptr;
    ok(doca_aes_gcm_create(arena.device, &aes));
    ok(doca_aes_gcm_task_encrypt_set_conf(aes, Arena::kCount, Arena::kCount, Arena::kTasks));
    ok(doca_aes_gcm_task_decrypt_set_conf(aes, Arena::kCount, Arena::kCount, Arena::kTasks));
    arena.start(doca_aes_gcm_as_ctx(aes));
    for (const int bits : {128, 256}) {
        for (const bool encrypts : {true, false}) race_one_way(arena, aes, bits, encrypts);
    }
}

}  // namespace softdpu::bench
