// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <numeric>
#include <system_error>
#include <utility>

namespace softdpu {
namespace {

/// The Levenshtein distance.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i < row.size(); ++i) {
            const size_t least = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c != b[i - 1] ? 1 : 0)});
            diagonal = std::exchange(row[i], least);
        }
    }
    return row.back();
}

}  // namespace

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::vector<std::string> items;
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
        end = std::min(text.find_first_of(separators, begin), text.size());
        if (const std::string_view item = trimmed(text.substr(begin, end - begin)); !item.empty())
            items.emplace_back(item);
    }
    return items;
}

std::string nearest(std::string_view word, std::span<const std::string_view> choices) {
    const std::string sought = lowercase(word.substr(0, 128));
    std::vector<std::pair<size_t, std::string_view>> ranked;
    for (const std::string_view choice : choices) {
        const std::string lower = lowercase(choice);
        // A substring of a name ranks before any misspelling.
        ranked.emplace_back(lower.find(sought) != std::string::npos ? 0 : edit_distance(sought, lower), choice);
    }
    std::ranges::sort(ranked);
    std::string list;
    for (size_t i = 0; i < std::min<size_t>(3, ranked.size()); ++i) append_item(list, ranked[i].second);
    return list;
}

std::string lowercase(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view kSpace = " \t\r\n";
    const size_t first = text.find_first_not_of(kSpace);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::optional<uint64_t> parse_unsigned(std::string_view text, int base) {
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value, base);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return value;
}

std::string quote(std::string_view text) {
    constexpr size_t kLongest = 256;
    std::string result = "'";
    for (const char c : text.substr(0, kLongest)) {
        const auto byte = static_cast<unsigned char>(c);
        if (byte < 0x20 || byte == 0x7f) {
            result += fmt::format("\\x{:02x}", byte);
        } else {
            result += c;
        }
    }
    return result + (text.size() > kLongest ? "...'" : "'");
}

void append_item(std::string& list, std::string_view item) {
    if (!list.empty()) list += ", ";
    list += item;
}

std::string errno_text() { return errno_text(errno); }
std::string errno_text(int error) { return std::generic_category().message(error); }

}  // namespace softdpu
