// SPDX-License-Identifier: Apache-2.0
#include <endian.h>
#include <softdpu/error.h>

#include "libs/codecs/codec_bench.hpp"

namespace softdpu::test {
namespace {

constexpr size_t kGzipHeader = 10;
constexpr size_t kLz4Header = 7;
/// gzip's CRC and length, or LZ4's end mark and checksum.
constexpr size_t kTrailer = 8;

Bytes little_endian(size_t number) {
    Bytes bytes;
    for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<uint8_t>(number >> shift));
    return bytes;
}

Bytes body_of(const Bytes& file, size_t header) { return slice(file, header, file.size() - kTrailer); }
Bytes gzipped(const Bytes& bytes) { return body_of(filter("gzip -n", bytes), kGzipHeader); }
Bytes lz4_blocks_of(const Bytes& bytes, const std::string& flags = "") {
    return body_of(filter("lz4 -c -B4 " + flags, bytes), kLz4Header);
}
Bytes gzip_crc_of(const Bytes& bytes) {
    const Bytes file = filter("gzip -n1", bytes);
    return slice(file, file.size() - 8, file.size() - 4);
}

}  // namespace

class Compress : public CodecTest {};

SOFTDPU_TEST_EACH_CODEC_CHOICE(Compress);

TEST_P(Compress, GivesThePublishedChecksums) {
    doca_buf* packed = destination(100);
    const auto pack = deflate(source({'1', '2', '3', '4', '5', '6', '7', '8', '9'}), packed);
    const auto unpack = inflate(packed, destination(9));
    ok(run(pack));
    ok(run(unpack));
    EXPECT_EQ(doca_compress_task_compress_deflate_get_crc_cs(pack), 0xCBF43926);
    EXPECT_EQ(doca_compress_task_decompress_deflate_get_crc_cs(unpack), 0xCBF43926);
    EXPECT_EQ(doca_compress_task_compress_deflate_get_adler_cs(pack), 0x091E01DE);
    EXPECT_EQ(doca_compress_task_decompress_deflate_get_adler_cs(unpack), 0x091E01DE);
}

TEST_P(Compress, DeflateOfAnyListsAgreesWithGzip) {
    std::mt19937 random(3);
    for (uint32_t round = 0; round < 18; ++round) {
        const size_t size = 1 + random() % (size_t{2} << round);
        const Bytes plain = round % 3 == 0 ? random_bytes(size, round) : prose(size, round);
        doca_buf* packed = destination(size + 1000, some_cuts(size, random));
        const auto pack = deflate(source(plain, some_cuts(size, random)), packed);
        ok(run(pack));
        const Bytes theirs = filter("gzip -n", plain);
        const Bytes ours = slice(theirs, 0, kGzipHeader) + data_of(packed) +
                           little_endian(doca_compress_task_compress_deflate_get_crc_cs(pack)) + little_endian(size);
        EXPECT_TRUE(filter("gzip -d", ours) == plain) << round;
        if (round % 3 != 0 && size > 10000) {
            EXPECT_LT(ours.size(), size / 2);
        }

        const Bytes stream = body_of(theirs, kGzipHeader);
        doca_buf* unpacked = destination(size, some_cuts(size, random));
        ok(run(inflate(source(stream, some_cuts(stream.size(), random)), unpacked)));
        EXPECT_TRUE(data_of(unpacked) == plain) << round;
    }
}

