// SPDX-License-Identifier: Apache-2.0
#include "libs/compress/compress.hpp"

#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::compress;

SOFTDPU_CONTEXT_SHIMS(compress)

doca_error_t doca_compress_destroy(doca_compress* compress) {
    return api(NON_NULL(compress), [&] { return self(compress).destroy_unless_busy(DOCA_ERROR_IN_USE); });
}

// All of a task's calls but alloc_init. `checksum` is the one that it has besides the CRC.
#define COMPRESS_TASK_SHIMS(name, Class, pool, checksum)                                                              \
    SOFTDPU_FLAG_SHIM(doca_compress_cap_task_##name##_is_supported, Class::kKind.supported)                           \
    SOFTDPU_LIMIT_SHIM(doca_compress_cap_task_##name##_get_max_buf_size, Class::kKind.supported, uint64_t, size,      \
                       device[Cap::kCompressMaxBufSize])                                                              \
    SOFTDPU_LIMIT_SHIM(doca_compress_cap_task_##name##_get_max_buf_list_len, Class::kKind.supported, uint32_t, count, \
                       device[Cap::kCompressMaxListLen])                                                              \
    SOFTDPU_TASK_SHIMS(compress, doca_compress_task_##name, pool)                                                     \
    SOFTDPU_GETTER_SHIM(doca_compress_task_##name, uint32_t, crc_cs, checksums.crc)                                   \
    SOFTDPU_GETTER_SHIM(doca_compress_task_##name, uint32_t, checksum##_cs, checksums.checksum)

// The same with alloc_init, for a task that takes only its buffers.
#define COMPRESS_PLAIN_TASK_SHIMS(name, Class, pool, checksum)                                                         \
    COMPRESS_TASK_SHIMS(name, Class, pool, checksum)                                                                   \
    doca_error_t doca_compress_task_##name##_alloc_init(doca_compress* compress, const doca_buf* src, doca_buf* dst,   \
                                                        doca_data user_data, doca_compress_task_##name** task) {       \
        return api(NON_NULL(compress, task), [&] {                                                                     \
            return self(compress).pool.allocate(src, dst, user_data, *task, [](Class& made) { made.checksums = {}; }); \
        });                                                                                                            \
    }

COMPRESS_PLAIN_TASK_SHIMS(compress_deflate, DeflateTask, deflates, adler)
COMPRESS_PLAIN_TASK_SHIMS(decompress_deflate, InflateTask, inflates, adler)
COMPRESS_PLAIN_TASK_SHIMS(decompress_lz4_block, Lz4BlockTask, lz4_blocks, xxh)
COMPRESS_TASK_SHIMS(decompress_lz4_stream, Lz4StreamTask, lz4_streams, xxh)
SOFTDPU_FIELD_SHIMS(doca_compress_task_decompress_lz4_stream, uint8_t, has_block_checksum, has_block_checksum,
                    has_block_checksum != 0)
SOFTDPU_FIELD_SHIMS(doca_compress_task_decompress_lz4_stream, uint8_t, are_blocks_independent, are_blocks_independent,
                    are_blocks_independent != 0)

doca_error_t doca_compress_task_decompress_lz4_stream_alloc_init(doca_compress* compress, uint8_t has_block_checksum,
                                                                 uint8_t are_blocks_independent, const doca_buf* src,
                                                                 doca_buf* dst, doca_data user_data,
                                                                 doca_compress_task_decompress_lz4_stream** task) {
    return api(NON_NULL(compress, task), [&] {
        return self(compress).lz4_streams.allocate(src, dst, user_data, *task, [&](Lz4StreamTask& made) {
            made.checksums = {};
            made.has_block_checksum = has_block_checksum != 0;
            made.are_blocks_independent = are_blocks_independent != 0;
        });
    });
}
