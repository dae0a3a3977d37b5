// SPDX-License-Identifier: Apache-2.0
// Unguessable names and keys.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace softdpu::link {

using Token = std::array<uint8_t, 16>;
Token random_token();
/// Identifies this process. It changes at a fork or an exec.
Token process_token();
std::string hex(const Token& token);

}  // namespace softdpu::link
