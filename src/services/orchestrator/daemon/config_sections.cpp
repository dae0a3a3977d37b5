// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/config_sections.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {
namespace {

constexpr size_t kMaxSections = 64;
constexpr size_t kMaxKeys = 1024;
constexpr size_t kMaxValueSize = 65536;
constexpr int kMaxReferences = 100;

/// `references` counts every substitution in one value, which bounds both cycles and growth.
void expand_into(const ConfigSection& section, const ConfigValue& value, int& references, std::string& result) {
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
            throw error_at(value.line, "a '%' must be doubled, or begin '%(key)s'");
        const std::string_view key = rest.substr(2, end - 2);
        const ConfigValue* other = section.find(lowercase(key));
        if (other == nullptr) throw error_at(value.line, "there is no key {} to put here", quote(key));
        if (++references > kMaxReferences) {
            throw error_at(value.line, "'%(key)s' goes in a circle, or past the limit of {} uses", kMaxReferences);
        }
        expand_into(section, *other, references, result);
        rest.remove_prefix(end + 2);
    }
    result += rest;
    if (result.size() > kMaxValueSize)
        throw error_at(value.line, "the value is longer than the limit of {} bytes", kMaxValueSize);
}

/// inih cannot read this dialect: it limits the length of a line, takes any indented line for a continuation, and does
/// not report an empty section. Making up for that takes more code than this parser.
class IniReader {
public:
    void read_line(std::string_view whole) {
        ++line_;
        const std::string_view text = trimmed(whole);
        if (whole.find('\0') != std::string_view::npos) throw error_at(line_, "it holds a null byte");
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

    std::vector<ConfigSection> sections;

private:
    void open_section(std::string_view text) {
        const size_t end = text.rfind(']');
        if (end == std::string_view::npos) throw error_at(line_, "the section's name lacks its ']'");
        const std::string_view name = trimmed(text.substr(1, end - 1));
        for (const ConfigSection& other : sections) {
            if (lowercase(other.name) == lowercase(name))
                throw error_at(line_, "the section {} began on line {} already", quote(name), other.line);
        }
        if (sections.size() == kMaxSections)
            throw error_at(line_, "there are more than the limit of {} sections", kMaxSections);
        sections.push_back({std::string(name), line_, {}});
    }

    void add_value(std::string_view text) {
        const size_t separator = text.find_first_of("=:");
        if (separator == std::string_view::npos || separator == 0)
            throw error_at(line_, "{} is neither [SECTION] nor KEY = VALUE", quote(text));
        if (sections.empty()) throw error_at(line_, "a key comes before the first [SECTION]");
        ConfigSection& section = sections.back();
        const std::string key = lowercase(trimmed(text.substr(0, separator)));
        if (const ConfigValue* other = section.find(key))
            throw error_at(line_, "the key {} is on line {} already", quote(key), other->line);
        if (section.values.size() == kMaxKeys)
            throw error_at(line_, "the section has more than the limit of {} keys", kMaxKeys);
        section.values.push_back({key, std::string(trimmed(text.substr(separator + 1))), line_});
    }

    int line_ = 0;
    /// Of the latest key. A line that is indented further continues that key's value.
    size_t indent_ = 0;
};

}  // namespace

const ConfigValue* ConfigSection::find(std::string_view key) const {
    const auto found = std::ranges::find(values, key, &ConfigValue::key);
    return found != values.end() ? &*found : nullptr;
}

std::string ConfigSection::expand(const ConfigValue& value) const {
    std::string result;
    int references = 0;
    expand_into(*this, value, references, result);
    return result;
}

std::vector<ConfigSection> load_sections(std::string_view text) {
    IniReader reader;
    while (!text.empty()) {
        const size_t end = std::min(text.find_first_of("\r\n"), text.size());
        reader.read_line(text.substr(0, end));
        text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    }
    std::vector<ConfigSection>& sections = reader.sections;
    const auto found =
        std::ranges::find_if(sections, [](const auto& each) { return lowercase(each.name) == "default"; });
    if (found == sections.end()) return sections;
    const std::vector<ConfigValue> defaults = std::move(found->values);
    sections.erase(found);
    for (ConfigSection& section : sections) {
        for (const ConfigValue& value : defaults) {
            if (section.find(value.key) == nullptr) section.values.push_back(value);
        }
    }
    return sections;
}

}  // namespace softdpu::orchestrator
