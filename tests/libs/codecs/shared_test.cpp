// SPDX-License-Identifier: Apache-2.0
// What the three libraries have in common: imports, threads, allocations, limits and profiles.
#include "libs/codecs/codec_bench.hpp"
#include "support/allocations.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

/// Deflates, encrypts, decrypts, inflates and hashes, each task reading what the last one wrote.
struct Chain {
    /// `buffer` gives an empty buffer of a size.
    Chain(CodecBench& bench, const CodecBench::Sealing& how, const Bytes& message,
          const std::function<doca_buf*(size_t)>& buffer) {
        for (doca_buf*& step : steps) step = buffer(message.size() + 1000);
        tasks = {bench.deflate(bench.source(message), steps[0]), bench.encrypt(steps[0], steps[1], how),
                 bench.decrypt(steps[1], steps[2], how), bench.inflate(steps[2], steps[3]),
                 bench.hash(DOCA_SHA_ALGORITHM_SHA256, steps[3], digest = bench.destination(32))};
    }

    doca_buf* steps[4];
    doca_buf* digest;
    std::vector<doca_task*> tasks;
};

Bytes sha256_of(CodecBench& bench, const doca_buf* from) {
    doca_buf* to = bench.destination(32);
    ok(bench.run(bench.hash(DOCA_SHA_ALGORITHM_SHA256, from, to)));
    return data_of(to);
}

}  // namespace

class CodecImports : public Linked {};
SOFTDPU_ON_EACH_TRANSPORT(CodecImports);

TEST_P(CodecImports, AreReadAndWrittenUntilTheirOwnerDies) {
    constexpr size_t kShared = 6 << 20;
    Peer host([](Peer& line) {
        Bench bench("b1:00.0");
        doca_mmap* mmap =
            bench.map(bench.keep(Bytes(kShared)), DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE);
        const void* descriptor = nullptr;
        size_t size = 0;
        ok(doca_mmap_export_pci(mmap, bench.device, &descriptor, &size));
        line.say({static_cast<const uint8_t*>(descriptor), static_cast<const uint8_t*>(descriptor) + size});
        line.hear();
    });
    CodecBench bench;
    const Bytes descriptor = host.hear();
    doca_mmap* remote = nullptr;
    ok(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), bench.device, &remote));
    bench.defer([remote] { return doca_mmap_destroy(remote); });
    void* address = nullptr;
    size_t length = 0;
    ok(doca_mmap_get_memrange(remote, &address, &length));
    std::span<uint8_t> unused(static_cast<uint8_t*>(address), length);
    const auto remote_buffer = [&](size_t size) {
        return bench.list(remote, std::exchange(unused, unused.subspan(size)).first(size), false, {7});
    };

    const Bytes message = prose(1100032, 5);
    const Chain chain(bench, {bench.key()}, message, remote_buffer);
    for (doca_task* task : chain.tasks) ok(bench.run(task));
    EXPECT_EQ(data_of(chain.digest), sha256_of(bench, bench.source(message)));
    doca_buf* remote_digest = remote_buffer(32);
    ok(bench.run(bench.hash(DOCA_SHA_ALGORITHM_SHA256, chain.steps[3], remote_digest)));
    EXPECT_EQ(sha256_of(bench, remote_digest), sha256_of(bench, chain.digest));

    host.kill();
    EXPECT_NE(bench.run(bench.inflate(chain.steps[0], bench.destination(message.size()))), DOCA_SUCCESS);
    const auto partial = bench.partial_hash(DOCA_SHA_ALGORITHM_SHA256, chain.steps[3], bench.destination(32));
    EXPECT_NE(bench.run(partial), DOCA_SUCCESS);
    take_log();
    refused(bench.run(partial), DOCA_ERROR_BAD_STATE, {"was lost"});
}

TEST(Codecs, TasksOfOneContextAndKeyRunSideBySide) {
    const ScopedVariable threads("SOFTDPU_THREADS", "2");
    CodecBench bench;
    doca_aes_gcm_key* key = bench.key();
    std::mt19937 random(6);
    std::vector<Chain> chains;
    std::vector<Bytes> digests;
    for (uint32_t i = 0; i < 24; ++i) {
        const Bytes message = prose(30000 + i, i);
        digests.push_back(sha256_of(bench, bench.source(message)));
        chains.emplace_back(bench, CodecBench::Sealing{key, random_bytes(1 + i % 12, i)}, message,
                            [&](size_t size) { return bench.destination(size, some_cuts(size, random)); });
    }
    for (size_t step = 0; step < chains[0].tasks.size(); ++step) {
        for (const Chain& chain : chains) ok(doca_task_submit(chain.tasks[step]));
        bench.drain();
    }
    for (size_t i = 0; i < chains.size(); ++i) EXPECT_EQ(data_of(chains[i].digest), digests[i]) << i;
}

