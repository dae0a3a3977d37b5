// SPDX-License-Identifier: Apache-2.0
#include "libs/codecs/codec_bench.hpp"

namespace softdpu::test {
namespace {

constexpr doca_sha_algorithm kSha256 = DOCA_SHA_ALGORITHM_SHA256;

struct Hash {
    doca_sha_algorithm algorithm;
    const char* program;
    const char* of_abc;
    const char* of_a_million;
};

// FIPS 180-2, appendices A to C.
constexpr Hash kHashes[] = {
    {DOCA_SHA_ALGORITHM_SHA1, "sha1sum", "a9993e364706816aba3e25717850c26c9cd0d89d",
     "34aa973cd4c4daa4f61eeb2bdbad27316534016f"},
    {kSha256, "sha256sum", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
     "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
    {DOCA_SHA_ALGORITHM_SHA512, "sha512sum",
     "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a"
     "2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f",
     "e718483d0ce769644e2e42c7bc15b4638e1f98b13b2044285632a803afa973eb"
     "de0ff244877ea60a4cb0432ce577c31beb009c5c2c49aa2e4eadb217ad8cc09b"},
};

Bytes digest_by(const char* program, const Bytes& message) {
    const Bytes line = filter(program, message);
    return from_hex(std::string(line.begin(), std::ranges::find(line, ' ')));
}

}  // namespace

class Sha : public CodecTest {
protected:
    Bytes digest(doca_sha_algorithm algorithm, const Bytes& message) {
        doca_buf* to = destination(64);
        ok(run(hash(algorithm, source_of(message), to)));
        return data_of(to);
    }
};

TEST_F(Sha, GivesThePublishedDigests) {
    for (const Hash& known : kHashes) {
        EXPECT_EQ(digest(known.algorithm, {'a', 'b', 'c'}), from_hex(known.of_abc));
        EXPECT_EQ(digest(known.algorithm, Bytes(1000000, 'a')), from_hex(known.of_a_million));
        EXPECT_EQ(digest(known.algorithm, {}), digest_by(known.program, {}));
    }
}

TEST_F(Sha, AnyListsAndSegmentsAgreeWithThePrograms) {
    std::mt19937 random(1);
    const auto reused = partial_hash(kSha256, nullptr, nullptr);
    for (uint32_t round = 0; round < 18; ++round) {
        const Hash& known = kHashes[round % 3];
        const Bytes message = random_bytes(1 + random() % (size_t{2} << round), round);
        const Bytes expected = digest_by(known.program, message);
        uint32_t size = 0;
        uint32_t block = 0;
        ok(doca_sha_cap_get_min_dst_buf_size(doca_dev_as_devinfo(device), known.algorithm, &size));
        ok(doca_sha_cap_get_partial_hash_block_size(doca_dev_as_devinfo(device), known.algorithm, &block));
        doca_buf* whole = destination(size, some_cuts(size, random));
        ok(run(hash(known.algorithm, source(message, some_cuts(message.size(), random)), whole)));
        EXPECT_EQ(data_of(whole), expected);

        doca_buf* to = destination(size);
        ok(doca_sha_task_partial_hash_reset(reused));
        ok(doca_sha_task_partial_hash_set_algorithm(reused, known.algorithm));
        ok(doca_sha_task_partial_hash_set_dst(reused, to));
        for (size_t at = 0; at < message.size();) {
            EXPECT_TRUE(data_of(to).empty() && !doca_sha_task_partial_hash_get_has_result(reused));
            const size_t end = std::min(message.size(), at + block * (1 + random() % (1 + message.size() / block / 2)));
            ok(doca_sha_task_partial_hash_set_src(reused, source(slice(message, at, end))));
            if (end == message.size()) ok(doca_sha_task_partial_hash_set_is_final_buf(reused));
            ok(run(reused));
            at = end;
        }
        EXPECT_TRUE(doca_sha_task_partial_hash_get_is_final(reused) &&
                    doca_sha_task_partial_hash_get_has_result(reused));
        EXPECT_EQ(data_of(to), expected);
    }
}

TEST_F(Sha, APartialHashKeepsToItsSequence) {
    doca_buf* to = destination(32);
    const auto task = partial_hash(kSha256, source(Bytes(64, 'a')), to);
    ok(run(task));
    refused(doca_sha_task_partial_hash_set_dst(task, to), DOCA_ERROR_BAD_STATE, {"reset"});
    refused(doca_sha_task_partial_hash_set_algorithm(task, kSha256), DOCA_ERROR_BAD_STATE, {"reset"});
    ok(doca_sha_task_partial_hash_set_src(task, source(Bytes(65, 'a'))));
    refused(run(task), DOCA_ERROR_INVALID_VALUE, {"65 bytes", "multiple of 64"});
    ok(doca_sha_task_partial_hash_set_is_final_buf(task));
    ok(doca_task_submit(task));
    refused(doca_sha_task_partial_hash_reset(task), DOCA_ERROR_IN_USE);
    refused(doca_sha_task_partial_hash_set_src(task, nullptr), DOCA_ERROR_IN_USE);
    drain();
    EXPECT_EQ(data_of(to), digest(kSha256, Bytes(129, 'a')));
    refused(run(task), DOCA_ERROR_BAD_STATE, {"has ended"});
    refused(doca_sha_task_partial_hash_set_is_final_buf(task), DOCA_ERROR_BAD_STATE);
}

TEST_F(Sha, Refusals) {
    const auto unknown = static_cast<doca_sha_algorithm>(3);
    doca_sha_task_hash* none = nullptr;
    refused(doca_sha_task_hash_alloc_init(sha, unknown, nullptr, nullptr, {}, &none), DOCA_ERROR_INVALID_VALUE,
            {"is 3"});
    refused(doca_sha_cap_task_hash_get_supported(doca_dev_as_devinfo(device), unknown), DOCA_ERROR_INVALID_VALUE);
    const auto task = hash(kSha256, source({1}), destination(31));
    refused(doca_sha_task_hash_set_algorithm(task, unknown), DOCA_ERROR_INVALID_VALUE);
    EXPECT_EQ(doca_sha_task_hash_get_algorithm(task), kSha256);
    refused(run(task), DOCA_ERROR_INVALID_VALUE, {"31 bytes", "SHA-256"});
    refused(run(hash(kSha256, nullptr, destination(32))), DOCA_ERROR_INVALID_VALUE, {"source"});
    refused(doca_sha_destroy(sha), DOCA_ERROR_IN_USE);
}

TEST_F(Sha, TheNumberOfTasksIsALogarithm) {
    refused(doca_sha_task_hash_set_conf(sha, kIgnore, kIgnore, 32), DOCA_ERROR_INVALID_VALUE, {"logarithm"});
    for (uint32_t count = 0; count < kTasks; ++count) hash(kSha256, nullptr, nullptr);
    doca_sha_task_hash* none = nullptr;
    refused(doca_sha_task_hash_alloc_init(sha, kSha256, nullptr, nullptr, {}, &none), DOCA_ERROR_NO_MEMORY);
}

}  // namespace softdpu::test
