// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/ini_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {
namespace {

constexpr size_t kMaxSections = 64;
constexpr size_t kMaxKeys = 1024;
constexpr size_t kMaxValueSize = 65536;
constexpr int kMaxReferences = 100;

/// `references` counts all that one value uses, which bounds both loops and growth.
void expand_into(const IniSection& section, const IniValue& value, int& references, std::string& result) {
    std::string_view rest = value.text;
    for (size_t mark = 0; (mark = rest.find('%')) != std::string_view::npos;) {
        result += rest.substr(0, mark);
        rest.remove_prefix(mark);
        if (rest.starts_with("%%")) {
            result += '%';
            rest.remove_prefix(2);
            continue;
        }
        const size_t end = rest.find(")s");
        if (!rest.starts_with("%(") || end == std::string_view::npos)
            throw ConfigError(value.line, "a '%' must be doubled, or begin '%(key)s'");
        const std::string_view key = rest.substr(2, end - 2);
        const IniValue* other = section.find(lowercase(key));
        if (other == nullptr) throw ConfigError(value.line, "there is no key " + quote(key) + " to put here");
        if (++references > kMaxReferences) {
            throw ConfigError(value.line,
                              fmt::format("'%(key)s' goes in a circle, or past the limit of {} uses", kMaxReferences));
        }
        expand_into(section, *other, references, result);
        rest.remove_prefix(end + 2);
    }
    result += rest;
    if (result.size() > kMaxValueSize)
        throw ConfigError(value.line, fmt::format("the value is longer than the limit of {} bytes", kMaxValueSize));
}

class IniReader {
public:
    void read_line(std::string_view whole) {
        ++line_;
        const std::string_view text = trimmed(whole);
        if (whole.find('\0') != std::string_view::npos) throw ConfigError(line_, "it holds a null byte");
        if (text.empty() || text[0] == '#' || text[0] == ';') return;
        const auto indent = static_cast<size_t>(text.data() - whole.data());
        if (!sections.empty() && !sections.back().values.empty() && indent > indent_) {
            std::string& value = sections.back().values.back().text;
            value.append(value.empty() ? "" : "\n").append(text);
            return;
        }
        indent_ = indent;
        text[0] == '[' ? open_section(text) : add_value(text);
    }

    std::vector<IniSection> sections;

private:
    void open_section(std::string_view text) {
        const size_t end = text.rfind(']');
        if (end == std::string_view::npos) throw ConfigError(line_, "the section's name lacks its ']'");
        const std::string_view name = trimmed(text.substr(1, end - 1));
        for (const IniSection& other : sections) {
            if (lowercase(other.name) == lowercase(name))
                throw ConfigError(line_,
                                  fmt::format("the section {} began on line {} already", quote(name), other.line));
        }
        if (sections.size() == kMaxSections)
            throw ConfigError(line_, fmt::format("there are more than the limit of {} sections", kMaxSections));
        sections.push_back({std::string(name), line_, {}});
    }

    void add_value(std::string_view text) {
        const size_t separator = text.find_first_of("=:");
        if (separator == std::string_view::npos || separator == 0)
            throw ConfigError(line_, quote(text) + " is neither [SECTION] nor KEY = VALUE");
        if (sections.empty()) throw ConfigError(line_, "a key comes before the first [SECTION]");
        IniSection& section = sections.back();
        const std::string key = lowercase(trimmed(text.substr(0, separator)));
        if (const IniValue* other = section.find(key))
            throw ConfigError(line_, fmt::format("the key {} is on line {} already", quote(key), other->line));
        if (section.values.size() == kMaxKeys)
            throw ConfigError(line_, fmt::format("the section has more than the limit of {} keys", kMaxKeys));
        section.values.push_back({key, std::string(trimmed(text.substr(separator + 1))), line_});
    }

    int line_ = 0;
    size_t indent_ = 0;
};

}  // namespace

const IniValue* IniSection::find(std::string_view key) const {
    const auto found = std::ranges::find(values, key, &IniValue::key);
    return found != values.end() ? &*found : nullptr;
}

std::string IniSection::expand(const IniValue& value) const {
    std::string result;
    int references = 0;
    expand_into(*this, value, references, result);
    return result;
}

std::vector<IniSection> parse_ini(std::string_view text) {
    IniReader reader;
    while (!text.empty()) {
        const size_t end = std::min(text.find_first_of("\r\n"), text.size());
        reader.read_line(text.substr(0, end));
        text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    }
    std::vector<IniSection>& sections = reader.sections;
    const auto found =
        std::ranges::find_if(sections, [](const auto& each) { return lowercase(each.name) == "default"; });
    if (found == sections.end()) return sections;
    const std::vector<IniValue> defaults = std::move(found->values);
    sections.erase(found);
    for (IniSection& section : sections) {
        for (const IniValue& value : defaults) {
            if (section.find(value.key) == nullptr) section.values.push_back(value);
        }
    }
    return sections;
}

}  // namespace softdpu::orchestrator
