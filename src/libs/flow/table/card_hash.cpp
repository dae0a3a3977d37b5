// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/card_hash.hpp"

#include <endian.h>

#include <array>
#include <bit>

namespace softdpu::flow {
namespace {

/// For each byte of a word, what it adds to a reflected CRC-32. A library's CRC would cost a call for every few bytes.
constexpr auto kCrcSteps = [] {
    std::array<std::array<uint32_t, 256>, 4> steps{};
    for (uint32_t place = 0; place < steps.size(); ++place) {
        for (uint32_t byte = 0; byte < 256; ++byte) {
            uint32_t crc = byte << 8 * place;
            for (int bit = 0; bit < 32; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
            steps[place][byte] = crc;
        }
    }
    return steps;
}();

uint32_t add_word(uint32_t crc, uint32_t word) {
    crc ^= le32toh(word);
    return kCrcSteps[0][crc & 0xFF] ^ kCrcSteps[1][crc >> 8 & 0xFF] ^ kCrcSteps[2][crc >> 16 & 0xFF] ^
           kCrcSteps[3][crc >> 24];
}

}  // namespace

// Linux's mlx5 driver indexes the card's tables by this CRC, from 0 and with its bytes swapped. The two words of
// padding are inferred from NVIDIA's samples, which hash one field.
uint32_t pipe_hash(std::span<const uint32_t> key) {
    uint32_t crc = 0;
    for (const uint32_t word : key) crc = add_word(crc, word);
    return __builtin_bswap32(add_word(add_word(crc, 0), 0));
}

uint16_t entropy_of(const EntropyInput& flow) {
    static constexpr auto kSteps = [] {
        std::array<uint16_t, 256> steps{};
        for (uint32_t byte = 0; byte < 256; ++byte) {
            uint32_t crc = byte << 8;
            for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ ((crc & 0x8000) != 0 ? 0x1100B : 0);
            steps[byte] = static_cast<uint16_t>(crc);
        }
        return steps;
    }();
    uint32_t crc = 0;
    for (const uint8_t byte : std::bit_cast<std::array<uint8_t, sizeof(flow)>>(flow))
        crc = crc << 8 ^ kSteps[(crc >> 8 ^ byte) & 0xFF];
    return static_cast<uint16_t>(crc);
}

}  // namespace softdpu::flow
