// SPDX-License-Identifier: Apache-2.0
// The headers that rules can name. Each is read and written as big-endian words of 32 bits.
#pragma once

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace softdpu::flow {

enum Header : uint8_t {
    // The outer layer's. The inner layer's follow in the same order.
    kEth,  ///< The two addresses.
    kVlan0,
    kVlan1,
    kEthType,  ///< The word that ends with the last type.
    kIp4,
    kIp6,
    kPorts,  ///< Of TCP or UDP.
    kTcp,
    kUdp,
    kIcmp,
    kLayerHeaders,

    kVxlan = 2 * kLayerHeaders,
    kGre,
    kGreKey,
    kGtp,
    kGtpMore,  ///< The optional word, which ends with the next extension's type.
    kGtpPsc,
    kEsp,
    kGeneve,
    kMpls0,
    kOption0 = kMpls0 + 5,  ///< The Geneve options that the current pipe looks for.

    // Not in the frame, but beside it.
    kMeta = kOption0 + 8,
    kParsed,
    kSums,  ///< Whether the checksums are right. Worked out only for a pipe that asks.
    kRandom,
};

constexpr Header in_layer(Header header, int layer) { return static_cast<Header>(header + layer * kLayerHeaders); }
constexpr Header nth(Header first, size_t n) { return static_cast<Header>(first + n); }
constexpr uint64_t bit_of(Header header) { return uint64_t{1} << header; }

/// Of the fixed part. A header counts as present only if the frame holds that much, so no field lies past the end.
constexpr uint32_t size_of(Header header) {
    constexpr uint8_t kOfLayer[] = {12, 4, 4, 4, 20, 40, 4, 20, 8, 8};
    if (header < kVxlan) return kOfLayer[header % kLayerHeaders];
    return header == kVxlan || header == kGtp || header == kEsp || header == kGeneve ? 8 : 4;
}

/// The bytes of kParsed. Those from kL2Type come once for each layer.
enum ParsedByte : uint8_t {
    kL2Type,
    kL3Type,
    kL4Type,
    kFragmented,
    kL3Ok,
    kL4Ok,
    kPerLayer,
    kPortId = 12,
    kColor = 14
};

/// A field's value, in the low bits.
__extension__ using Bits = unsigned __int128;

constexpr Bits ones(uint32_t count) { return count >= 128 ? ~Bits{0} : (Bits{1} << count) - 1; }

/// Bits of a header, counted from its first and highest.
struct Slice {
    Header header = kEth;
    uint8_t width = 0;
    uint16_t first = 0;

    bool operator==(const Slice&) const = default;

    /// Calls `visit(byte offset of a word, the slice's mask in it, shift within the word, shift within the value)`.
    template <class Visit>
    void for_each_word(Visit&& visit) const {
        const uint32_t end = first + width;
        for (uint32_t at = first; at < end;) {
            const uint32_t stop = std::min(end, (at | 31) + 1);
            const uint32_t shift = (32 - stop % 32) % 32;
            visit(at / 32 * 4, (UINT32_MAX >> (32 - (stop - at))) << shift, shift, end - stop);
            at = stop;
        }
    }
};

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

}  // namespace softdpu::flow
