// SPDX-License-Identifier: Apache-2.0
#include "libs/compress/compress.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::compress {
namespace {

/// The fastest level that compresses: a program that offloads this work wants speed first.
constexpr int kLevel = 1;
/// igzip takes 10 us to make its Huffman codes, so libdeflate is faster on less than this.
constexpr size_t kLeastForIgzip = 4096;

Checksums deflate_checksums(const Compress& context, Input bytes) {
    return {.crc = context.crc32(bytes), .adler = libdeflate_adler32(1, bytes.data(), bytes.size())};
}

Status fail_no_codec() { return fail(DOCA_ERROR_NO_MEMORY, "there is no memory for deflate's tables"); }

}  // namespace

Status DeflateTask::run_igzip(Input input, Output output, size_t& size) const {
    const Igzip& igzip = *compress_context().igzip;
    const auto workspace = compress_context().igzip_workspaces.acquire();
    if (workspace && !*workspace) workspace->reset(std::calloc(1, igzip.workspace_size));
    if (!workspace || !*workspace) return fail_no_codec();
    size = igzip.deflate(workspace->get(), input, output);
    return DOCA_SUCCESS;
}

Status DeflateTask::run_libdeflate(Input input, Output output, size_t& size) const {
    const auto codec = compress_context().compressors.acquire();
    if (codec && !*codec) codec->reset(libdeflate_alloc_compressor(kLevel));
    if (!codec || !*codec) return fail_no_codec();
    size = libdeflate_deflate_compress(codec->get(), input.data(), input.size(), output.data(), output.size());
    return DOCA_SUCCESS;
}

Status DeflateTask::transform(Input input, Output& output) {
    size_t size = 0;
    if (compress_context().igzip != nullptr && input.size() >= kLeastForIgzip)
        SOFTDPU_TRY(run_igzip(input, output, size));
    // libdeflate's stream is a little shorter, so it may fit where igzip's does not.
    if (size == 0) SOFTDPU_TRY(run_libdeflate(input, output, size));
    if (size == 0) return fail_overflow();
    output = output.first(size);
    checksums = deflate_checksums(compress_context(), input);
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
    checksums = deflate_checksums(compress_context(), output);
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
