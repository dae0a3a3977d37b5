// SPDX-License-Identifier: Apache-2.0
// SHA, Compress and AES-GCM tasks, from submit to callback, against their libraries doing the same work on the same
// memory. The libraries' contexts and keys are made once, outside the timing. What is made lasts until the process
// ends.
#include <doca_aes_gcm.h>
#include <doca_buf_inventory.h>
#include <doca_compress.h>
#include <doca_mmap.h>
#include <doca_pe.h>
#include <doca_sha.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <openssl/evp.h>
#include <xxhash.h>

#include <cstdlib>
#include <random>

#include "measure.hpp"

namespace softdpu::bench {
namespace {

using Span = std::span<uint8_t>;

constexpr size_t kSizes[] = {4 << 10, 64 << 10, 1 << 20};
constexpr size_t kArea = 2 << 20;
constexpr int kRounds = 101;
constexpr uint8_t kLogTasks = 5;
constexpr uint32_t kTasks = 1 << kLogTasks;

size_t ended = 0;
constexpr auto kCount = [](auto*, doca_data, doca_data) { ++ended; };

void require(bool holds, const char* what) {
    if (!holds) throw std::runtime_error(what);
}

/// Words of a small vocabulary, the first ones the most often, which deflate shrinks about as it does English.
void write_prose(Span to) {
    std::mt19937 random(1);
    std::vector<std::string> words(2000);
    for (std::string& word : words) {
        for (size_t count = 2 + random() % 8; count > 0; --count) word += static_cast<char>('a' + random() % 26);
        word += ' ';
    }
    for (size_t at = 0; at < to.size();) {
        const size_t among = 1 + random() % (1 + random() % words.size());
        const std::string& word = words[random() % among];
        for (size_t i = 0; i < word.size() && at < to.size(); ++i) to[at++] = word[i];
    }
}

class Arena {
    Span memory_{static_cast<uint8_t*>(std::aligned_alloc(4096, 3 * kArea)), 3 * kArea};

public:
    Arena() {
        require(memory_.data() != nullptr, "there is no memory");
        std::ranges::fill(memory_, 0);
        write_prose(plain);
        doca_devinfo** list = nullptr;
        uint32_t count = 0;
        ok(doca_devinfo_create_list(&list, &count));
        ok(doca_dev_open(list[0], &device));
        ok(doca_devinfo_destroy_list(list));
        ok(doca_pe_create(&engine_));
        ok(doca_buf_inventory_create(1024, &inventory_));
        ok(doca_buf_inventory_start(inventory_));
        ok(doca_mmap_create(&mmap_));
        ok(doca_mmap_set_memrange(mmap_, memory_.data(), memory_.size()));
        ok(doca_mmap_add_dev(mmap_, device));
        ok(doca_mmap_start(mmap_));
    }

    void start(doca_ctx* context) const {
        ok(doca_pe_connect_ctx(engine_, context));
        ok(doca_ctx_start(context));
    }

    /// `make` gives a task for two buffers. `direct` does the same from `input` to `output`, and gives the length,
    /// which with the bytes must agree with the task's. Rates count `size` bytes.
    void compare(std::string_view name, size_t size, Span input, const auto& make, const auto& direct) const {
        doca_buf* from = nullptr;
        doca_buf* to = nullptr;
        ok(doca_buf_inventory_buf_get_by_data(inventory_, mmap_, input.data(), input.size(), &from));
        ok(doca_buf_inventory_buf_get_by_addr(inventory_, mmap_, output.data(), output.size(), &to));
        doca_task* task = make(from, to);
        const Contender ours = [&](size_t count) {
            for (; count > 0; --count) {
                ok(doca_buf_reset_data_len(to));
                ok(doca_task_submit(task));
                for (const size_t before = ended; ended == before;) doca_pe_progress(engine_);
            }
            ok(doca_task_get_status(task));
        };
        const Contender theirs = [&](size_t count) {
            for (; count > 0; --count) direct();
        };
        const Span written = output.first(direct());
        const std::vector<uint8_t> expected(written.begin(), written.end());
        std::ranges::fill(written, 0);
        ours(1);
        size_t length = 0;
        ok(doca_buf_get_data_len(to, &length));
        require(std::ranges::equal(output.first(length), expected), "the task and its library disagree");

        const auto times = race({ours, theirs}, kRounds, 0.002);
        const auto rate = [size](double seconds) { return static_cast<double>(size) / seconds / 1e9; };
        fmt::print("{:<24}{:>8} {:10.0f} {:8.2f} {:13.2f} {:7.3f}x\n", name, size, times[0] * 1e9, rate(times[0]),
                   rate(times[1]), times[1] / times[0]);
        doca_task_free(task);
    }

