// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>

namespace softdpu::link {

/// FNV-1a of a range of bytes or characters. Other processes compute it too, so it is part of the protocol.
template <class Range>
uint64_t hash_of(const Range& bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const auto byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    return hash;
}

}  // namespace softdpu::link
