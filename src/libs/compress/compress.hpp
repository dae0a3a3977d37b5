// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_compress.h>
#include <libdeflate.h>

#include <cstdlib>
#include <span>

#include "libs/compress/igzip.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/core/memory/flat_operands.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::compress {
class Compress;
class DeflateTask;
class InflateTask;
class Lz4BlockTask;
class Lz4StreamTask;
}  // namespace softdpu::compress

struct doca_compress_task_compress_deflate
    : softdpu::Handle<doca_compress_task_compress_deflate, softdpu::compress::DeflateTask> {};
struct doca_compress_task_decompress_deflate
    : softdpu::Handle<doca_compress_task_decompress_deflate, softdpu::compress::InflateTask> {};
struct doca_compress_task_decompress_lz4_block
    : softdpu::Handle<doca_compress_task_decompress_lz4_block, softdpu::compress::Lz4BlockTask> {};
struct doca_compress_task_decompress_lz4_stream
    : softdpu::Handle<doca_compress_task_decompress_lz4_stream, softdpu::compress::Lz4StreamTask> {};
struct doca_compress : softdpu::Handle<doca_compress, softdpu::compress::Compress> {};

namespace softdpu::compress {

using Input = std::span<const uint8_t>;
using Output = std::span<uint8_t>;

/// Checksums of the uncompressed bytes. A task sets the two that belong to its format.
struct Checksums {
    uint32_t crc = 0;
    uint32_t adler = 0;
    uint32_t xxh = 0;  ///< In network byte order.
};

/// A task whose output's length is known only when it is done.
class CodecTask : public Task {
public:
    Checksums checksums;

protected:
    static constexpr TaskKind kind_of(const char* name, Cap supported) {
        return {
            .name = name, .supported = supported, .max_list_length = Cap::kCompressMaxListLen, .takes_imports = true};
    }

    /// Cuts `output` down to what it wrote, and sets the checksums. Both sizes fit in an int.
    virtual Status transform(Input input, Output& output) = 0;

    Compress& compress_context() const;
    /// Fails because the output is too long, and names the limit that it broke: the destination's room, or the
    /// profile's.
    Status fail_overflow() const;

private:
    Status validate() final;
    Status execute(uint32_t part, uint32_t parts) final;

    size_t length_ = 0;
    size_t room_ = 0;
};

class DeflateTask final : public CodecTask, public doca_compress_task_compress_deflate {
public:
    static constexpr TaskKind kKind = kind_of("compress.compress_deflate", Cap::kCompressDeflate);

private:
    Status transform(Input input, Output& output) override;
    // These set `size` to 0 if the stream does not fit.
    Status run_igzip(Input input, Output output, size_t& size) const;
    Status run_libdeflate(Input input, Output output, size_t& size) const;
};

class InflateTask final : public CodecTask, public doca_compress_task_decompress_deflate {
public:
    static constexpr TaskKind kKind = kind_of("compress.decompress_deflate", Cap::kDecompressDeflate);

private:
    Status transform(Input input, Output& output) override;
    void on_completion() override;

    size_t unread_ = 0;
};

class Lz4Task : public CodecTask {
protected:
    /// Decompresses a block to `output` at `written`, which it advances. Matches may refer to the `history` bytes
    /// before that. `offset` is the block's position in the source.
    Status decompress_block(Input block, size_t offset, Output output, size_t history, size_t& written) const;
};

class Lz4BlockTask final : public Lz4Task, public doca_compress_task_decompress_lz4_block {
public:
    static constexpr TaskKind kKind = kind_of("compress.decompress_lz4_block", Cap::kDecompressLz4Block);

private:
    Status transform(Input input, Output& output) override;
};

class Lz4StreamTask final : public Lz4Task, public doca_compress_task_decompress_lz4_stream {
public:
    static constexpr TaskKind kKind = kind_of("compress.decompress_lz4_stream", Cap::kDecompressLz4Stream);

    bool has_block_checksum = false;
    bool are_blocks_independent = false;

private:
    Status transform(Input input, Output& output) override;
};

/// The Compress context.
class Compress final : public Context, public doca_compress {
public:
    static Status create(Device& device, doca_compress*& compress);

    uint32_t crc32(Input bytes) const {
        return igzip != nullptr ? igzip->crc32(bytes) : libdeflate_crc32(0, bytes.data(), bytes.size());
    }

    /// Null if it is not installed, or SOFTDPU_CODECS rules it out.
    const Igzip* const igzip;

    TaskPool<DeflateTask, doca_compress_task_compress_deflate> deflates{*this};
    TaskPool<InflateTask, doca_compress_task_decompress_deflate> inflates{*this};
    TaskPool<Lz4BlockTask, doca_compress_task_decompress_lz4_block> lz4_blocks{*this};
    TaskPool<Lz4StreamTask, doca_compress_task_decompress_lz4_stream> lz4_streams{*this};

    // A task takes one of these while it executes.
    ObjectPool<Owned<libdeflate_compressor, libdeflate_free_compressor>> compressors;
    ObjectPool<Owned<libdeflate_decompressor, libdeflate_free_decompressor>> decompressors;
    ObjectPool<Owned<void, std::free>> igzip_workspaces;
    FlatOperands::StagingPool stages;

private:
    Compress(Device& device, const Igzip* module) : Context(device), igzip(module) {}
};

}  // namespace softdpu::compress
