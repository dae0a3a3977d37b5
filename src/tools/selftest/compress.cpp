// SPDX-License-Identifier: Apache-2.0
#include <doca_compress.h>

#include "runtime/base/text.hpp"
#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

std::string selftest_compress(Fixture& fixture) {
    const Device& device = self(fixture.device);
    const bool inflates = device[Cap::kDecompressDeflate] != 0;
    const bool deflates = inflates && device[Cap::kCompressDeflate] != 0;
    const bool has_blocks = device[Cap::kDecompressLz4Block] != 0;
    const bool has_streams = device[Cap::kDecompressLz4Stream] != 0;
    if (!inflates && !has_blocks && !has_streams) skip("the profile has no decompression engine");
    doca_compress* compress = nullptr;
    check(doca_compress_create(fixture.device, &compress));
    fixture.defer(doca_compress_destroy, compress);
    if (inflates) check(doca_compress_task_decompress_deflate_set_conf(compress, kIgnoreTask, kIgnoreTask, 1));
    if (deflates) check(doca_compress_task_compress_deflate_set_conf(compress, kIgnoreTask, kIgnoreTask, 1));
    if (has_blocks) check(doca_compress_task_decompress_lz4_block_set_conf(compress, kIgnoreTask, kIgnoreTask, 1));
    if (has_streams) check(doca_compress_task_decompress_lz4_stream_set_conf(compress, kIgnoreTask, kIgnoreTask, 1));
    fixture.start(doca_compress_as_ctx(compress));

    // The streams below are what the gzip and lz4 programs make of these bytes.
    const std::vector<uint8_t> plain(32, 'a');
    const auto stream = [&](std::string_view hex) { return fixture.buffer(bytes_of_hex(hex), hex.size() / 2); };
    std::string checked;
    const auto expand = [&]<class T>(std::string_view name, const doca_buf* from, auto alloc_init,
                                     doca_task* (*as_task)(T*), auto... flags) {
        doca_buf* to = fixture.empty_buffer(plain.size());
        T* task = nullptr;
        check(alloc_init(compress, flags..., from, to, {}, &task));
        fixture.run(as_task(task));
        expect(Fixture::data_of(to) == plain, "the decompressed bytes are wrong");
        append_item(checked, name);
    };
    const auto inflate = [&](std::string_view name, const doca_buf* from) {
        expand(name, from, doca_compress_task_decompress_deflate_alloc_init,
               doca_compress_task_decompress_deflate_as_task);
    };
    if (deflates) {
        doca_buf* packed = fixture.empty_buffer(64);
        doca_compress_task_compress_deflate* task = nullptr;
        check(doca_compress_task_compress_deflate_alloc_init(compress, fixture.buffer(plain, plain.size()), packed, {},
                                                             &task));
        fixture.run(doca_compress_task_compress_deflate_as_task(task));
        inflate("deflate", packed);
    }
    if (inflates) inflate("inflate", stream("4b4cc40f00"));
    if (has_blocks) {
        expand("LZ4 block", stream("1f61010007506161616161"), doca_compress_task_decompress_lz4_block_alloc_init,
               doca_compress_task_decompress_lz4_block_as_task);
    }
    if (has_streams) {
        expand("LZ4 stream", stream("0b0000001f610100075061616161613ba73c00"),
               doca_compress_task_decompress_lz4_stream_alloc_init, doca_compress_task_decompress_lz4_stream_as_task,
               uint8_t{1}, uint8_t{1});
    }
    return checked;
}

}  // namespace softdpu::tool
