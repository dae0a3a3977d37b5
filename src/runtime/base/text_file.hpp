// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

#include "runtime/base/status.hpp"

namespace softdpu {

/// `read_file` for text that a person saved: gives UTF-8 without a byte order mark, also from UTF-16 that has one.
Status read_text_file(const std::string& path, std::string_view what, size_t max_size, std::string& text);

/// `bytes` with U+FFFD for what is not UTF-8.
std::string valid_utf8(std::string_view bytes);

}  // namespace softdpu
