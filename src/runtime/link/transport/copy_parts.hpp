// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstring>

#include "runtime/link/channel/channel.hpp"

namespace softdpu::link {

/// Puts a message together at `to`.
inline void copy_parts(uint8_t* to, Bytes head, Bytes body) {
    // A head has usually just been written, and memcpy's wide load of it would stall until all earlier stores are done.
    constexpr size_t kWord = sizeof(uint64_t);
    if (head.size() == kWord || head.size() == 2 * kWord) {
        std::memcpy(to, head.data(), kWord);
        std::memcpy(to + head.size() - kWord, &head[head.size() - kWord], kWord);
    } else if (!head.empty()) {
        std::memcpy(to, head.data(), head.size());
    }
    if (!body.empty()) std::memcpy(to + head.size(), body.data(), body.size());
}

}  // namespace softdpu::link
