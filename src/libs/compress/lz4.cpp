// SPDX-License-Identifier: Apache-2.0
// A stream is a run of blocks, each a little-endian size, that many bytes, and perhaps their xxHash-32.
#include <endian.h>
#include <lz4.h>
#include <xxhash.h>

#include "libs/compress/compress.hpp"

namespace softdpu::compress {
namespace {

constexpr size_t kWord = sizeof(uint32_t);
constexpr uint32_t kFrameMagic = 0x184D2204;
/// Set in a block's size if the block is not compressed.
constexpr uint32_t kStoredFlag = 1U << 31;
constexpr size_t kWindow = 64 << 10;

uint32_t word_at(Input input, size_t offset) {
    uint32_t word = 0;
    std::memcpy(&word, input.data() + offset, kWord);
    return le32toh(word);
}

uint32_t xxh32(Input bytes) { return XXH32(bytes.data(), bytes.size(), 0); }

Checksums lz4_checksums(const Compress& context, Input bytes) {
    return {.crc = context.crc32(bytes), .xxh = htobe32(xxh32(bytes))};
}

/// Walks the sequences of a block that liblz4 has accepted, and that therefore ends with literals.
bool has_zero_offset(Input block) {
    constexpr size_t kLong = 15;
    size_t at = 0;
    const auto length_from = [&](size_t length) {
        for (uint8_t more = length == kLong ? UINT8_MAX : 0; more == UINT8_MAX && at < block.size(); length += more)
            more = block[at++];
        return length;
    };
    while (at < block.size()) {
        const uint8_t token = block[at++];
        const size_t literals = length_from(token >> 4);
        at += literals + 2;
        if (at > block.size()) break;
        if ((block[at - 2] | block[at - 1]) == 0) return true;
        length_from(token & kLong);
    }
    return false;
}

bool has_four_zeros(Input bytes) {
    constexpr size_t kStride = 512;
    const auto* zero = static_cast<const uint8_t*>(std::memchr(bytes.data(), 0, bytes.size()));
    const size_t rest = zero != nullptr ? bytes.data() + bytes.size() - zero : 0;
    uint8_t least = UINT8_MAX;
    for (size_t i = 3; i < rest && least != 0;) {
        for (const size_t end = std::min(rest, i + kStride); i < end; ++i)
            least = std::min<uint8_t>(least, zero[i - 3] | zero[i - 2] | zero[i - 1] | zero[i]);
    }
    return least == 0;
}

/// The format forbids a match at offset 0, and liblz4 gives four zeros or more for it. Looking for those is quicker
/// than walking the block, unless that has few sequences.
bool has_invalid_match(Input block, Input decompressed) {
    const bool has_few_sequences = block.size() >= decompressed.size() || block.size() < decompressed.size() / 32;
    return (has_few_sequences || has_four_zeros(decompressed)) && has_zero_offset(block);
}

Status fail_truncated(Input stream, size_t offset) {
    if (offset == 0 && stream.size() >= kWord && word_at(stream, 0) == kFrameMagic)
        return fail(DOCA_ERROR_IO_FAILED, "the source begins with an LZ4 frame's header; pass only the frame's blocks");
    return fail(DOCA_ERROR_IO_FAILED, "the LZ4 stream is truncated: its {} bytes end inside the block at offset {}",
                stream.size(), offset);
}

}  // namespace

Status Lz4Task::decompress_block(Input block, size_t offset, Output output, size_t history, size_t& written) const {
    const auto* from = reinterpret_cast<const char*>(block.data());
    char* to = reinterpret_cast<char*>(output.data()) + written;
    const auto length = static_cast<int>(block.size());
    const auto room = static_cast<int>(output.size() - written);
    const auto dictionary_size = static_cast<int>(history);
    if (const int size = LZ4_decompress_safe_usingDict(from, to, length, room, to - dictionary_size, dictionary_size);
        size >= 0) {
        if (size > 0 && has_invalid_match(block, output.subspan(written, size)))
            return fail(DOCA_ERROR_IO_FAILED, "the LZ4 block at offset {} is corrupt: it has a match at distance 0",
                        offset);
        written += static_cast<size_t>(size);
        return DOCA_SUCCESS;
    }
    // LZ4 has one code for all failures. If a partial decode fills the room, the block is valid but too long.
    if (LZ4_decompress_safe_partial_usingDict(from, to, length, room, room, to - dictionary_size, dictionary_size) ==
        room)
        return fail_overflow();
    return fail(DOCA_ERROR_IO_FAILED, "the LZ4 block at offset {} is corrupt or truncated{}", offset,
                written > 0 && history == 0 ? ", or depends on the block before it" : "");
}

Status Lz4BlockTask::transform(Input input, Output& output) {
    size_t written = 0;
    SOFTDPU_TRY(decompress_block(input, 0, output, 0, written));
    output = output.first(written);
    checksums = lz4_checksums(compress_context(), output);
    return DOCA_SUCCESS;
}

Status Lz4StreamTask::transform(Input input, Output& output) {
    const size_t trailer = has_block_checksum ? kWord : 0;
    size_t written = 0;
    for (size_t offset = 0; offset < input.size();) {
        if (input.size() - offset < kWord) return fail_truncated(input, offset);
        const uint32_t header = word_at(input, offset);
        const Input rest = input.subspan(offset + kWord);
        if (header == 0) {
            if (rest.empty()) break;
            return fail(DOCA_ERROR_IO_FAILED, "the LZ4 stream has {} bytes after its end mark at offset {}",
                        rest.size(), offset);
        }
        const size_t size = header & ~kStoredFlag;
        if (rest.size() < size + trailer) return fail_truncated(input, offset);
        const Input block = rest.first(size);
        if (has_block_checksum && word_at(rest, size) != xxh32(block))
            return fail(DOCA_ERROR_IO_FAILED, "the LZ4 block at offset {} does not match its checksum", offset);
        if ((header & kStoredFlag) != 0) {
            if (size > output.size() - written) return fail_overflow();
            std::memcpy(output.data() + written, block.data(), size);
            written += size;
        } else {
            SOFTDPU_TRY(decompress_block(block, offset, output, are_blocks_independent ? 0 : std::min(written, kWindow),
                                         written));
        }
        offset += kWord + size + trailer;
    }
    output = output.first(written);
    checksums = lz4_checksums(compress_context(), output);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::compress
