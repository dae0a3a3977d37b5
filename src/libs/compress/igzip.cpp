// SPDX-License-Identifier: Apache-2.0
#include "libs/compress/igzip.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

namespace {

struct Workspace {
    isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
};

size_t deflate(void* memory, std::span<const uint8_t> input, std::span<uint8_t> output) {
    auto& [stream, level_buffer] = *static_cast<Workspace*>(memory);
    isal_deflate_stateless_init(&stream);
    stream.level = 1;  // Level 0 has one Huffman code for all data, and its output is a sixth longer.
    stream.level_buf = level_buffer;
    stream.level_buf_size = sizeof(level_buffer);
    stream.end_of_stream = 1;
    stream.next_in = const_cast<uint8_t*>(input.data());
    stream.avail_in = static_cast<uint32_t>(input.size());
    stream.next_out = output.data();
    stream.avail_out = static_cast<uint32_t>(output.size());
    return isal_deflate_stateless(&stream) == COMP_OK ? stream.total_out : 0;
}

uint32_t crc32(std::span<const uint8_t> bytes) { return crc32_gzip_refl(0, bytes.data(), bytes.size()); }

}  // namespace

constinit const softdpu::compress::Igzip softdpu_igzip{sizeof(Workspace), deflate, crc32};
