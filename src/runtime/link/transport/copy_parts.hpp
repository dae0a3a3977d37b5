// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstring>

#include "runtime/link/channel/channel.hpp"

namespace softdpu::link {

/// Copies from kSize to 2 * kSize bytes.
template <size_t kSize>
void copy_ends(uint8_t* to, Bytes from) {
    std::memcpy(to, from.data(), kSize);
    std::memcpy(to + from.size() - kSize, from.data() + from.size() - kSize, kSize);
}

/// Puts a message together at `to`.
inline void copy_parts(uint8_t* to, Bytes head, Bytes body) {
    // A head has usually just been written, and memcpy's wide load of it would stall until all earlier stores are done.
    constexpr size_t kWord = sizeof(uint64_t);
    if (head.size() == kWord || head.size() == 2 * kWord) [[likely]] {
        copy_ends<kWord>(to, head);
    } else if (!head.empty()) {
        std::memcpy(to, head.data(), head.size());
    }
    to += head.size();
    // For a short body, the call would cost more than the copy.
    if (body.size() >= 32 && body.size() <= 64) {
        copy_ends<32>(to, body);
    } else if (body.size() >= 16 && body.size() < 32) {
        copy_ends<16>(to, body);
    } else if (!body.empty()) {
        std::memcpy(to, body.data(), body.size());
    }
}

}  // namespace softdpu::link
