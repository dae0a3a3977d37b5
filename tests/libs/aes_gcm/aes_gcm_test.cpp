// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>

#include "libs/codecs/codec_bench.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

struct GcmVector {
    std::string key, iv, aad, plain, cipher, tag;
};

/// Test cases 1, 2, 4, 5, 14 and 16 of McGrew and Viega, "The Galois/Counter Mode of Operation".
std::vector<GcmVector> gcm_vectors() {
    const std::string zeros(32, '0');
    const std::string zero_iv(24, '0');
    const std::string key = "feffe9928665731c6d6a8f9467308308";
    const std::string iv = "cafebabefacedbaddecaf888";
    const std::string aad = "feedfacedeadbeeffeedfacedeadbeefabaddad2";
    const std::string plain =
        "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"
        "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39";
    return {
        {zeros, zero_iv, "", "", "", "58e2fccefa7e3061367f1d57a4e7455a"},
        {zeros, zero_iv, "", zeros, "0388dace60b6a392f328c2b971b2fe78", "ab6e47d42cec13bdf53a67b21257bddf"},
        {key, iv, aad, plain,
         "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e"
         "21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091",
         "5bc94fbc3221a5db94fae95ae7121a47"},
        {key, iv.substr(0, 16), aad, plain,
         "61353b4c2806934a777ff51fa22a4755699b2a714fcdc6f83766e5f97b6c7423"
         "73806900e49f24b22b097544d4896b424989b5e1ebac0f07c23f4598",
         "3612d2e79e3b0785561be14aaca2fccb"},
        {zeros + zeros, zero_iv, "", zeros, "cea7403d4d606b6e074ec5d3baf39d18", "d0d1c8a799996bf0265b98b5d48ab919"},
        {key + key, iv, aad, plain,
         "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa"
         "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662",
         "76fc6ece0f4e1768cddf8853bb2d551b"},
    };
}

}  // namespace

class AesGcm : public CodecTest {
protected:
    Bytes sealed(const Bytes& message, const Sealing& how) {
        doca_buf* to = destination(message.size() + how.tag_size);
        ok(run(encrypt(source_of(message), to, how)));
        return data_of(to);
    }
};

SOFTDPU_TEST_EACH_CODEC_CHOICE(AesGcm);

TEST_P(AesGcm, GivesThePublishedVectors) {
    for (const GcmVector& known : gcm_vectors()) {
        doca_aes_gcm_key* used = key(from_hex(known.key));
        for (const uint32_t tag_size : {12, 16}) {
            const Sealing how{used, from_hex(known.iv), tag_size, static_cast<uint32_t>(known.aad.size() / 2)};
            const Bytes message = from_hex(known.aad + known.plain);
            const Bytes expected = from_hex(known.aad + known.cipher + known.tag.substr(0, 2 * tag_size));
            EXPECT_EQ(sealed(message, how), expected);
            doca_buf* opened = destination(100);
            ok(run(decrypt(source(expected), opened, how)));
            EXPECT_EQ(data_of(opened), message);
        }
    }
}

TEST_P(AesGcm, AContextAndItsKeyKeepWorkingInAForkedChild) {
    const Sealing how{key(), Bytes(12, 5)};
    const Bytes expected = sealed({1, 2}, how);
    Peer([&](Peer&) { EXPECT_EQ(sealed({1, 2}, how), expected); }).join();
}

TEST_P(AesGcm, AnEmptyIvIsTwelveZeros) { EXPECT_EQ(sealed({1, 2}, {key(), {}}), sealed({1, 2}, {key(), Bytes(12)})); }

