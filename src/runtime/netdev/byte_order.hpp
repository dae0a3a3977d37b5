// SPDX-License-Identifier: Apache-2.0
// Loads and stores of big-endian numbers at any alignment.
#pragma once

#include <endian.h>

#include <cstdint>
#include <cstring>

namespace softdpu::netdev {

inline uint16_t load16(const uint8_t* at) {
    uint16_t value = 0;
    std::memcpy(&value, at, sizeof(value));
    return be16toh(value);
}

inline uint32_t load32(const uint8_t* at) {
    uint32_t value = 0;
    std::memcpy(&value, at, sizeof(value));
    return be32toh(value);
}

inline void store16(uint8_t* at, uint32_t value) {
    const uint16_t bytes = htobe16(static_cast<uint16_t>(value));
    std::memcpy(at, &bytes, sizeof(bytes));
}

inline void store32(uint8_t* at, uint32_t value) {
    const uint32_t bytes = htobe32(value);
    std::memcpy(at, &bytes, sizeof(bytes));
}

}  // namespace softdpu::netdev
