// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace softdpu {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);

/// Splits at any of the separators, trims the items and drops the empty ones. Skips a byte order mark, which a list has
/// if a shell took it from a file.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// For a message: the three choices that differ least from `word`, in any letter case.
std::string nearest(std::string_view word, std::span<const std::string_view> choices);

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
