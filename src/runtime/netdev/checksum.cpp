// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/checksum.hpp"

#include <array>

namespace softdpu::netdev {
namespace {

constexpr auto kCrc32cTable = [] {
    constexpr uint32_t kReversedPolynomial = 0x82f63b78;
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 != 0 ? kReversedPolynomial : 0);
        table[byte] = crc;
    }
    return table;
}();

}  // namespace

// The sum does not depend on the byte order, so words are added as they lie and the result is swapped. Adding the upper
// halves apart recovers the carries that the plain 64-bit sums lose.
uint32_t sum_blocks(const uint8_t* bytes, size_t blocks) {
    using Words [[gnu::vector_size(16)]] = uint64_t;
    Words whole{};
    Words upper{};
    for (; blocks > 0; --blocks, bytes += kSumBlockSize) {
        Words words[kSumBlockSize / sizeof(Words)];
        for (size_t i = 0; i < 4; ++i) std::memcpy(&words[i], bytes + i * sizeof(Words), sizeof(Words));
        whole += (words[0] + words[1]) + (words[2] + words[3]);
        upper += ((words[0] >> 32) + (words[1] >> 32)) + ((words[2] >> 32) + (words[3] >> 32));
    }
    const Words halves = whole - (upper << 32) + upper;
    return be16toh(fold_sum(halves[0] + halves[1]));
}

uint32_t crc32c(const uint8_t* bytes, size_t length) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < length; ++i) crc = crc >> 8 ^ kCrc32cTable[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}

}  // namespace softdpu::netdev
