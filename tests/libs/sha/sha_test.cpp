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

    /// Submits a hash task for each source, and makes no progress.
    std::vector<doca_task*> submit_all(const std::vector<doca_buf*>& sources, const std::vector<doca_buf*>& digests) {
        std::vector<doca_task*> tasks;
        for (size_t i = 0; i < sources.size(); ++i)
            ok(doca_task_submit(tasks.emplace_back(hash(kSha256, sources[i], digests[i]))));
        return tasks;
    }
};

SOFTDPU_TEST_EACH_CODEC_CHOICE(Sha);

TEST_P(Sha, GivesThePublishedDigests) {
    for (const Hash& known : kHashes) {
        EXPECT_EQ(digest(known.algorithm, {'a', 'b', 'c'}), from_hex(known.of_abc));
        EXPECT_EQ(digest(known.algorithm, Bytes(1000000, 'a')), from_hex(known.of_a_million));
        EXPECT_EQ(digest(known.algorithm, {}), digest_by(known.program, {}));
    }
}

TEST_P(Sha, AnyListsAndSegmentsAgreeWithThePrograms) {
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

TEST_P(Sha, QueuedTasksGiveTheDigestsThatTheyGiveAlone) {
    constexpr size_t kCount = 40;
    constexpr size_t kLongest = 3000;
    std::mt19937 random(8);
    std::vector<Made<doca_sha_task_hash>> tasks;
    std::vector<std::span<uint8_t>> memories;
    for (size_t i = 0; i < kCount; ++i) {
        memories.push_back(fenced(Bytes(kLongest), true));
        tasks.push_back(hash(kSha256, list(map(memories[i]), memories[i], true), destination(64)));
    }
    const auto source_at = [&](size_t i) { return const_cast<doca_buf*>(doca_sha_task_hash_get_src(tasks[i])); };
    const auto digest_at = [&](size_t i) { return const_cast<doca_buf*>(doca_sha_task_hash_get_dst(tasks[i])); };
    for (uint32_t round = 0; round < 90; ++round) {
        const size_t count = 1 + random() % kCount;
        const size_t spread = size_t{1} << round % 11;
        const size_t least = round % 2 == 0 ? random() % 140 : random() % (kLongest - spread);
        std::vector<Bytes> expected;
        for (size_t i = 0; i < count; ++i) {
            const auto message = memories[i].last(least + random() % spread);
            std::ranges::generate(message, std::ref(random));
            ok(doca_buf_set_data(source_at(i), message.data(), message.size()));
            ok(doca_sha_task_hash_set_algorithm(tasks[i], kHashes[(round % 5 == 0 ? random() : round) % 3].algorithm));
            ok(doca_buf_reset_data_len(digest_at(i)));
            ok(run(tasks[i]));
            expected.push_back(data_of(digest_at(i)));
            std::fill_n(static_cast<uint8_t*>(get(doca_buf_get_data, digest_at(i))), 64, 0);
            ok(doca_buf_reset_data_len(digest_at(i)));
        }
        for (size_t i = 0; i < count; ++i) ok(doca_task_submit(tasks[i]));
        drain();
        for (size_t i = 0; i < count; ++i) ASSERT_EQ(data_of(digest_at(i)), expected[i]) << round << ' ' << i;
    }
}

TEST_P(Sha, AQueuedTaskSeesTheDigestsOfThoseBeforeIt) {
    for (const bool same_buffer : {false, true}) {
        std::vector<doca_buf*> sources;
        std::vector<doca_buf*> digests;
        const auto memory = keep(Bytes(32));
        doca_mmap* mmap = map(memory);
        for (uint8_t i = 0; i < 16; ++i) {
            sources.push_back(source({i}));
            digests.push_back(i == 3 ? list(mmap, memory, false) : destination(32));
        }
        sources[12] = same_buffer ? digests[3] : list(mmap, memory, true);
        submit_all(sources, digests);
        drain();
        EXPECT_EQ(data_of(digests[12]), digest(kSha256, digest(kSha256, {3})));
    }
}

TEST_P(Sha, AQueuedTaskFailsAlone) {
    constexpr uint8_t kTooSmall = 5;
    constexpr uint8_t kUnmapped = 9;
    void* address = ::mmap(nullptr, 100, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(address, MAP_FAILED);
    const std::span page(static_cast<uint8_t*>(address), 100);
    std::vector<doca_buf*> sources;
    std::vector<doca_buf*> digests;
    for (uint8_t i = 0; i < 16; ++i) {
        sources.push_back(i == kUnmapped ? list(map(page), page, true) : source(Bytes(100, i)));
        digests.push_back(destination(i == kTooSmall ? 31 : 32));
    }
    const std::vector<doca_task*> tasks = submit_all(sources, digests);
    ::munmap(page.data(), page.size());
    drain();
    for (uint8_t i = 0; i < 16; ++i) {
        const doca_error_t expected = i == kTooSmall   ? DOCA_ERROR_INVALID_VALUE
                                      : i == kUnmapped ? DOCA_ERROR_IO_FAILED
                                                       : DOCA_SUCCESS;
        EXPECT_EQ(doca_task_get_status(tasks[i]), expected);
        EXPECT_EQ(data_of(digests[i]), expected == DOCA_SUCCESS ? digest(kSha256, Bytes(100, i)) : Bytes());
    }
    EXPECT_THAT(take_log(), testing::SizeIs(2));
}

TEST_P(Sha, AStopFailsQueuedTasksAndLeavesNoDigestOfTheirs) {
    std::vector<doca_buf*> digests;
    std::vector<doca_task*> tasks;
    for (uint8_t i = 0; i < 16; ++i) {
        doca_sha_task_hash* task = nullptr;
        ok(doca_sha_task_hash_alloc_init(sha, kSha256, source({i}), digests.emplace_back(destination(32)), {}, &task));
        ok(doca_task_submit(tasks.emplace_back(doca_sha_task_hash_as_task(task))));
    }
    const Bytes untouched = span_of(digests[0]);
    EXPECT_EQ(doca_pe_progress(engine), 1);
    EXPECT_EQ(doca_ctx_stop(doca_sha_as_ctx(sha)), DOCA_ERROR_IN_PROGRESS);
    drain();
    for (uint8_t i = 0; i < 16; ++i) {
        EXPECT_EQ(doca_task_get_status(tasks[i]), i == 0 ? DOCA_SUCCESS : DOCA_ERROR_IO_FAILED);
        EXPECT_EQ(span_of(digests[i]) == untouched, i != 0);
        doca_task_free(tasks[i]);
    }
    std::ignore = doca_pe_progress(engine);
    ok(doca_ctx_start(doca_sha_as_ctx(sha)));
}

TEST_P(Sha, APartialHashKeepsToItsSequence) {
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

TEST_P(Sha, Refusals) {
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

TEST_P(Sha, TheNumberOfTasksIsALogarithm) {
    refused(doca_sha_task_hash_set_conf(sha, kIgnore, kIgnore, 32), DOCA_ERROR_INVALID_VALUE, {"logarithm"});
    for (uint32_t count = 0; count < kTasks; ++count) hash(kSha256, nullptr, nullptr);
    doca_sha_task_hash* none = nullptr;
    refused(doca_sha_task_hash_alloc_init(sha, kSha256, nullptr, nullptr, {}, &none), DOCA_ERROR_NO_MEMORY);
}

}  // namespace softdpu::test
