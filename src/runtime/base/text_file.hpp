// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

#include "runtime/base/status.hpp"

namespace softdpu {

/// `read_file` for text that a person saved: gives UTF-8 without a byte order mark, also from UTF-16 that has one.
Status read_text_file(const std::string& path, std::string_view what, size_t max_size, std::string& text);

/// Replaces each invalid UTF-8 sequence with U+FFFD.
std::string valid_utf8(std::string_view bytes);

}  // namespace softdpu