TEST(Codecs, WarmTasksAllocateNothingOfTheirOwn) {
    CodecBench bench;
    for (const std::vector<size_t>& cuts : {std::vector<size_t>{}, {9}}) {
        const Chain chain(bench, {bench.key()}, prose(5000, 1),
                          [&](size_t size) { return bench.destination(size, cuts); });
        for (doca_task* task : chain.tasks) ok(bench.run(task));
        ok(doca_buf_reset_data_len(chain.digest));
        for (doca_buf* step : chain.steps) {
            for (; step != nullptr; step = get(doca_buf_get_next_in_list, step)) ok(doca_buf_reset_data_len(step));
        }
        for (doca_task* task : chain.tasks) {
            const size_t before = allocation_count();
            const doca_error_t status = bench.run(task);
            // OpenSSL 3.0 makes its state anew for each message that it hashes.
            EXPECT_LE(allocation_count() - before, task == chain.tasks.back() ? 1 : 0);
            ok(status);
        }
    }
}

TEST(Codecs, TheProfilesLimitsHold) {
    const ScratchFolder folder;
    const ScopedVariable profile("SOFTDPU_PROFILE", folder.write("p.json", R"({"base": "generic",
        "sha": {"max_buf_size": 200, "max_buf_list_len": 2}, "compress": {"max_buf_size": 300, "max_buf_list_len": 3},
        "aes_gcm": {"max_buf_size": 400, "max_buf_list_len": 4}})"));
    CodecBench bench;
    const doca_devinfo* about = doca_dev_as_devinfo(bench.device);
    EXPECT_EQ(get(doca_sha_cap_get_max_src_buf_size, about), 200);
    EXPECT_EQ(get(doca_sha_cap_get_max_list_buf_num_elem, about), 2);
    EXPECT_EQ(get(doca_compress_cap_task_decompress_lz4_block_get_max_buf_size, about), 300);
    EXPECT_EQ(get(doca_compress_cap_task_compress_deflate_get_max_buf_list_len, about), 3);
    EXPECT_EQ(get(doca_aes_gcm_cap_task_decrypt_get_max_buf_size, about), 400);
    EXPECT_EQ(get(doca_aes_gcm_cap_task_encrypt_get_max_list_buf_num_elem, about), 4);
    doca_buf* to = bench.destination(1000);
    for (const auto& [from, limit] : {std::pair(bench.source(Bytes(401)), std::string(".max_buf_size")),
                                      {bench.source(Bytes(9), {1, 2, 3, 4}), ".max_buf_list_len"}}) {
        refused(bench.run(bench.hash(DOCA_SHA_ALGORITHM_SHA1, from, to)), DOCA_ERROR_INVALID_VALUE, {"sha" + limit});
        refused(bench.run(bench.deflate(from, to)), DOCA_ERROR_INVALID_VALUE, {"compress" + limit});
        refused(bench.run(bench.encrypt(from, to, {bench.key()})), DOCA_ERROR_INVALID_VALUE, {"aes_gcm" + limit});
    }
    const Bytes file = filter("gzip -n", Bytes(301));
    refused(bench.run(bench.inflate(bench.source(slice(file, 10, file.size())), to)), DOCA_ERROR_IO_FAILED,
            {"limit of 300"});
}

TEST(Codecs, EachCardHasItsOwnEngines) {
    constexpr doca_error_t kAbsent = DOCA_ERROR_NOT_SUPPORTED;
    constexpr auto kIgnore = CodecBench::kIgnore;
    for (const std::string card : {"bf2", "bf3", "cx7"}) {
        const ScopedVariable profile("SOFTDPU_PROFILE", card);
        const Bench bench;
        const doca_devinfo* about = doca_dev_as_devinfo(bench.device);
        const auto only_if = [](bool has) { return has ? DOCA_SUCCESS : kAbsent; };
        uint64_t size = 0;
        EXPECT_EQ(doca_sha_cap_task_hash_get_supported(about, DOCA_SHA_ALGORITHM_SHA512), only_if(card == "bf2"));
        EXPECT_EQ(doca_sha_cap_get_max_src_buf_size(about, &size), only_if(card == "bf2"));
        EXPECT_EQ(doca_compress_cap_task_compress_deflate_is_supported(about), only_if(card == "bf2"));
        EXPECT_EQ(doca_compress_cap_task_decompress_deflate_is_supported(about), only_if(card != "cx7"));
        EXPECT_EQ(doca_aes_gcm_cap_task_decrypt_is_key_type_supported(about, DOCA_AES_GCM_KEY_256),
                  only_if(card == "bf3"));
        EXPECT_TRUE(take_log().empty());
        if (card == "cx7") continue;

        EXPECT_EQ(doca_compress_cap_task_decompress_lz4_stream_is_supported(about), only_if(card == "bf3"));
        doca_compress* compress = get(doca_compress_create, bench.device);
        if (card == "bf2") {
            doca_aes_gcm* aes = nullptr;
            refused(doca_aes_gcm_create(bench.device, &aes), kAbsent, {"aes_gcm.task_encrypt", "generic"});
            refused(doca_compress_task_decompress_lz4_block_set_conf(compress, kIgnore, kIgnore, 1), kAbsent,
                    {"lz4_block", "generic"});
        } else {
            doca_sha* sha = nullptr;
            refused(doca_sha_create(bench.device, &sha), kAbsent, {"sha.task_hash", "generic"});
            refused(doca_compress_task_compress_deflate_set_conf(compress, kIgnore, kIgnore, 1), kAbsent,
                    {"task_compress_deflate", "generic"});
        }
        ok(doca_compress_destroy(compress));
    }
}

}  // namespace softdpu::test
