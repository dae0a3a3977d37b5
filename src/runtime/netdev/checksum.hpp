// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

#include "runtime/netdev/byte_order.hpp"

namespace softdpu::netdev {

inline constexpr size_t kSumBlockSize = 64;

/// Returns a number with the same ones' complement sum as `blocks` times kSumBlockSize bytes.
uint32_t sum_blocks(const uint8_t* bytes, size_t blocks);

inline uint16_t fold_sum(uint64_t sum) {
    while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
    return static_cast<uint16_t>(sum);
}

/// The ones' complement sum of the bytes and of `start`.
inline uint16_t internet_sum(const uint8_t* bytes, size_t length, uint64_t start = 0) {
    uint64_t sum = start;
    if (length >= kSumBlockSize) {
        sum += sum_blocks(bytes, length / kSumBlockSize);
        bytes += length - length % kSumBlockSize;
        length %= kSumBlockSize;
    }
    for (; length >= 4; bytes += 4, length -= 4) sum += load32(bytes);
    for (size_t i = 0; i < length; ++i) sum += i % 2 == 0 ? bytes[i] << 8U : bytes[i];
    return fold_sum(sum);
}

/// The CRC that SCTP uses.
uint32_t crc32c(const uint8_t* bytes, size_t length);

}  // namespace softdpu::netdev