TEST_P(Compress, DeflateFitsWhereLibdeflateDoesAndStaysInsideItsBuffers) {
    const ScopedVariable choice("SOFTDPU_CODECS", "portable");
    CodecBench portable;
    std::mt19937 random(7);
    bool differed = false;
    for (uint32_t round = 0; round < 36; ++round) {
        const size_t size = 2000 + random() % (size_t{4000} << round % 7);
        const Bytes plain = round % 3 == 0   ? prose(size, round)
                            : round % 3 == 1 ? random_bytes(size, round)
                                             : Bytes(size / 2) + prose(size / 2, round);
        doca_buf* theirs = portable.destination(2 * size);
        ok(portable.run(portable.deflate(portable.source(plain), theirs)));
        doca_buf* from = fenced_source(plain, round % 2 == 0);
        constexpr size_t kLibdeflatesSlack = 16;
        for (const size_t room : {data_of(theirs).size() + kLibdeflatesSlack, size + size / 1000 + 16}) {
            doca_buf* packed = fenced_destination(room);
            doca_buf* unpacked = fenced_destination(plain.size());
            ok(run(deflate(from, packed)));
            ok(run(inflate(packed, unpacked)));
            EXPECT_TRUE(data_of(unpacked) == plain) << round;
            differed |= data_of(packed) != data_of(theirs);
        }
        refused(run(deflate(from, fenced_destination(1 + random() % (data_of(theirs).size() / 2)))),
                DOCA_ERROR_IO_FAILED, {"does not fit"});
    }
    EXPECT_EQ(differed, SOFTDPU_HAS_IGZIP && GetParam() == std::string("auto"));
}

TEST_P(Compress, Lz4StreamsOfAnyListsAgreeWithLz4) {
    std::mt19937 random(4);
    for (uint32_t round = 0; round < 8; ++round) {
        const bool checksums = (round & 1) != 0;
        const bool linked = (round & 2) != 0;
        const bool end_mark = (round & 4) != 0;
        // The noise makes a stored block.
        const Bytes plain = prose(65536, round) + random_bytes(65000, round) + prose(70000 + random() % 70000, round);
        const Bytes frame =
            filter(std::string("lz4 -c -B4") + (checksums ? " -BX" : "") + (linked ? " -BD" : ""), plain);
        const Bytes stream = body_of(frame, kLz4Header) + Bytes(end_mark ? 4 : 0);
        doca_buf* to = destination(plain.size(), some_cuts(plain.size(), random));
        const auto task = lz4_stream(source(stream, some_cuts(stream.size(), random)), to, !checksums, linked);
        doca_compress_task_decompress_lz4_stream_set_has_block_checksum(task, checksums);
        doca_compress_task_decompress_lz4_stream_set_are_blocks_independent(task, !linked);
        ok(run(task));
        EXPECT_TRUE(data_of(to) == plain) << round;
        EXPECT_EQ(little_endian(be32toh(doca_compress_task_decompress_lz4_stream_get_xxh_cs(task))),
                  slice(frame, frame.size() - 4, frame.size()));
        EXPECT_EQ(little_endian(doca_compress_task_decompress_lz4_stream_get_crc_cs(task)), gzip_crc_of(plain));
    }
}

TEST_P(Compress, AnLz4BlockAgreesWithLz4) {
    const Bytes plain = prose(50000, 1);
    const Bytes frame = filter("lz4 -c", plain);
    doca_buf* from = source(body_of(frame, kLz4Header + 4), {100});
    doca_buf* to = destination(plain.size());
    const auto task = lz4_block(from, to);
    ok(run(task));
    EXPECT_TRUE(data_of(to) == plain);
    EXPECT_EQ(little_endian(be32toh(doca_compress_task_decompress_lz4_block_get_xxh_cs(task))),
              slice(frame, frame.size() - 4, frame.size()));
    EXPECT_EQ(little_endian(doca_compress_task_decompress_lz4_block_get_crc_cs(task)), gzip_crc_of(plain));
    refused(run(lz4_block(from, destination(49999))), DOCA_ERROR_IO_FAILED, {"does not fit", "49999"});
    refused(run(lz4_block(source(Bytes(9, 0x0F)), destination(999))), DOCA_ERROR_IO_FAILED, {"corrupt"});
}

