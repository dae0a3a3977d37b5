// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <libdeflate.h>

#include "libs/compress/task.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/core/memory/flat_operands.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

struct doca_compress : softdpu::Handle<doca_compress, softdpu::compress::Compress> {};

namespace softdpu::compress {

/// The Compress context.
class Compress final : public Context, public doca_compress {
public:
    static Status create(Device& device, doca_compress*& compress);

    TaskPool<DeflateTask, doca_compress_task_compress_deflate> deflates{*this};
    TaskPool<InflateTask, doca_compress_task_decompress_deflate> inflates{*this};
    TaskPool<Lz4BlockTask, doca_compress_task_decompress_lz4_block> lz4_blocks{*this};
    TaskPool<Lz4StreamTask, doca_compress_task_decompress_lz4_stream> lz4_streams{*this};

    // A task takes one of these while it executes.
    ObjectPool<Owned<libdeflate_compressor, libdeflate_free_compressor>> compressors;
    ObjectPool<Owned<libdeflate_decompressor, libdeflate_free_decompressor>> decompressors;
    FlatOperands::StagingPool stages;

private:
    explicit Compress(Device& device) : Context(device) {}
};

}  // namespace softdpu::compress
