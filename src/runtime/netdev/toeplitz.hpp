// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace softdpu::netdev {

using RssKey = std::array<uint8_t, 40>;

/// The Toeplitz key that NVIDIA's cards use by default.
inline constexpr RssKey kDefaultRssKey{0x2c, 0xc6, 0x81, 0xd1, 0x5b, 0xdb, 0xf4, 0xf7, 0xfc, 0xa2,
                                       0x83, 0x19, 0xdb, 0x1a, 0x3e, 0x94, 0x6b, 0x9e, 0x38, 0xd9,
                                       0x2c, 0x9c, 0x03, 0xd1, 0xad, 0x99, 0x44, 0xa7, 0xd9, 0x56,
                                       0x3d, 0x59, 0x06, 0x3c, 0x25, 0xf3, 0xfc, 0x1f, 0xdc, 0x2a};

/// The RSS hash, by a table of 36 KiB with each input byte's share of it.
class Toeplitz {
public:
    static constexpr size_t kMaxInput = 36;

    explicit Toeplitz(const RssKey& key);

    /// The share of bytes that begin at `offset` in the input. The hash is the XOR of all shares.
    uint32_t hash(const uint8_t* bytes, size_t size, size_t offset = 0) const {
        uint32_t sum = 0;
        for (size_t i = 0; i < size; ++i) sum ^= shares_[offset + i][bytes[i]];
        return sum;
    }

private:
    uint32_t shares_[kMaxInput][256]{};
};

}  // namespace softdpu::netdev