TEST_P(Compress, OutputFollowsTheDestinationsDataEvenOverTheSource) {
    const Bytes plain = prose(5000, 1);
    const Bytes stream = gzipped(plain);
    const auto memory = keep(Bytes{7} + stream + Bytes(5000));
    doca_mmap* mmap = map(memory);
    doca_buf* to = list(mmap, memory, false);
    ok(doca_buf_set_data(to, memory.data(), 1));
    ok(run(inflate(list(mmap, memory.subspan(1, stream.size()), true), to)));
    EXPECT_EQ(data_of(to), Bytes{7} + plain);
}

TEST(CompressOnEngineThreads, EachErrorCallbackHasItsOwnLastError) {
    const ScopedVariable threads("SOFTDPU_THREADS", "3");
    std::vector<std::string> reasons;
    Bench bench;
    doca_compress* compress = get(doca_compress_create, bench.device);
    bench.defer([compress] { return doca_compress_destroy(compress); });
    const auto record = [](doca_compress_task_decompress_deflate* task, doca_data list, doca_data /*context*/) {
        static_cast<std::vector<std::string>*>(list.ptr)->emplace_back(softdpu_last_error());
        doca_task_free(doca_compress_task_decompress_deflate_as_task(task));
    };
    constexpr uint32_t kCount = 32;
    ok(doca_compress_task_decompress_deflate_set_conf(compress, record, record, kCount));
    doca_ctx* context = doca_compress_as_ctx(compress);
    ok(doca_pe_connect_ctx(bench.engine, context));
    ok(doca_ctx_start(context));
    bench.defer([context] { return doca_ctx_stop(context); });
    for (size_t size = 1; size <= kCount; ++size) {
        doca_compress_task_decompress_deflate* task = nullptr;
        ok(doca_compress_task_decompress_deflate_alloc_init(compress, bench.source(Bytes(size, 0xFF)),
                                                            bench.destination(64), {.ptr = &reasons}, &task));
        ok(doca_task_submit(doca_compress_task_decompress_deflate_as_task(task)));
    }
    bench.drain();
    ASSERT_EQ(reasons.size(), kCount);
    for (size_t size = 1; size <= kCount; ++size)
        EXPECT_THAT(reasons[size - 1], testing::HasSubstr("stream of " + std::to_string(size) + " bytes is corrupt"));
    EXPECT_EQ(take_log().size(), kCount);
}

TEST_P(Compress, BadStreamsFailWithTheirCause) {
    constexpr doca_error_t kFailed = DOCA_ERROR_IO_FAILED;
    const Bytes plain = prose(100000, 1);
    doca_buf* to = destination(plain.size());
    doca_buf* small = destination(plain.size() - 1);
    const Bytes deflated = gzipped(plain);
    refused(run(inflate(source(deflated), small)), kFailed, {"does not fit", "99999"});
    refused(run(inflate(source(slice(deflated, 0, 500)), to)), kFailed, {"truncated"});
    refused(run(inflate(source(filter("gzip", plain)), to)), kFailed, {"gzip"});
    refused(run(deflate(source(random_bytes(plain.size(), 1)), small)), kFailed, {"does not fit"});
    refused(run(inflate(nothing(), to)), DOCA_ERROR_INVALID_VALUE, {"0 bytes"});

    Bytes blocks = lz4_blocks_of(plain, "-BX");
    refused(run(lz4_stream(source(blocks), small, 1)), kFailed, {"does not fit"});
    refused(run(lz4_stream(source(slice(blocks, 0, blocks.size() - 1)), to, 1)), kFailed, {"truncated"});
    refused(run(lz4_stream(source(blocks + Bytes(8)), to, 1)), kFailed, {"4 bytes after its end mark"});
    blocks[50] ^= 1;
    refused(run(lz4_stream(source(blocks), to, 1)), kFailed, {"offset 0", "checksum"});
    refused(run(lz4_stream(source(lz4_blocks_of(plain, "-BD")), to)), kFailed, {"depends on the block before"});
    refused(run(lz4_stream(source(filter("lz4 -c", plain)), to)), kFailed, {"frame's header"});
    refused(run(lz4_stream(source(lz4_blocks_of(random_bytes(plain.size(), 1))), small)), kFailed, {"does not fit"});
    EXPECT_TRUE(data_of(to).empty() && data_of(small).empty());
    refused(doca_compress_destroy(compress), DOCA_ERROR_IN_USE);
}

