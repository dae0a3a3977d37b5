// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

// Everything in which cards differ. Queries, enforcement, profile files and doca_caps all read this one table.
namespace softdpu {

enum class Cap : uint8_t {
    kRepresentors,
    kQueueDepth,
    kRateGbps,
    kPorts,
    kEcCreate,
    kEcRecover,
    kEcUpdate,
    kEcGaloisMul,
    kEcCauchy,
    kEcVandermonde,
    kEcMaxBlockSize,
    kEcMaxListLen,
    kEcMaxDataBlocks,
    kEcMaxParityBlocks,
    kDmaMemcpy,
    kDmaMaxBufSize,
    kDmaMaxListLen,
    kComchServer,
    kComchClient,
    kComchMaxNameLen,
    kComchMaxMsgSize,
    kComchMaxQueueSize,
    kComchMaxClients,
    kComchMaxProducers,
    kComchMaxConsumers,
    kComchMaxBufSize,
    kComchMaxListLen,
    kComchMaxImmDataLen,
    kSyncEventLocal,
    kSyncEventPci,
    kFlowDpa,
    kRdma,
    kRdmaMaxMessageSize,
    kRdmaMaxQueueSize,
    kRdmaMaxListLen,
    kShaHash,
    kShaPartialHash,
    kShaMaxBufSize,
    kShaMaxListLen,
    kCompressDeflate,
    kDecompressDeflate,
    kDecompressLz4Stream,
    kDecompressLz4Block,
    kCompressMaxBufSize,
    kCompressMaxListLen,
    kAesGcmEncrypt,
    kAesGcmDecrypt,
    kAesGcmMaxBufSize,
    kAesGcmMaxListLen,
};

struct CapInfo {
    Cap cap;
    std::string_view section;
    std::string_view name;
    uint64_t minimum = 0;
    uint64_t maximum = 1;

    constexpr bool is_flag() const { return maximum == 1; }
};

inline constexpr CapInfo kCaps[] = {
    {Cap::kRepresentors, "device", "representors"},
    {Cap::kQueueDepth, "device", "queue_depth", 1, 1 << 20},
    {Cap::kRateGbps, "device", "rate_gbps", 1, 100000},
    {Cap::kPorts, "device", "ports", 1, 2},
    {Cap::kEcCreate, "ec", "task_create"},
    {Cap::kEcRecover, "ec", "task_recover"},
    {Cap::kEcUpdate, "ec", "task_update"},
    {Cap::kEcGaloisMul, "ec", "task_galois_mul"},
    {Cap::kEcCauchy, "ec", "cauchy"},
    {Cap::kEcVandermonde, "ec", "vandermonde"},
    {Cap::kEcMaxBlockSize, "ec", "max_block_size", 64, uint64_t{1} << 40},
    {Cap::kEcMaxListLen, "ec", "max_buf_list_len", 1, 4096},
    {Cap::kEcMaxDataBlocks, "ec", "max_data_blocks", 1, 255},
    {Cap::kEcMaxParityBlocks, "ec", "max_rdnc_blocks", 1, 255},
    {Cap::kDmaMemcpy, "dma", "task_memcpy"},
    {Cap::kDmaMaxBufSize, "dma", "max_buf_size", 1, uint64_t{1} << 40},
    {Cap::kDmaMaxListLen, "dma", "max_buf_list_len", 1, 4096},
    {Cap::kComchServer, "comch", "server"},
    {Cap::kComchClient, "comch", "client"},
    {Cap::kComchMaxNameLen, "comch", "max_name_len", 2, 200},
    {Cap::kComchMaxMsgSize, "comch", "max_msg_size", 64, 65536},
    {Cap::kComchMaxQueueSize, "comch", "max_queue_size", 16, 1 << 20},
    {Cap::kComchMaxClients, "comch", "max_clients", 1, 65536},
    {Cap::kComchMaxProducers, "comch", "max_producers", 1, 4096},
    {Cap::kComchMaxConsumers, "comch", "max_consumers", 1, 4096},
    {Cap::kComchMaxBufSize, "comch", "max_buf_size", 64, 1 << 30},
    {Cap::kComchMaxListLen, "comch", "max_buf_list_len", 1, 4096},
    {Cap::kComchMaxImmDataLen, "comch", "max_imm_data_len", 0, 128},
    {Cap::kSyncEventLocal, "sync_event", "local"},
    {Cap::kSyncEventPci, "sync_event", "remote_pci"},
    {Cap::kFlowDpa, "flow", "dpa_provider"},
    {Cap::kRdma, "rdma", "tasks"},
    {Cap::kRdmaMaxMessageSize, "rdma", "max_message_size", 8, uint64_t{1} << 31},
    {Cap::kRdmaMaxQueueSize, "rdma", "max_queue_size", 2, 1 << 20},
    {Cap::kRdmaMaxListLen, "rdma", "max_buf_list_len", 1, 4096},
    {Cap::kShaHash, "sha", "task_hash"},
    {Cap::kShaPartialHash, "sha", "task_partial_hash"},
    {Cap::kShaMaxBufSize, "sha", "max_buf_size", 128, uint64_t{1} << 40},
    {Cap::kShaMaxListLen, "sha", "max_buf_list_len", 1, 4096},
    {Cap::kCompressDeflate, "compress", "task_compress_deflate"},
    {Cap::kDecompressDeflate, "compress", "task_decompress_deflate"},
    {Cap::kDecompressLz4Stream, "compress", "task_decompress_lz4_stream"},
    {Cap::kDecompressLz4Block, "compress", "task_decompress_lz4_block"},
    {Cap::kCompressMaxBufSize, "compress", "max_buf_size", 64, 1 << 30},
    {Cap::kCompressMaxListLen, "compress", "max_buf_list_len", 1, 4096},
    {Cap::kAesGcmEncrypt, "aes_gcm", "task_encrypt"},
    {Cap::kAesGcmDecrypt, "aes_gcm", "task_decrypt"},
    {Cap::kAesGcmMaxBufSize, "aes_gcm", "max_buf_size", 64, 1 << 30},
    {Cap::kAesGcmMaxListLen, "aes_gcm", "max_buf_list_len", 1, 4096},
};

constexpr const CapInfo& info(Cap cap) { return kCaps[static_cast<size_t>(cap)]; }

static_assert(
    [] {
        for (const CapInfo& entry : kCaps) {
            if (&info(entry.cap) != &entry) return false;
        }
        return true;
    }(),
    "kCaps must follow the order of Cap");

}  // namespace softdpu
