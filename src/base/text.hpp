// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace softdpu {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);

/// The whole of `text` as an unsigned number, or nothing.
std::optional<uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// A user's text, fit for a log line: in single quotes, control characters escaped, cut after 256 bytes.
std::string quote(std::string_view text);

/// Adds `item` to a comma-separated list.
void append_item(std::string& list, std::string_view item);

/// What `errno`, or the given value of it, means.
std::string errno_text();
std::string errno_text(int error);

}  // namespace softdpu
