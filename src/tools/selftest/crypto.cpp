// SPDX-License-Identifier: Apache-2.0
// These two libraries are loaded only when they are checked, so that other commands do not bring OpenSSL with them.
#include <dlfcn.h>
#include <doca_aes_gcm.h>
#include <doca_sha.h>

#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {
namespace {

void* loader_gave(void* result) {
    if (result == nullptr) throw std::runtime_error(::dlerror());
    return result;
}

void* load_doca_library(const char* name) {
    return loader_gave(::dlopen((installation_prefix() / "lib" / name).c_str(), RTLD_NOW));
}

}  // namespace

/// A function of the variable `library`.
#define LOADED(function) reinterpret_cast<decltype(&function)>(loader_gave(::dlsym(library, #function)))

std::string selftest_sha(Rig& rig) {
    if (self(rig.device)[Cap::kShaHash] == 0) throw NotApplicable{"the profile has no SHA hash task"};
    void* library = load_doca_library("libdoca_sha.so.2");
    doca_sha* sha = nullptr;
    check(LOADED(doca_sha_create)(rig.device, &sha));
    rig.defer([=] { LOADED(doca_sha_destroy)(sha); });
    check(LOADED(doca_sha_task_hash_set_conf)(sha, kIgnoreTask, kIgnoreTask, 0));
    rig.start(LOADED(doca_sha_as_ctx)(sha));

    // The digests of "abc" in FIPS 180.
    const std::pair<doca_sha_algorithm, const char*> digests[] = {
        {DOCA_SHA_ALGORITHM_SHA1, "a9993e364706816aba3e25717850c26c9cd0d89d"},
        {DOCA_SHA_ALGORITHM_SHA256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
        {DOCA_SHA_ALGORITHM_SHA512,
         "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a"
         "2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f"}};
    for (const auto& [algorithm, expected] : digests) {
        doca_buf* digest = rig.room(64);
        doca_sha_task_hash* task = nullptr;
        check(LOADED(doca_sha_task_hash_alloc_init)(sha, algorithm, rig.buffer({'a', 'b', 'c'}, 3), digest, {}, &task));
        rig.run(LOADED(doca_sha_task_hash_as_task)(task));
        expect(Rig::data_of(digest) == bytes_of_hex(expected), "a digest is wrong");
    }
    return "SHA-1, SHA-256, SHA-512";
}

std::string selftest_aes_gcm(Rig& rig) {
    if (self(rig.device)[Cap::kAesGcmEncrypt] == 0 || self(rig.device)[Cap::kAesGcmDecrypt] == 0)
        throw NotApplicable{"the profile lacks AES-GCM encryption or decryption"};
    void* library = load_doca_library("libdoca_aes_gcm.so.2");
    doca_aes_gcm* aes = nullptr;
    check(LOADED(doca_aes_gcm_create)(rig.device, &aes));
    rig.defer([=] { LOADED(doca_aes_gcm_destroy)(aes); });
    check(LOADED(doca_aes_gcm_task_encrypt_set_conf)(aes, kIgnoreTask, kIgnoreTask, 1));
    check(LOADED(doca_aes_gcm_task_decrypt_set_conf)(aes, kIgnoreTask, kIgnoreTask, 1));
    rig.start(LOADED(doca_aes_gcm_as_ctx)(aes));

    // Cases 2 and 14 of the GCM specification, whose key, IV and block of plaintext are all zeros.
    const std::pair<doca_aes_gcm_key_type, const char*> messages[] = {
        {DOCA_AES_GCM_KEY_128, "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf"},
        {DOCA_AES_GCM_KEY_256, "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919"}};
    const uint8_t zeros[32] = {};
    const std::vector<uint8_t> plain(16);
    for (const auto& [type, expected] : messages) {
        doca_aes_gcm_key* key = nullptr;
        check(LOADED(doca_aes_gcm_key_create)(aes, zeros, type, &key));
        rig.defer([=] { LOADED(doca_aes_gcm_key_destroy)(key); });
        doca_buf* sealed = rig.room(32);
        doca_aes_gcm_task_encrypt* encrypt = nullptr;
        check(LOADED(doca_aes_gcm_task_encrypt_alloc_init)(aes, rig.buffer(plain, 16), sealed, key, zeros, 12, 16, 0,
                                                           {}, &encrypt));
        rig.run(LOADED(doca_aes_gcm_task_encrypt_as_task)(encrypt));
        expect(Rig::data_of(sealed) == bytes_of_hex(expected), "the ciphertext or its tag is wrong");
        doca_buf* opened = rig.room(16);
        doca_aes_gcm_task_decrypt* decrypt = nullptr;
        check(LOADED(doca_aes_gcm_task_decrypt_alloc_init)(aes, sealed, opened, key, zeros, 12, 16, 0, {}, &decrypt));
        rig.run(LOADED(doca_aes_gcm_task_decrypt_as_task)(decrypt));
        expect(Rig::data_of(opened) == plain, "the plaintext is wrong");
    }
    return "keys of 128 and 256 bits";
}

#undef LOADED

}  // namespace softdpu::tool
