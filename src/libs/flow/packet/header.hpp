// SPDX-License-Identifier: Apache-2.0
// The headers that rules can name. Each is read and written as big-endian words of 32 bits.
#pragma once

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "runtime/netdev/checksum.hpp"

namespace softdpu::flow {

enum HeaderId : uint8_t {
    // The outer layer's headers. Those of the inner layer follow in the same order.
    kEth,  ///< The two MAC addresses.
    kVlan0,
    kVlan1,
    kEthType,  ///< The word that ends with the EtherType after any VLAN tags.
    kIp4,
    kIp6,
    kPorts,  ///< The two ports of TCP or UDP.
    kTcp,
    kUdp,
    kIcmp,
    kBth,  ///< RoCE's base transport header.
    kLayerHeaders,

    kVxlan = 2 * kLayerHeaders,
    kGre,
    kGreKey,
    kGtp,
    kGtpMore,  ///< The optional word, which ends with the next extension's type.
    kGtpPsc,
    kEsp,
    kGeneve,
    kPsp,
    kPspCookie,
    kPspWords6,  ///< Words 6 and 7 of a PSP header that is so long.
    kPspWords8,
    kMpls0,
    kOption0 = kMpls0 + 5,    ///< The Geneve options that the current pipe looks for.
    kSample0 = kOption0 + 8,  ///< What the samplers of custom headers have found.

    // Metadata, which is not part of the frame.
    kMeta = kSample0 + 10,
    kParsed,
    kChecksums,  ///< Whether the checksums are valid. This and the rest are computed only if a rule reads them.
    kRandom,
    kPresence,  ///< A bit for each header that the frame has.
    kTime,
};

inline constexpr size_t kOptions = kSample0 - kOption0;
inline constexpr size_t kSamples = kMeta - kSample0;

constexpr HeaderId in_layer(HeaderId header, int layer) {
    return static_cast<HeaderId>(header + layer * kLayerHeaders);
}
constexpr HeaderId nth(HeaderId first, size_t n) { return static_cast<HeaderId>(first + n); }
constexpr uint64_t bit_of(HeaderId header) { return uint64_t{1} << header; }

/// The size of a header's fixed part. A header is present only if the frame holds that much, so reads stay in bounds.
constexpr uint32_t size_of(HeaderId header) {
    constexpr uint8_t kOfLayer[] = {12, 4, 4, 4, 20, 40, 4, 20, 8, 8, 12};
    if (header < kVxlan) return kOfLayer[header % kLayerHeaders];
    if (header == kPsp) return 16;
    return header == kVxlan || header == kGtp || (header >= kEsp && header < kMpls0) ? 8 : 4;
}

/// Byte offsets within kParsed. The first kPerLayer bytes describe the outer layer, and the next ones the inner.
enum ParsedByte : uint8_t {
    kL2Type,
    kL3Type,
    kL4Type,
    kFragmented,
    kL3Ok,
    kL4Ok,
    kPerLayer,
    kPortId = 12,
    kColor = 14,
    kIpsecSyndrome = 16,
    kReplaySyndrome,
    kPspSyndrome,
    /// Of the ICV that a crypto encap has made room for, or that decryption has checked; or 0.
    kIcvSize
};

/// The byte offset within kMeta of a connection's mark, which follows the words that rules can name.
inline constexpr uint32_t kMarkOffset = 44;

/// The values of kL2Type, kL3Type and kL4Type, each of which is 0 for anything else.
enum ParsedL2 : uint8_t { kSeveralTags = 1, kOneTag };
enum ParsedL3 : uint8_t { kIsIp4 = 1, kIsIp6 };
enum ParsedL4 : uint8_t { kIsTcp = 1, kIsUdp, kIsIcmp, kIsEsp };

/// A field's value, in the low bits.
__extension__ using Bits = unsigned __int128;

constexpr Bits ones(uint32_t count) { return count >= 128 ? ~Bits{0} : (Bits{1} << count) - 1; }

/// A range of bits in a header. Bit 0 is the most significant bit of the first byte.
struct Slice {
    HeaderId header = kEth;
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

/// The bit that says whether a packet has a header.
constexpr Slice presence_of(HeaderId header) { return {kPresence, 1, static_cast<uint16_t>(63 - header)}; }

using netdev::internet_sum;
using netdev::load16;
using netdev::load32;
using netdev::store16;
using netdev::store32;

/// A word in the order of its bytes on the wire. Masks, comparisons and checksums need no other.
inline uint32_t load_word(const uint8_t* at) {
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof(word));
    return word;
}

inline void store64(uint8_t* at, uint64_t value) {
    store32(at, static_cast<uint32_t>(value >> 32));
    store32(at + 4, static_cast<uint32_t>(value));
}

inline void store_word(uint8_t* at, uint32_t word) { std::memcpy(at, &word, sizeof(word)); }

/// Where some bits of a value lie in an array of such words.
struct Piece {
    void put(uint32_t* words, Bits value) const {
        words[word] |= htobe32((static_cast<uint32_t>(value >> place) << shift) & mask);
    }
    Bits get(const uint32_t* words) const { return Bits{(be32toh(words[word]) & mask) >> shift} << place; }

    uint16_t word;
    uint8_t shift;  ///< Within the word.
    uint8_t place;  ///< Within the value.
    uint32_t mask;
};

/// Whether the segments of one large TCP or UDP frame may differ in these bits of a word.
constexpr bool differs_by_segment(HeaderId header, uint32_t offset, uint32_t mask) {
    constexpr uint32_t kCwrPshFin = 0x00890000;
    switch (header) {
        case kIp4:
            return (offset == 0 && (mask & 0xFFFF) != 0) || (offset == 4 && mask > 0xFFFF);
        case kIp6:
            return offset == 4 && mask > 0xFFFF;
        case kTcp:
            return offset == 4 || (offset == 12 && (mask & kCwrPshFin) != 0);
        case kParsed:
            return offset == 8 || (offset == 4 && (mask & 0xFFFF) != 0);
        case kPresence:
            return offset == 0;
        default:
            return header >= kBth && header != kMeta;
    }
}

}  // namespace softdpu::flow
