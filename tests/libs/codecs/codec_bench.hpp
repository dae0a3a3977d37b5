// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_aes_gcm.h>
#include <doca_compress.h>
#include <doca_sha.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <set>

#include "support/doca.hpp"

namespace softdpu::test {

inline Bytes from_hex(std::string_view hex) {
    Bytes bytes;
    for (size_t at = 0; at + 1 < hex.size(); at += 2)
        bytes.push_back(static_cast<uint8_t>(std::stoi(std::string(hex.substr(at, 2)), nullptr, 16)));
    return bytes;
}

inline Bytes slice(const Bytes& bytes, size_t begin, size_t end) { return {bytes.data() + begin, bytes.data() + end}; }

inline Bytes operator+(Bytes first, const Bytes& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// Compressible bytes.
inline Bytes prose(size_t size, uint32_t seed) {
    const Bytes words = random_bytes(1024, seed);
    std::mt19937 random(seed);
    Bytes bytes;
    while (bytes.size() < size) {
        const uint8_t* word = words.data() + random() % 1000;
        bytes.insert(bytes.end(), word, word + 1 + random() % 24);
    }
    bytes.resize(size);
    return bytes;
}

/// Up to three ascending offsets inside `size` bytes.
inline std::vector<size_t> some_cuts(size_t size, std::mt19937& random) {
    std::set<size_t> cuts;
    for (size_t count = random() % 4; count > 0 && size > 1; --count) cuts.insert(1 + random() % (size - 1));
    return {cuts.begin(), cuts.end()};
}

/// What a program prints when it reads `input`.
inline Bytes filter(const std::string& command, const Bytes& input) {
    const ScratchFolder folder;
    const std::string in = folder.write("in", {reinterpret_cast<const char*>(input.data()), input.size()});
    const std::string line = "timeout 60 " + command + " <'" + in + "' >'" + in + ".out'";
    // NOLINTNEXTLINE(bugprone-command-processor): the tests write these commands.
    if (std::system(line.c_str()) != 0) throw std::runtime_error(command + " failed");
    std::ifstream out(in + ".out", std::ios::binary);
    return {std::istreambuf_iterator<char>(out), {}};
}

/// A bench with a running context of each library. Tasks that it makes last as long as it does.
class CodecBench : public Bench {
public:
    static constexpr uint8_t kLogTasks = 8;
    static constexpr uint32_t kTasks = 1 << kLogTasks;
    static constexpr auto kIgnore = [](auto*, doca_data, doca_data) {};

    CodecBench() {
        sha = get(doca_sha_create, device);
        defer([this] { return doca_sha_destroy(sha); });
        ok(doca_sha_task_hash_set_conf(sha, kIgnore, kIgnore, kLogTasks));
        ok(doca_sha_task_partial_hash_set_conf(sha, kIgnore, kIgnore, kLogTasks));
        start(doca_sha_as_ctx(sha));
        compress = get(doca_compress_create, device);
        defer([this] { return doca_compress_destroy(compress); });
        ok(doca_compress_task_compress_deflate_set_conf(compress, kIgnore, kIgnore, kTasks));
        ok(doca_compress_task_decompress_deflate_set_conf(compress, kIgnore, kIgnore, kTasks));
        ok(doca_compress_task_decompress_lz4_block_set_conf(compress, kIgnore, kIgnore, kTasks));
        ok(doca_compress_task_decompress_lz4_stream_set_conf(compress, kIgnore, kIgnore, kTasks));
        start(doca_compress_as_ctx(compress));
        aes = get(doca_aes_gcm_create, device);
        defer([this] { return doca_aes_gcm_destroy(aes); });
        ok(doca_aes_gcm_task_encrypt_set_conf(aes, kIgnore, kIgnore, kTasks));
        ok(doca_aes_gcm_task_decrypt_set_conf(aes, kIgnore, kIgnore, kTasks));
        start(doca_aes_gcm_as_ctx(aes));
    }

    /// A task under both its types.
    template <class T>
    struct Made {
        T* typed;
        doca_task* task;
        operator T*() const { return typed; }
        operator doca_task*() const { return task; }
    };

    template <class T, class... Arguments>
    Made<T> make(auto alloc_init, doca_task* (*as_task)(T*), Arguments... arguments) {
        T* typed = nullptr;
        ok(alloc_init(arguments..., {}, &typed));
        defer([task = as_task(typed)] { return doca_task_free(task), DOCA_SUCCESS; });
        return {typed, as_task(typed)};
    }

    auto hash(doca_sha_algorithm algorithm, const doca_buf* from, doca_buf* to) {
        return make(doca_sha_task_hash_alloc_init, doca_sha_task_hash_as_task, sha, algorithm, from, to);
    }
    auto partial_hash(doca_sha_algorithm algorithm, const doca_buf* from, doca_buf* to) {
        return make(doca_sha_task_partial_hash_alloc_init, doca_sha_task_partial_hash_as_task, sha, algorithm, from,
                    to);
    }
    auto deflate(const doca_buf* from, doca_buf* to) {
        return make(doca_compress_task_compress_deflate_alloc_init, doca_compress_task_compress_deflate_as_task,
                    compress, from, to);
    }
    auto inflate(const doca_buf* from, doca_buf* to) {
        return make(doca_compress_task_decompress_deflate_alloc_init, doca_compress_task_decompress_deflate_as_task,
                    compress, from, to);
    }
    auto lz4_block(const doca_buf* from, doca_buf* to) {
        return make(doca_compress_task_decompress_lz4_block_alloc_init, doca_compress_task_decompress_lz4_block_as_task,
                    compress, from, to);
    }
    auto lz4_stream(const doca_buf* from, doca_buf* to, uint8_t checksums = 0, uint8_t independent = 1) {
        return make(doca_compress_task_decompress_lz4_stream_alloc_init,
                    doca_compress_task_decompress_lz4_stream_as_task, compress, checksums, independent, from, to);
    }

    struct Sealing {
        doca_aes_gcm_key* key;
        Bytes iv = Bytes(12, 1);
        uint32_t tag_size = 16;
        uint32_t aad_size = 0;
    };
    doca_aes_gcm_key* key(const Bytes& raw = Bytes(32, 7)) {
        doca_aes_gcm_key* made = nullptr;
        ok(doca_aes_gcm_key_create(aes, raw.data(), raw.size() == 16 ? DOCA_AES_GCM_KEY_128 : DOCA_AES_GCM_KEY_256,
                                   &made));
        defer([made] { return doca_aes_gcm_key_destroy(made); });
        return made;
    }
    auto encrypt(const doca_buf* from, doca_buf* to, const Sealing& how) {
        return make(doca_aes_gcm_task_encrypt_alloc_init, doca_aes_gcm_task_encrypt_as_task, aes, from, to, how.key,
                    how.iv.data(), static_cast<uint32_t>(how.iv.size()), how.tag_size, how.aad_size);
    }
    auto decrypt(const doca_buf* from, doca_buf* to, const Sealing& how) {
        return make(doca_aes_gcm_task_decrypt_alloc_init, doca_aes_gcm_task_decrypt_as_task, aes, from, to, how.key,
                    how.iv.data(), static_cast<uint32_t>(how.iv.size()), how.tag_size, how.aad_size);
    }

    doca_error_t run(doca_task* task) const {
        ok(doca_task_submit(task));
        drain();
        return doca_task_get_status(task);
    }

    /// What goes to stderr while the task runs to its success. Findings do.
    std::string printed_by(doca_task* task) const {
        testing::internal::CaptureStderr();
        const doca_error_t status = run(task);
        std::string text = testing::internal::GetCapturedStderr();
        ok(status);
        return text;
    }

    /// A buffer without data.
    doca_buf* nothing() { return destination(1); }
    doca_buf* source_of(const Bytes& bytes) { return bytes.empty() ? nothing() : source(bytes); }
    /// The whole span of a buffer.
    static Bytes span_of(const doca_buf* buf) {
        const auto* head = static_cast<const uint8_t*>(get(doca_buf_get_head, buf));
        return {head, head + get(doca_buf_get_len, buf)};
    }

    doca_sha* sha;
    doca_compress* compress;
    doca_aes_gcm* aes;

private:
    void start(doca_ctx* context) {
        ok(doca_pe_connect_ctx(engine, context));
        ok(doca_ctx_start(context));
        defer([context] { return doca_ctx_stop(context); });
    }
};

/// Runs under each value of SOFTDPU_CODECS.
class CodecTest : public testing::TestWithParam<const char*>, public ScopedVariable, public CodecBench {
protected:
    CodecTest() : ScopedVariable("SOFTDPU_CODECS", GetParam()) {}

    /// Bytes that lie against an inaccessible page, either before or after them.
    std::span<uint8_t> fenced(const Bytes& bytes, bool fence_follows) {
        const auto page = static_cast<size_t>(::getpagesize());
        const size_t inside = (bytes.size() + page - 1) / page * page;
        auto* pages =
            static_cast<uint8_t*>(::mmap(nullptr, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        if (::mprotect(pages + page, inside, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
        defer([=] { return ::munmap(pages, inside + 2 * page), DOCA_SUCCESS; });
        const std::span placed(pages + page + (fence_follows ? inside - bytes.size() : 0), bytes.size());
        std::ranges::copy(bytes, placed.begin());
        return placed;
    }
    doca_buf* fenced_source(const Bytes& bytes, bool fence_follows) {
        const auto memory = fenced(bytes, fence_follows);
        return list(map(memory), memory, true);
    }
    doca_buf* fenced_destination(size_t room) {
        const auto memory = fenced(Bytes(room), true);
        return list(map(memory), memory, false);
    }
};

#define SOFTDPU_TEST_EACH_CODEC_CHOICE(Suite)                              \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("auto", "portable"), \
                             [](const auto& choice) { return std::string(choice.param); })

}  // namespace softdpu::test
