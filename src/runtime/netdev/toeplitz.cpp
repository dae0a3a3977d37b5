// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/toeplitz.hpp"

#include <bit>

#include "runtime/netdev/byte_order.hpp"

namespace softdpu::netdev {

Toeplitz::Toeplitz(const RssKey& key) {
    for (size_t i = 0; i < kMaxInput; ++i) {
        const uint64_t window = uint64_t{load32(&key[i])} << 8 | key[i + 4];
        for (uint32_t byte = 1; byte < 256; ++byte)
            shares_[i][byte] =
                shares_[i][byte & (byte - 1)] ^ static_cast<uint32_t>(window >> (std::countr_zero(byte) + 1));
    }
}

}  // namespace softdpu::netdev
