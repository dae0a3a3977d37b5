// SPDX-License-Identifier: Apache-2.0
// Finds an IV that is used twice under one key, in fixed memory for the whole process and without a lock. It remembers
// the first few thousand IVs, the last few thousand, and a sample of those between.
#pragma once

#include <cstdint>
#include <span>

namespace softdpu::aes_gcm {

/// Records an encryption, and returns whether its IV was used for a different message. A repeat of the same message,
/// which has the same tag, reveals nothing and does not count. `iv` is padded with zeros.
bool record_iv(uint64_t key_digest, std::span<const uint8_t, 12> iv, uint32_t iv_length, uint16_t tag_start);

}  // namespace softdpu::aes_gcm
