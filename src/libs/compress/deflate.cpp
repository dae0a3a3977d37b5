// SPDX-License-Identifier: Apache-2.0
#include "libs/compress/compress.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::compress {
namespace {

/// The fastest level that compresses: a program that offloads this work wants speed first.
constexpr int kLevel = 1;

Checksums deflate_checksums(Input bytes) {
    return {.crc = libdeflate_crc32(0, bytes.data(), bytes.size()),
            .adler = libdeflate_adler32(1, bytes.data(), bytes.size())};
}

Status fail_no_codec() { return fail(DOCA_ERROR_NO_MEMORY, "there is no memory for libdeflate's tables"); }

}  // namespace

Status DeflateTask::transform(Input input, Output& output) {
    const auto codec = compress_context().compressors.acquire();
    if (codec && !*codec) codec->reset(libdeflate_alloc_compressor(kLevel));
    if (!codec || !*codec) return fail_no_codec();
    const size_t size =
        libdeflate_deflate_compress(codec->get(), input.data(), input.size(), output.data(), output.size());
    if (size == 0) return fail_overflow();
    output = output.first(size);
    checksums = deflate_checksums(input);
    return DOCA_SUCCESS;
}

Status InflateTask::transform(Input input, Output& output) {
    const auto codec = compress_context().decompressors.acquire();
    if (codec && !*codec) codec->reset(libdeflate_alloc_decompressor());
    if (!codec || !*codec) return fail_no_codec();
    size_t read = 0;
    size_t size = 0;
    const libdeflate_result result = libdeflate_deflate_decompress_ex(codec->get(), input.data(), input.size(),
                                                                      output.data(), output.size(), &read, &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return fail_overflow();
    if (result != LIBDEFLATE_SUCCESS) {
        return fail(DOCA_ERROR_IO_FAILED,
                    "the deflate stream of {} bytes is corrupt or truncated, or still has its gzip or zlib header",
                    input.size());
    }
    output = output.first(size);
    checksums = deflate_checksums(output);
    unread_ = input.size() - read;
    return DOCA_SUCCESS;
}

void InflateTask::on_completion() {
    if (const size_t unread = std::exchange(unread_, 0); unread > 0) [[unlikely]] {
        diag::report(diag::Rule::kInputLeftOver, {handle_of<doca_task>(this)},
                     "the deflate stream ended with {} bytes of the source unread; they were not decompressed", unread);
    }
}

}  // namespace softdpu::compress
