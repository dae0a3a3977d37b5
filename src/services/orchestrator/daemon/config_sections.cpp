// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/config_sections.hpp"

#include <ini.h>

#include <algorithm>
#include <exception>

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

/// Collects what inih parses. The line reader makes up for three of inih's limits: it reports no line numbers, takes
/// any indented line for a continuation, and neither reports an empty section nor keeps a long section name.
class SectionLoader {
public:
    std::vector<ConfigSection> load(std::string_view text) {
        rest_ = text;
        ini_allow_inline_comments = ini_allow_bom = ini_use_stack = false;
        ini_stop_on_first_error = true;
        ini_max_line = ini_initial_alloc = static_cast<int>(text.size() + 3);
        const int bad_line = ::ini_parse_stream(on_read, this, on_value, this);
        if (error_) std::rethrow_exception(error_);
        if (bad_line < 0) throw std::bad_alloc();
        if (bad_line > 0) throw syntax_error();
        return std::move(sections_);
    }

private:
    /// Keeps exceptions out of inih's frames. Returns whether to go on.
    static bool guarded(void* loader, auto step) {
        try {
            return step(*static_cast<SectionLoader*>(loader));
        } catch (...) {
            static_cast<SectionLoader*>(loader)->error_ = std::current_exception();
            return false;
        }
    }
    static char* on_read(char* buffer, int /*size*/, void* loader) {
        return guarded(loader, [&](SectionLoader& self) { return self.read_line(buffer); }) ? buffer : nullptr;
    }
    static int on_value(void* loader, const char* /*section*/, const char* key, const char* value) {
        return guarded(loader, [&](SectionLoader& self) { return self.add_value(key, value); }) ? 1 : 0;
    }

    Error syntax_error() const { return error_at(line_, "{} is neither [SECTION] nor KEY = VALUE", quote(text_)); }
    bool is_continuation() const { return indent_ > key_indent_; }

    /// The file's own text for a string that inih has cut out of the buffer.
    std::string original(std::string_view part) const {
        return std::string(text_.substr(part.data() - buffer_, part.size()));
    }

    bool read_line(char* buffer) {
        if (rest_.empty()) return false;
        const std::string_view whole = rest_.substr(0, rest_.find_first_of("\r\n"));
        rest_.remove_prefix(whole.size());
        if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
        ++line_;
        if (whole.find('\0') != std::string_view::npos) throw error_at(line_, "it holds a null byte");
        text_ = trimmed(whole);
        indent_ = whole.find_first_not_of(" \t");
        if (!is_continuation() && text_.starts_with('[')) open_section();
        if (is_continuation()) text_ = whole;
        // inih would take these two for white space. `original` brings them back.
        *std::ranges::replace_copy_if(text_, buffer, [](char c) { return c == '\f' || c == '\v'; }, '_').out = '\0';
        buffer_ = buffer;
        return true;
    }

    void open_section() {
        const size_t end = text_.rfind(']');
        if (end == std::string_view::npos) throw error_at(line_, "the section's name lacks its ']'");
        const std::string_view name = trimmed(text_.substr(1, end - 1));
        for (const ConfigSection& other : sections_) {
            if (lowercase(other.name) == lowercase(name))
                throw error_at(line_, "the section {} began on line {} already", quote(name), other.line);
        }
        if (sections_.size() == kMaxSections)
            throw error_at(line_, "there are more than the limit of {} sections", kMaxSections);
        sections_.push_back({std::string(name), line_, {}});
        key_indent_ = SIZE_MAX;
    }

    bool add_value(const char* name, const char* text) {
        if (*name == '\0') return false;
        if (sections_.empty()) throw error_at(line_, "a key comes before the first [SECTION]");
        ConfigSection& section = sections_.back();
        if (is_continuation()) {
            std::string& value = section.values.back().text;
            value.append(value.empty() ? "" : "\n").append(original(text));
            return true;
        }
        const std::string key = lowercase(original(name));
        if (const ConfigValue* other = section.find(key))
            throw error_at(line_, "the key {} is on line {} already", quote(key), other->line);
        if (section.values.size() == kMaxKeys)
            throw error_at(line_, "the section has more than the limit of {} keys", kMaxKeys);
        section.values.push_back({key, original(text), line_});
        key_indent_ = indent_;
        return true;
    }

    std::vector<ConfigSection> sections_;
    std::exception_ptr error_;
    std::string_view rest_;
    /// The current line: the text that inih got, inih's copy of that, the line's number and its indentation.
    std::string_view text_;
    const char* buffer_ = nullptr;
    int line_ = 0;
    size_t indent_ = 0;
    /// The indentation of the section's latest key. A line that is indented further continues that key's value.
    size_t key_indent_ = SIZE_MAX;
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
    std::vector<ConfigSection> sections = SectionLoader().load(text);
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