TEST_P(AesGcm, AnIvThatServesTwoMessagesIsFoundAlsoThroughAnotherKeyObject) {
    const Bytes raw = random_bytes(32, 901);
    const auto seal = [&](const Bytes& message, const Sealing& how) {
        return printed_by(encrypt(source(message), destination(100), how));
    };
    EXPECT_EQ(seal({1}, {key(raw), {}}), "");
    EXPECT_EQ(seal({1}, {key(raw), {}}), "");
    EXPECT_EQ(seal({2}, {key(raw), Bytes(11)}), "");
    EXPECT_EQ(seal({2}, {key(slice(raw, 0, 16)), {}}), "");
    EXPECT_THAT(seal({2}, {key(raw), Bytes(12)}), testing::HasSubstr("[iv-reused]"));
}

TEST_P(AesGcm, ACounterIsFoundOnlyWhenItWraps) {
    constexpr uint32_t kPeriod = 1 << 16;
    doca_buf* from = source(Bytes(4));
    doca_buf* to = destination(20);
    const auto task = encrypt(from, to, {key(random_bytes(16, 902))});
    const auto seal = [&](uint32_t first, uint32_t end) {
        testing::internal::CaptureStderr();
        for (uint32_t number = first; number < end; ++number) {
            const std::array<uint8_t, 12> iv{static_cast<uint8_t>(number), static_cast<uint8_t>(number >> 8)};
            std::memcpy(get(doca_buf_get_data, from), &number, sizeof(number));
            doca_aes_gcm_task_encrypt_set_iv(task, iv.data(), iv.size());
            ok(doca_buf_reset_data_len(to));
            ok(run(task));
        }
        return testing::internal::GetCapturedStderr();
    };
    EXPECT_EQ(seal(0, kPeriod), "");
    EXPECT_THAT(seal(kPeriod, kPeriod + 10), testing::HasSubstr("[iv-reused]"));
}

TEST_P(AesGcm, AnyListsWithAWellUsedKeyAgreeWithPlainBuffersAndANewKey) {
    std::mt19937 random(2);
    doca_aes_gcm_key* used = key();
    for (uint32_t round = 0; round < 39; ++round) {
        const Bytes message = random_bytes(1 + random() % (size_t{4} << round % 16), round);
        Sealing how{key(), random_bytes(round % 13, round), round % 2 == 0 ? 12U : 16U,
                    static_cast<uint32_t>(random() % (message.size() + 1))};
        const Bytes expected = sealed(message, how);
        how.key = used;
        doca_buf* middle = destination(expected.size(), some_cuts(expected.size(), random));
        doca_buf* end = destination(message.size(), some_cuts(message.size(), random));
        ok(run(encrypt(source(message, some_cuts(message.size(), random)), middle, how)));
        ok(run(decrypt(middle, end, how)));
        EXPECT_TRUE(data_of(middle) == expected && data_of(end) == message) << round;
    }
}

TEST_P(AesGcm, OpensWhatTheOtherLibrarySealedAndStaysInsideItsBuffers) {
    const ScopedVariable choice("SOFTDPU_CODECS", GetParam() == std::string("auto") ? "portable" : "auto");
    CodecBench other;
    std::mt19937 random(6);
    for (uint32_t round = 0; round < 78; ++round) {
        const Bytes raw = random_bytes(round % 4 < 2 ? 16 : 32, round);
        const Bytes message = random_bytes(1 + random() % (size_t{8} << round % 14), round);
        Sealing how{other.key(raw), random_bytes(round % 13, round), round % 3 == 0 ? 12U : 16U,
                    static_cast<uint32_t>(round % 5 == 0 ? 0 : random() % (message.size() + 1))};
        doca_buf* theirs = other.destination(message.size() + how.tag_size);
        ok(other.run(other.encrypt(other.source(message), theirs, how)));
        how.key = key(raw);
        doca_buf* ours = fenced_destination(message.size() + how.tag_size);
        doca_buf* opened = fenced_destination(message.size());
        ok(run(encrypt(fenced_source(message, round % 2 == 0), ours, how)));
        ok(run(decrypt(fenced_source(data_of(theirs), round % 2 == 0), opened, how)));
        EXPECT_TRUE(data_of(ours) == data_of(theirs) && data_of(opened) == message) << round;
    }
}

