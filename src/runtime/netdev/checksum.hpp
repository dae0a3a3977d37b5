// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

#include "runtime/netdev/byte_order.hpp"

namespace softdpu::netdev {

/// The ones' complement sum of the bytes and of `start`.
inline uint16_t internet_sum(const uint8_t* bytes, size_t length, uint64_t start = 0) {
    uint64_t sum = start;
    for (; length >= 4; bytes += 4, length -= 4) sum += load32(bytes);
    for (size_t i = 0; i < length; ++i) sum += i % 2 == 0 ? bytes[i] << 8U : bytes[i];
    while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
    return static_cast<uint16_t>(sum);
}

}  // namespace softdpu::netdev