TEST_P(Compress, BytesAfterADeflateStreamAreAFinding) {
    const Bytes plain = prose(1000, 1);
    doca_buf* to = destination(5000);
    EXPECT_EQ(printed_by(inflate(source(gzipped(plain)), to)), "");
    EXPECT_THAT(printed_by(inflate(source(gzipped(plain) + Bytes(7, 1), {9}), to)),
                testing::AllOf(testing::HasSubstr("[input-left-over]"), testing::HasSubstr("7 bytes")));
    EXPECT_TRUE(data_of(to) == plain + plain);
}

TEST_P(Compress, AnLz4MatchAtDistanceZeroFailsWhereverItIs) {
    std::mt19937 random(5);
    const auto extension = [](size_t length) {
        return length < 15 ? Bytes()
                           : Bytes((length - 15) / 255, 255) + Bytes(1, static_cast<uint8_t>((length - 15) % 255));
    };
    for (uint32_t round = 0; round < 40; ++round) {
        const uint8_t filler = round % 2;  // Zeros look like such a match, in the source and in the output.
        Bytes block;
        std::vector<size_t> distances;
        size_t size = 12;
        for (size_t count = 1 + random() % 6; count > 0; --count) {
            const size_t literals = 1 + random() % (2 << random() % 10);
            const size_t match = random() % (1 << random() % 10);
            block.push_back(static_cast<uint8_t>(std::min<size_t>(literals, 15) << 4 | std::min<size_t>(match, 15)));
            block = block + extension(literals) + Bytes(literals, filler);
            distances.push_back(block.size());
            block = block + Bytes{1, 0} + extension(match);
            size += literals + match + 4;
        }
        block = block + Bytes{0xC0} + Bytes(12, filler);
        doca_buf* to = destination(size + round % 4 / 2 * 100);
        ok(run(lz4_block(source(block), to)));
        EXPECT_TRUE(data_of(to) == Bytes(size, filler)) << round;
        ok(doca_buf_reset_data_len(to));
        block[distances[random() % distances.size()]] = 0;
        refused(run(lz4_block(source(block), to)), DOCA_ERROR_IO_FAILED, {"distance 0"});
        refused(run(lz4_stream(source(little_endian(block.size()) + block), to)), DOCA_ERROR_IO_FAILED, {"distance 0"});
    }
}

TEST_P(Compress, EveryTruncationFailsAndNoDamageLeavesTheDestination) {
    const Bytes plain = prose(150, 2) + prose(150, 2);
    const auto memory = keep(Bytes(500, kUntouched));
    doca_buf* to = list(map(memory), memory.subspan(50, 400), false);
    const auto damage = [&](const Bytes& good, const auto& make_task) {
        doca_buf* from = source(good);
        doca_task* task = make_task(from);
        auto* bytes = static_cast<uint8_t*>(get(doca_buf_get_data, from));
        for (size_t at = 1; at < good.size(); ++at) {
            ok(doca_buf_set_data(from, bytes, at));
            refused(run(task), DOCA_ERROR_IO_FAILED);
            ok(doca_buf_set_data(from, bytes, good.size()));
            bytes[at] ^= 0xC3;
            const doca_error_t status = run(task);
            if (status != DOCA_SUCCESS) refused(status, DOCA_ERROR_IO_FAILED);
            bytes[at] = good[at];
            ok(doca_buf_reset_data_len(to));
        }
    };
    damage(gzipped(plain), [&](doca_buf* from) { return inflate(from, to); });
    damage(lz4_blocks_of(plain), [&](doca_buf* from) { return lz4_stream(from, to); });
    EXPECT_EQ(std::ranges::count(memory.first(50), kUntouched) + std::ranges::count(memory.last(50), kUntouched), 100);
}

}  // namespace softdpu::test