TEST_P(AesGcm, AnyChangedByteFailsAndLeavesNoPlaintext) {
    const Sealing how{key(), Bytes(12, 3), 12, 4};
    const Bytes good = sealed(Bytes(24, 'p'), how);
    for (size_t at = 0; at < good.size(); ++at) {
        Bytes bad = good;
        bad[at] ^= 0x10;
        const auto memory = keep(Bytes(24, kUntouched));
        doca_buf* to = list(map(memory), memory, false, at % 2 == 0 ? std::vector<size_t>{} : std::vector<size_t>{9});
        refused(run(decrypt(source(bad), to, how)), DOCA_ERROR_IO_FAILED, {"tag does not match"});
        EXPECT_TRUE(data_of(to).empty());
        EXPECT_TRUE(std::ranges::all_of(memory, [](uint8_t byte) { return byte == 0 || byte == kUntouched; }));
    }
    ok(run(decrypt(source(good), destination(24), how)));
}

TEST_P(AesGcm, WorksInPlaceWhereAWrongTagChangesNothing) {
    const Sealing how{key(), Bytes(12, 3), 16, 5};
    const Bytes message = random_bytes(1000, 1);
    for (const size_t shift : {0, 3}) {
        const auto memory = keep(message + Bytes(16 + shift));
        doca_mmap* mmap = map(memory);
        doca_buf* middle = list(mmap, memory.subspan(shift), false);
        ok(run(encrypt(list(mmap, memory.first(1000), true), middle, how)));
        const Bytes expected = sealed(message, how);
        EXPECT_EQ(data_of(middle), expected);
        doca_buf* end = list(mmap, memory, false);
        refused(run(decrypt(middle, end, {how.key, Bytes(12, 4), 16, 5})), DOCA_ERROR_IO_FAILED);
        EXPECT_EQ(data_of(middle), expected);
        ok(run(decrypt(middle, end, how)));
        EXPECT_EQ(data_of(end), message);
    }
}

TEST_P(AesGcm, AKeyOutlivesItsTasksInFlightAndNoOthers) {
    doca_aes_gcm_key* brief = nullptr;
    ok(doca_aes_gcm_key_create(aes, Bytes(16).data(), DOCA_AES_GCM_KEY_128, &brief));
    const auto task = encrypt(source({1}), destination(100), {brief});
    ok(doca_task_submit(task));
    refused(doca_aes_gcm_key_destroy(brief), DOCA_ERROR_IN_USE, {"1 tasks"});
    drain();
    ok(doca_aes_gcm_key_destroy(brief));
    EXPECT_EQ(doca_aes_gcm_task_encrypt_get_key(task), nullptr);
    refused(run(task), DOCA_ERROR_INVALID_VALUE, {"was destroyed"});

    doca_aes_gcm* idle = get(doca_aes_gcm_create, device);
    ok(doca_aes_gcm_key_create(idle, Bytes(16).data(), DOCA_AES_GCM_KEY_128, &brief));
    refused(doca_aes_gcm_destroy(idle), DOCA_ERROR_IN_USE, {"1 keys"});
    ok(doca_aes_gcm_key_destroy(brief));
    ok(doca_aes_gcm_destroy(idle));
    refused(doca_aes_gcm_destroy(aes), DOCA_ERROR_BAD_STATE);
}

