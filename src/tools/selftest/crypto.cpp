// SPDX-License-Identifier: Apache-2.0
#include <doca_aes_gcm.h>
#include <doca_sha.h>

#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

std::string selftest_sha(Fixture& fixture) {
    if (self(fixture.device)[Cap::kShaHash] == 0) skip("the profile has no SHA hash task");
    doca_sha* sha = nullptr;
    check(doca_sha_create(fixture.device, &sha));
    fixture.defer(doca_sha_destroy, sha);
    check(doca_sha_task_hash_set_conf(sha, kIgnoreTask, kIgnoreTask, 0));
    fixture.start(doca_sha_as_ctx(sha));

    // The digests of "abc" in FIPS 180.
    const std::pair<doca_sha_algorithm, const char*> digests[] = {
        {DOCA_SHA_ALGORITHM_SHA1, "a9993e364706816aba3e25717850c26c9cd0d89d"},
        {DOCA_SHA_ALGORITHM_SHA256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
        {DOCA_SHA_ALGORITHM_SHA512,
         "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a"
         "2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f"}};
    for (const auto& [algorithm, expected] : digests) {
        doca_buf* digest = fixture.empty_buffer(64);
        doca_sha_task_hash* task = nullptr;
        check(doca_sha_task_hash_alloc_init(sha, algorithm, fixture.buffer({'a', 'b', 'c'}, 3), digest, {}, &task));
        fixture.run(doca_sha_task_hash_as_task(task));
        expect(Fixture::data_of(digest) == bytes_of_hex(expected), "a digest is wrong");
    }
    return "SHA-1, SHA-256, SHA-512";
}

std::string selftest_aes_gcm(Fixture& fixture) {
    if (self(fixture.device)[Cap::kAesGcmEncrypt] == 0 || self(fixture.device)[Cap::kAesGcmDecrypt] == 0)
        skip("the profile lacks AES-GCM encryption or decryption");
    doca_aes_gcm* aes = nullptr;
    check(doca_aes_gcm_create(fixture.device, &aes));
    fixture.defer(doca_aes_gcm_destroy, aes);
    check(doca_aes_gcm_task_encrypt_set_conf(aes, kIgnoreTask, kIgnoreTask, 1));
    check(doca_aes_gcm_task_decrypt_set_conf(aes, kIgnoreTask, kIgnoreTask, 1));
    fixture.start(doca_aes_gcm_as_ctx(aes));

    // Cases 2 and 14 of the GCM specification, whose key, IV and block of plaintext are all zeros.
    const std::pair<doca_aes_gcm_key_type, const char*> messages[] = {
        {DOCA_AES_GCM_KEY_128, "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf"},
        {DOCA_AES_GCM_KEY_256, "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919"}};
    const uint8_t zeros[32] = {};
    const std::vector<uint8_t> plain(16);
    for (const auto& [type, expected] : messages) {
        doca_aes_gcm_key* key = nullptr;
        check(doca_aes_gcm_key_create(aes, zeros, type, &key));
        fixture.defer(doca_aes_gcm_key_destroy, key);
        doca_buf* sealed = fixture.empty_buffer(32);
        doca_aes_gcm_task_encrypt* encrypt = nullptr;
        check(doca_aes_gcm_task_encrypt_alloc_init(aes, fixture.buffer(plain, 16), sealed, key, zeros, 12, 16, 0, {},
                                                   &encrypt));
        fixture.run(doca_aes_gcm_task_encrypt_as_task(encrypt));
        expect(Fixture::data_of(sealed) == bytes_of_hex(expected), "the ciphertext or its tag is wrong");
        doca_buf* opened = fixture.empty_buffer(16);
        doca_aes_gcm_task_decrypt* decrypt = nullptr;
        check(doca_aes_gcm_task_decrypt_alloc_init(aes, sealed, opened, key, zeros, 12, 16, 0, {}, &decrypt));
        fixture.run(doca_aes_gcm_task_decrypt_as_task(decrypt));
        expect(Fixture::data_of(opened) == plain, "the plaintext is wrong");
    }
    return "keys of 128 and 256 bits";
}

}  // namespace softdpu::tool