    doca_dev* device = nullptr;
    const Span plain = memory_.first(kArea);
    /// For the input of a task that undoes something.
    const Span coded = memory_.subspan(kArea, kArea);
    const Span output = memory_.last(kArea);

private:
    doca_pe* engine_ = nullptr;
    doca_buf_inventory* inventory_ = nullptr;
    doca_mmap* mmap_ = nullptr;
};

template <class T>
doca_task* task_of(auto alloc_init, doca_task* (*as_task)(T*), auto... arguments) {
    T* task = nullptr;
    ok(alloc_init(arguments..., {}, &task));
    return as_task(task);
}

void race_sha(const Arena& arena) {
    doca_sha* sha = nullptr;
    ok(doca_sha_create(arena.device, &sha));
    ok(doca_sha_task_hash_set_conf(sha, kCount, kCount, kLogTasks));
    ok(doca_sha_task_partial_hash_set_conf(sha, kCount, kCount, kLogTasks));
    arena.start(doca_sha_as_ctx(sha));
    EVP_MD_CTX* state = EVP_MD_CTX_new();
    using Choice = std::pair<const char*, doca_sha_algorithm>;
    for (const Choice& choice : {Choice{"SHA-1", DOCA_SHA_ALGORITHM_SHA1}, Choice{"SHA-256", DOCA_SHA_ALGORITHM_SHA256},
                                 Choice{"SHA-512", DOCA_SHA_ALGORITHM_SHA512}}) {
        const EVP_MD* method = EVP_MD_fetch(nullptr, choice.first, nullptr);
        for (const size_t size : kSizes) {
            const auto make = [&](doca_buf* from, doca_buf* to) {
                return task_of(doca_sha_task_hash_alloc_init, doca_sha_task_hash_as_task, sha, choice.second, from, to);
            };
            arena.compare(choice.first, size, arena.plain.first(size), make, [&] {
                unsigned length = 0;
                EVP_DigestInit_ex2(state, method, nullptr);
                EVP_DigestUpdate(state, arena.plain.data(), size);
                EVP_DigestFinal_ex(state, arena.output.data(), &length);
                return length;
            });
        }
    }
    EVP_DigestInit_ex2(state, EVP_sha256(), nullptr);
    for (const size_t size : kSizes) {
        const auto make = [&](doca_buf* from, doca_buf* to) {
            return task_of(doca_sha_task_partial_hash_alloc_init, doca_sha_task_partial_hash_as_task, sha,
                           DOCA_SHA_ALGORITHM_SHA256, from, to);
        };
        arena.compare("SHA-256 segment", size, arena.plain.first(size), make, [&] {
            EVP_DigestUpdate(state, arena.plain.data(), size);
            return 0U;
        });
    }
}

void race_aes_gcm(const Arena& arena, const char* name, doca_aes_gcm_key_type type) {
    constexpr uint8_t kKey[32] = {1};
    static uint8_t iv[12];
    static constexpr int kTag = 16;
    doca_aes_gcm* aes = nullptr;
    ok(doca_aes_gcm_create(arena.device, &aes));
    ok(doca_aes_gcm_task_encrypt_set_conf(aes, kCount, kCount, kTasks));
    ok(doca_aes_gcm_task_decrypt_set_conf(aes, kCount, kCount, kTasks));
    arena.start(doca_aes_gcm_as_ctx(aes));
    doca_aes_gcm_key* key = nullptr;
    ok(doca_aes_gcm_key_create(aes, kKey, type, &key));
    EVP_CIPHER_CTX* state = EVP_CIPHER_CTX_new();
    EVP_EncryptInit_ex2(state, EVP_CIPHER_fetch(nullptr, name, nullptr), kKey, nullptr, nullptr);
    const auto encrypt = [&](size_t size, uint8_t* to) {
        int length = 0;
        EVP_EncryptInit_ex2(state, nullptr, nullptr, iv, nullptr);
        EVP_EncryptUpdate(state, to, &length, arena.plain.data(), static_cast<int>(size));
        EVP_EncryptFinal_ex(state, to + size, &length);
        EVP_CIPHER_CTX_ctrl(state, EVP_CTRL_AEAD_GET_TAG, kTag, to + size);
        return size + kTag;
    };
    const auto maker = [&](auto alloc_init, auto as_task) {
        return [=](doca_buf* from, doca_buf* to) {
            return task_of(alloc_init, as_task, aes, from, to, key, iv, 12U, uint32_t{kTag}, 0U);
        };
    };
    for (const size_t size : kSizes) {
        ++iv[0];  // Each message has its own.
        arena.compare(fmt::format("{} encrypt", name), size, arena.plain.first(size),
                      maker(doca_aes_gcm_task_encrypt_alloc_init, doca_aes_gcm_task_encrypt_as_task),
                      [&] { return encrypt(size, arena.output.data()); });
    }
    for (const size_t size : kSizes) {
        const Span sealed = arena.coded.first(encrypt(size, arena.coded.data()));
        arena.compare(fmt::format("{} decrypt", name), size, sealed,
                      maker(doca_aes_gcm_task_decrypt_alloc_init, doca_aes_gcm_task_decrypt_as_task), [&] {
                          int length = 0;
                          EVP_DecryptInit_ex2(state, nullptr, nullptr, iv, nullptr);
                          EVP_DecryptUpdate(state, arena.output.data(), &length, sealed.data(), static_cast<int>(size));
                          EVP_CIPHER_CTX_ctrl(state, EVP_CTRL_AEAD_SET_TAG, kTag, sealed.data() + size);
                          return EVP_DecryptFinal_ex(state, arena.output.data() + size, &length) == 1 ? size : 0;
                      });
    }
}

/// Keeps the compiler from dropping a checksum that nobody reads.
void keep(uint32_t checksum) { asm volatile("" : : "r"(checksum)); }

void race_deflate(const Arena& arena, doca_compress* compress) {
    libdeflate_compressor* compressor = libdeflate_alloc_compressor(1);
    libdeflate_decompressor* decompressor = libdeflate_alloc_decompressor();
    const auto sum = [](const uint8_t* bytes, size_t size) {
        keep(libdeflate_crc32(0, bytes, size) ^ libdeflate_adler32(1, bytes, size));
    };
    const auto deflate = [&](size_t size, Span to) {
        sum(arena.plain.data(), size);
        return libdeflate_deflate_compress(compressor, arena.plain.data(), size, to.data(), to.size());
    };
    for (const size_t size : kSizes) {
        const auto make = [&](doca_buf* from, doca_buf* to) {
            return task_of(doca_compress_task_compress_deflate_alloc_init, doca_compress_task_compress_deflate_as_task,
                           compress, from, to);
        };
        arena.compare("deflate", size, arena.plain.first(size), make, [&] { return deflate(size, arena.output); });
    }
    for (const size_t size : kSizes) {
        const Span stream = arena.coded.first(deflate(size, arena.coded));
        const auto make = [&](doca_buf* from, doca_buf* to) {
            return task_of(doca_compress_task_decompress_deflate_alloc_init,
                           doca_compress_task_decompress_deflate_as_task, compress, from, to);
        };
        arena.compare("inflate", size, stream, make, [&] {
            size_t length = 0;
            libdeflate_deflate_decompress(decompressor, stream.data(), stream.size(), arena.output.data(), kArea,
                                          &length);
            sum(arena.output.data(), length);
            return length;
        });
    }
}

void race_lz4(const Arena& arena, doca_compress* compress) {
    const auto text = [](Span bytes) { return reinterpret_cast<char*>(bytes.data()); };
    const auto sum = [&](size_t size) {
        keep(libdeflate_crc32(0, arena.output.data(), size) ^ XXH32(arena.output.data(), size, 0));
        return size;
    };
    for (const size_t size : kSizes) {
        const int length = LZ4_compress_default(text(arena.plain), text(arena.coded), static_cast<int>(size), kArea);
        const auto make = [&](doca_buf* from, doca_buf* to) {
            return task_of(doca_compress_task_decompress_lz4_block_alloc_init,
                           doca_compress_task_decompress_lz4_block_as_task, compress, from, to);
        };
        arena.compare("LZ4 block", size, arena.coded.first(length), make,
                      [&] { return sum(LZ4_decompress_safe(text(arena.coded), text(arena.output), length, kArea)); });
    }
    LZ4F_dctx* frames = nullptr;
    LZ4F_createDecompressionContext(&frames, LZ4F_VERSION);
    for (const size_t size : kSizes) {
        constexpr size_t kEndMark = 4;
        LZ4F_preferences_t preferences{};
        preferences.frameInfo.blockMode = LZ4F_blockIndependent;
        const size_t length = LZ4F_compressFrame(arena.coded.data(), kArea, arena.plain.data(), size, &preferences);
        const size_t header = LZ4F_headerSize(arena.coded.data(), length);
        const auto make = [&](doca_buf* from, doca_buf* to) {
            return task_of(doca_compress_task_decompress_lz4_stream_alloc_init,
                           doca_compress_task_decompress_lz4_stream_as_task, compress, uint8_t{0}, uint8_t{1}, from,
                           to);
        };
        arena.compare("LZ4 stream", size, arena.coded.subspan(header, length - header - kEndMark), make, [&] {
            size_t read = length;
            size_t written = kArea;
            LZ4F_decompress(frames, arena.output.data(), &written, arena.coded.data(), &read, nullptr);
            return sum(written);
        });
    }
}

void run() {
    const Arena arena;
    fmt::print("{}\n{:<24}{:>8} {:>10} {:>8} {:>13} {:>8}\n", cpu_name(), "task", "bytes", "ns", "GB/s", "library GB/s",
               "ratio");
    race_sha(arena);
    race_aes_gcm(arena, "AES-128-GCM", DOCA_AES_GCM_KEY_128);
    race_aes_gcm(arena, "AES-256-GCM", DOCA_AES_GCM_KEY_256);
    doca_compress* compress = nullptr;
    ok(doca_compress_create(arena.device, &compress));
    ok(doca_compress_task_compress_deflate_set_conf(compress, kCount, kCount, kTasks));
    ok(doca_compress_task_decompress_deflate_set_conf(compress, kCount, kCount, kTasks));
    ok(doca_compress_task_decompress_lz4_block_set_conf(compress, kCount, kCount, kTasks));
    ok(doca_compress_task_decompress_lz4_stream_set_conf(compress, kCount, kCount, kTasks));
    arena.start(doca_compress_as_ctx(compress));
    race_deflate(arena, compress);
    race_lz4(arena, compress);
}

}  // namespace
}  // namespace softdpu::bench

int main() {
    try {
        softdpu::bench::run();
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "softdpu_bench_codecs: {}\n", error.what());
        return 1;
    }
}