TEST_P(AesGcm, ADestroyedKeyLeavesNoCopyInTheHeap) {
    // The test's own copies are in shared pages, which the search passes over. Only a sanitizer's shadow is larger.
    constexpr size_t kLargest = 64 << 20;
    void* pages = ::mmap(nullptr, 32 + kLargest, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(pages, MAP_FAILED);
    const std::span raw(static_cast<uint8_t*>(pages), 32);
    uint8_t* const seen = raw.data() + raw.size();
    std::ranges::generate(raw, std::mt19937(5));
    doca_aes_gcm_key* brief = nullptr;
    ok(doca_aes_gcm_key_create(aes, raw.data(), DOCA_AES_GCM_KEY_256, &brief));
    sealed({1, 2, 3}, {brief});

    std::vector<std::pair<size_t, size_t>> ranges;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        const size_t begin = std::stoul(line, nullptr, 16);
        const size_t size = std::stoul(line.substr(line.find('-') + 1), nullptr, 16) - begin;
        if (line.find(" rw-p ") != std::string::npos && !line.ends_with("[stack]") && size <= kLargest)
            ranges.emplace_back(begin, size);
    }
    const int memory = ::open("/proc/self/mem", O_RDONLY);
    // It must not allocate, or it could overwrite what it looks for. free itself overwrites the start of a block.
    const auto is_in_heap = [&] {
        return std::ranges::any_of(ranges, [&](const auto& range) {
            const ssize_t count = ::pread(memory, seen, range.second, static_cast<off_t>(range.first));
            return count > 0 && ::memmem(seen, count, &raw[16], 16) != nullptr;
        });
    };
    EXPECT_TRUE(is_in_heap());
    ok(doca_aes_gcm_key_destroy(brief));
    EXPECT_FALSE(is_in_heap());
    ::close(memory);
    ::munmap(pages, raw.size() + kLargest);
}

TEST_P(AesGcm, ATaskMayBeFilledInLater) {
    const Sealing how{key(), {1, 2, 3}, 12, 1};
    const auto task = encrypt(nullptr, nullptr, {nullptr, {}, 0, 0});
    doca_buf* to = destination(14);
    doca_aes_gcm_task_encrypt_set_src(task, source({8, 9}));
    doca_aes_gcm_task_encrypt_set_dst(task, to);
    doca_aes_gcm_task_encrypt_set_key(task, how.key);
    doca_aes_gcm_task_encrypt_set_tag_size(task, 12);
    doca_aes_gcm_task_encrypt_set_aad_size(task, 1);
    doca_aes_gcm_task_encrypt_set_iv(task, nullptr, 3);
    refused(run(task), DOCA_ERROR_INVALID_VALUE, {"IV is null"});
    doca_aes_gcm_task_encrypt_set_iv(task, Bytes(how.iv).data(), 3);
    ok(run(task));
    EXPECT_EQ(data_of(to), sealed({8, 9}, how));
    uint32_t length = 0;
    const uint8_t* iv = doca_aes_gcm_task_encrypt_get_iv(task, &length);
    EXPECT_EQ(Bytes(iv, iv + length), how.iv);
    EXPECT_EQ(doca_aes_gcm_task_encrypt_get_tag_size(task), 12);
    EXPECT_EQ(doca_aes_gcm_task_encrypt_get_aad_size(task), 1);
}

TEST_P(AesGcm, Refusals) {
    constexpr doca_error_t kInvalid = DOCA_ERROR_INVALID_VALUE;
    doca_aes_gcm_key* good = key();
    doca_buf* from = source(Bytes(20));
    doca_buf* to = destination(35);
    refused(run(encrypt(from, to, {nullptr})), kInvalid, {"key is null"});
    refused(run(encrypt(from, to, {good, Bytes(13)})), kInvalid, {"13 bytes"});
    refused(run(encrypt(from, to, {good, {}, 8})), kInvalid, {"tag size is 8"});
    refused(run(encrypt(from, to, {good, {}, 12, 21})), kInvalid, {"needs 21"});
    refused(run(decrypt(from, to, {good, {}, 16, 5})), kInvalid, {"needs 21", "tag"});
    refused(run(decrypt(from, to, {good, {}, 16, UINT32_MAX})), kInvalid, {"AAD"});
    refused(run(encrypt(from, to, {good})), kInvalid, {"35 bytes", "36"});
    EXPECT_EQ(span_of(to), Bytes(35, kUntouched));
    refused(doca_aes_gcm_key_create(aes, "", static_cast<doca_aes_gcm_key_type>(3), &good), kInvalid, {"is 3"});
}

}  // namespace softdpu::test
