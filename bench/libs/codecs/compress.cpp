// SPDX-License-Identifier: Apache-2.0
// Each peer also computes the task's checksums, with the fastest library for each: ISA-L's CRC-32, and libdeflate's
// Adler-32.
#include <doca_compress.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <xxhash.h>

#include "libs/codecs/arena.hpp"
#include "libs/codecs/libraries.hpp"

namespace softdpu::bench {
namespace {

/// Opened after the product has loaded the system's copy, which it would otherwise take this one for.
void* peer_isal() {
    static void* const library = open_library(SOFTDPU_PEER_ISAL);
    return library;
}

uint32_t adler_of(Span bytes) { return libdeflate_adler32(1, bytes.data(), bytes.size()); }
uint32_t xxh_of(Span bytes) { return XXH32(bytes.data(), bytes.size(), 0); }

enum class Plain { kInput, kOutput };

template <class Codec>
Transform with_checksums(Plain plain, uint32_t (*second)(Span), const Codec& codec) {
    return [=, crc = SOFTDPU_FUNCTION_OF(peer_isal(), crc32_gzip_refl)](size_t number, Span from, Span to) {
        const size_t length = codec(number, from, to);
        const Span bytes = plain == Plain::kInput ? from : to.first(length);
        asm volatile("" : : "r"(crc(0, bytes.data(), bytes.size()) ^ second(bytes)));  // Nobody else reads them.
        return length;
    };
}

auto libdeflate_deflater(int level) {
    return [state = libdeflate_alloc_compressor(level)](size_t, Span from, Span to) {
        return libdeflate_deflate_compress(state, from.data(), from.size(), to.data(), to.size());
    };
}

auto libdeflate_inflater() {
    return [state = libdeflate_alloc_decompressor()](size_t, Span from, Span to) {
        size_t length = 0;
        libdeflate_deflate_decompress(state, from.data(), from.size(), to.data(), to.size(), &length);
        return length;
    };
}

void point_at(auto& stream, Span from, Span to) {
    stream.next_in = from.data();
    stream.avail_in = static_cast<uint32_t>(from.size());
    stream.next_out = to.data();
    stream.avail_out = static_cast<uint32_t>(to.size());
}

auto igzip_deflater() {
    return [begin = SOFTDPU_FUNCTION_OF(peer_isal(), isal_deflate_stateless_init),
            run = SOFTDPU_FUNCTION_OF(peer_isal(), isal_deflate_stateless), stream = new isal_zstream(),
            tables = new uint8_t[ISAL_DEF_LVL1_DEFAULT]()](size_t, Span from, Span to) -> size_t {
        begin(stream);
        point_at(*stream, from, to);
        stream->level = 1;
        stream->level_buf = tables;
        stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
        stream->end_of_stream = 1;
        return run(stream) == COMP_OK ? stream->total_out : 0;
    };
}

auto igzip_inflater() {
    return [begin = SOFTDPU_FUNCTION_OF(peer_isal(), isal_inflate_init),
            run = SOFTDPU_FUNCTION_OF(peer_isal(), isal_inflate_stateless),
            state = new inflate_state()](size_t, Span from, Span to) -> size_t {
        begin(state);
        point_at(*state, from, to);
        return run(state) == ISAL_DECOMP_OK ? state->total_out : 0;
    };
}

char* text_of(Span bytes) { return reinterpret_cast<char*>(bytes.data()); }
int int_size(Span bytes) { return static_cast<int>(bytes.size()); }

size_t make_lz4_block(size_t /*number*/, Span from, Span to) {
    return LZ4_compress_default(text_of(from), text_of(to), int_size(from), int_size(to));
}

size_t read_lz4_block(size_t /*number*/, Span from, Span to) {
    return LZ4_decompress_safe(text_of(from), text_of(to), int_size(from), int_size(to));
}

/// A frame of independent blocks of 64 KiB.
std::vector<uint8_t> lz4_frame_of(Span bytes) {
    LZ4F_preferences_t preferences{};
    preferences.frameInfo.blockMode = LZ4F_blockIndependent;
    std::vector<uint8_t> frame(LZ4F_compressFrameBound(bytes.size(), &preferences));
    frame.resize(LZ4F_compressFrame(frame.data(), frame.size(), bytes.data(), bytes.size(), &preferences));
    return frame;
}

size_t make_lz4_stream(size_t /*number*/, Span from, Span to) {
    const std::vector<uint8_t> frame = lz4_frame_of(from);
    return std::copy(frame.begin() + LZ4F_HEADER_SIZE_MIN, frame.end(), to.begin()) - to.begin();
}

auto lz4_stream_reader() {
    LZ4F_dctx* state = nullptr;
    LZ4F_createDecompressionContext(&state, LZ4F_VERSION);
    return [state, empty_frame = lz4_frame_of({})](size_t, Span from, Span to) {
        size_t read = LZ4F_HEADER_SIZE_MIN;
        size_t written = 0;
        LZ4F_decompress(state, to.data(), &written, empty_frame.data(), &read, nullptr);
        read = from.size();
        written = to.size();
        LZ4F_decompress(state, to.data(), &written, from.data(), &read, nullptr);
        return written;
    };
}

}  // namespace

void race_compress(const Arena& arena) {
    doca_compress* compress = nullptr;
    ok(doca_compress_create(arena.device, &compress));
    ok(doca_compress_task_compress_deflate_set_conf(compress, Arena::kCount, Arena::kCount, Arena::kTasks));
    ok(doca_compress_task_decompress_deflate_set_conf(compress, Arena::kCount, Arena::kCount, Arena::kTasks));
    ok(doca_compress_task_decompress_lz4_block_set_conf(compress, Arena::kCount, Arena::kCount, Arena::kTasks));
    ok(doca_compress_task_decompress_lz4_stream_set_conf(compress, Arena::kCount, Arena::kCount, Arena::kTasks));
    arena.start(doca_compress_as_ctx(compress));
    const auto maker = [compress](auto alloc_init, auto as_task, auto... flags) {
        return [=](size_t, doca_buf* from, doca_buf* to) {
            return task_of(alloc_init, as_task, compress, flags..., from, to);
        };
    };
    constexpr int kUsualLevel = 6;
    arena.run({.name = "deflate",
               .make_task =
                   maker(doca_compress_task_compress_deflate_alloc_init, doca_compress_task_compress_deflate_as_task),
               .peers = {{"libdeflate", with_checksums(Plain::kInput, adler_of, libdeflate_deflater(1))},
                         {"igzip", with_checksums(Plain::kInput, adler_of, igzip_deflater())}},
               .decode = libdeflate_inflater(),
               .data = kDataKinds});
    arena.run({.name = "inflate",
               .make_task = maker(doca_compress_task_decompress_deflate_alloc_init,
                                  doca_compress_task_decompress_deflate_as_task),
               .peers = {{"libdeflate", with_checksums(Plain::kOutput, adler_of, libdeflate_inflater())},
                         {"igzip", with_checksums(Plain::kOutput, adler_of, igzip_inflater())}},
               .encode = libdeflate_deflater(kUsualLevel),
               .data = kDataKinds});
    arena.run({.name = "LZ4 block",
               .make_task = maker(doca_compress_task_decompress_lz4_block_alloc_init,
                                  doca_compress_task_decompress_lz4_block_as_task),
               .peers = {{"liblz4", with_checksums(Plain::kOutput, xxh_of, read_lz4_block)}},
               .encode = make_lz4_block,
               .data = kDataKinds});
    arena.run({.name = "LZ4 stream",
               .make_task = maker(doca_compress_task_decompress_lz4_stream_alloc_init,
                                  doca_compress_task_decompress_lz4_stream_as_task, uint8_t{0}, uint8_t{1}),
               .peers = {{"liblz4", with_checksums(Plain::kOutput, xxh_of, lz4_stream_reader())}},
               .encode = make_lz4_stream,
               .data = kDataKinds});
}

}  // namespace softdpu::bench
