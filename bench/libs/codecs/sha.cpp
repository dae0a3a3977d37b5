// SPDX-License-Identifier: Apache-2.0
#include <doca_sha.h>

#include "libs/codecs/arena.hpp"
#include "libs/codecs/libraries.hpp"

namespace softdpu::bench {
namespace {

constexpr const char* kShaNames[] = {"SHA-1", "SHA-256", "SHA-512"};

/// With `in_segments`, each message continues one that never ends.
std::vector<CodecPeer> openssl_hashers(doca_sha_algorithm algorithm, bool in_segments) {
    std::vector<CodecPeer> peers;
    for (void* library : openssl_libraries()) {
        const EVP_MD* method = SOFTDPU_FUNCTION_OF(library, EVP_MD_fetch)(nullptr, kShaNames[algorithm], nullptr);
        EVP_MD_CTX* state = SOFTDPU_FUNCTION_OF(library, EVP_MD_CTX_new)();
        const auto begin = SOFTDPU_FUNCTION_OF(library, EVP_DigestInit_ex2);
        const auto update = SOFTDPU_FUNCTION_OF(library, EVP_DigestUpdate);
        const auto finish = SOFTDPU_FUNCTION_OF(library, EVP_DigestFinal_ex);
        begin(state, method, nullptr);
        const auto hash = [=](size_t, Span from, Span to) {
            unsigned length = 0;
            if (!in_segments) begin(state, method, nullptr);
            update(state, from.data(), from.size());
            if (!in_segments) finish(state, to.data(), &length);
            return length;
        };
        peers.push_back({openssl_name(library), hash});
    }
    return peers;
}

#ifdef SOFTDPU_HAS_IPSEC_MB
CodecPeer multi_buffer_hasher(doca_sha_algorithm algorithm) {
    static constexpr std::pair<IMB_HASH_ALG, size_t> kChoices[] = {
        {IMB_AUTH_SHA_1, 20}, {IMB_AUTH_SHA_256, 32}, {IMB_AUTH_SHA_512, 64}};
    IMB_MGR* manager = make_ipsec_mb_manager();
    const auto submit = [=](size_t, Span from, Span to) {
        IMB_JOB& job = *IMB_GET_NEXT_JOB(manager);
        job.cipher_mode = IMB_CIPHER_NULL;
        job.cipher_direction = IMB_DIR_ENCRYPT;
        job.chain_order = IMB_ORDER_HASH_CIPHER;
        job.hash_alg = kChoices[algorithm].first;
        job.src = from.data();
        job.hash_start_src_offset_in_bytes = 0;
        job.msg_len_to_hash_in_bytes = from.size();
        job.auth_tag_output = to.data();
        job.auth_tag_output_len_in_bytes = kChoices[algorithm].second;
        IMB_SUBMIT_JOB(manager);
        return kChoices[algorithm].second;
    };
    const auto flush = [=] {
        while (IMB_FLUSH_JOB(manager) != nullptr) continue;
    };
    return {"ipsec-mb", submit, flush, UINT16_MAX - 1};
}
#endif

}  // namespace

void race_sha(const Arena& arena) {
    doca_sha* sha = nullptr;
    ok(doca_sha_create(arena.device, &sha));
    ok(doca_sha_task_hash_set_conf(sha, Arena::kCount, Arena::kCount, Arena::kLogTasks));
    ok(doca_sha_task_partial_hash_set_conf(sha, Arena::kCount, Arena::kCount, Arena::kLogTasks));
    arena.start(doca_sha_as_ctx(sha));
    for (const auto algorithm : {DOCA_SHA_ALGORITHM_SHA1, DOCA_SHA_ALGORITHM_SHA256, DOCA_SHA_ALGORITHM_SHA512}) {
        const auto make = [&](size_t, doca_buf* from, doca_buf* to) {
            return task_of(doca_sha_task_hash_alloc_init, doca_sha_task_hash_as_task, sha, algorithm, from, to);
        };
        CodecRace codec{kShaNames[algorithm], make, openssl_hashers(algorithm, false)};
        arena.run(codec);
#ifdef SOFTDPU_HAS_IPSEC_MB
        codec.peers.push_back(multi_buffer_hasher(algorithm));
#endif
        for (const size_t in_flight : {4, 16}) {
            codec.name = fmt::format("{}, {} in flight", kShaNames[algorithm], in_flight);
            codec.in_flight = in_flight;
            arena.run(codec);
        }
    }
    const auto make = [&](size_t, doca_buf* from, doca_buf* to) {
        return task_of(doca_sha_task_partial_hash_alloc_init, doca_sha_task_partial_hash_as_task, sha,
                       DOCA_SHA_ALGORITHM_SHA256, from, to);
    };
    arena.run({.name = "SHA-256 segment",
               .make_task = make,
               .peers = openssl_hashers(DOCA_SHA_ALGORITHM_SHA256, true),
               .granule = 64});
}

}  // namespace softdpu::bench
