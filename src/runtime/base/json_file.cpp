// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/json_file.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/text_file.hpp"

namespace softdpu {
namespace {

/// Bounds the time that the ordered object's linear key search can take.
constexpr size_t kMaxMembers = 4096;

/// Throws if the text nests too deeply, or an object repeats a key or has too many keys. This is a pass of its own
/// because the parser's callback takes quadratic time on an array of objects.
class LimitCheck final : public nlohmann::json_sax<Json> {
public:
    bool start_object(size_t /*size*/) override { return start_array(0); }
    bool end_object() override { return end_array(); }
    bool start_array(size_t /*size*/) override {
        if (keys_.size() > kMaxJsonDepth)
            throw Error(DOCA_ERROR_INVALID_VALUE, "it nests deeper than the limit of {}", kMaxJsonDepth);
        keys_.emplace_back();
        return true;
    }
    bool end_array() override {
        keys_.pop_back();
        return true;
    }
    bool key(std::string& name) override {
        if (!keys_.back().insert(lowercase(name)).second)
            throw Error(DOCA_ERROR_INVALID_VALUE, "it repeats the key {}", quote(name));
        if (keys_.back().size() <= kMaxMembers) return true;
        throw Error(DOCA_ERROR_INVALID_VALUE, "an object has more than the limit of {} keys", kMaxMembers);
    }
    /// Stops the check. `Json::parse` then throws the same error.
    bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
        return false;
    }

    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(int64_t /*value*/) override { return true; }
    bool number_unsigned(uint64_t /*value*/) override { return true; }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
    bool string(std::string& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }

private:
    std::vector<std::set<std::string>> keys_;  // Of each object or array that is open.
};

/// Replaces each trailing comma with a space, since nlohmann-json 3.11 refuses them.
void blank_trailing_commas(std::string& text) {
    size_t comma = std::string::npos;
    char last = ',';
    for (size_t at = 0; at < text.size(); ++at) {
        const std::string_view rest = std::string_view(text).substr(at);
        if (rest.starts_with("//")) {
            at = std::min(text.find_first_of("\r\n", at), text.size());
        } else if (rest.starts_with("/*")) {
            at = std::min(text.find("*/", at + 2), text.size()) + 1;
        } else if (const char c = rest[0]; c > ' ') {
            if ((c == '}' || c == ']') && comma != std::string::npos) text[comma] = ' ';
            comma = c == ',' && last != '{' && last != '[' ? at : std::string::npos;
            last = c;
            if (c != '"') continue;
            for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
        }
    }
}

Json parse(std::string& text) {
    blank_trailing_commas(text);
    LimitCheck check;
    Json::sax_parse(text, &check, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    Json document = Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    if (!document.is_object()) throw Error(DOCA_ERROR_INVALID_VALUE, "it must hold one JSON object");
    return document;
}

}  // namespace

Status read_json_file(const std::string& path, std::string_view what, Json& document) {
    std::string text;
    SOFTDPU_TRY(read_text_file(path, what, kMaxJsonFileSize, text));
    std::string problem;
    try {
        // A file with CR-only line endings.
        if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
        document = parse(text);
        return DOCA_SUCCESS;
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        problem = message.substr(message.find("] ") + 2, 300);  // Without the library's own error id.
    } catch (const Error& error) {
        problem = error.what();
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "cannot use the {} {}: {}", what, quote(path), problem);
}

}  // namespace softdpu
