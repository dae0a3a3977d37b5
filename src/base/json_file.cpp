// SPDX-License-Identifier: Apache-2.0
#include "base/json_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <vector>

#include "base/file_descriptor.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace softdpu {
namespace {

/// Bounds the time that the ordered object's linear key search can take.
constexpr size_t kMaxMembers = 4096;

/// Windows tools save "Unicode" text as UTF-16 with a byte order mark.
void convert_utf16(std::string& text) {
    if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return;
    std::string converted(text.size() * 2, '\0');
    char* in = text.data();
    char* out = converted.data();
    size_t in_left = text.size();
    size_t out_left = converted.size();
    iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(converter) == -1) throw std::runtime_error("it is UTF-16; save it as UTF-8");
    ::iconv(converter, &in, &in_left, &out, &out_left);
    ::iconv_close(converter);
    if (in_left != 0) throw std::runtime_error("it is not valid UTF-16");
    text.assign(converted.data(), out);
}

Json parse(const std::string& text) {
    std::vector<std::set<std::string>> keys;  // Of each object that is open.
    const auto watch = [&keys](int depth, Json::parse_event_t event, Json& value) {
        if (depth > kMaxJsonDepth) {
            throw std::runtime_error(fmt::format("it nests deeper than the limit of {}", kMaxJsonDepth));
        }
        if (event == Json::parse_event_t::object_start) keys.emplace_back();
        if (event == Json::parse_event_t::object_end) keys.pop_back();
        if (event == Json::parse_event_t::key) {
            const auto& key = value.get_ref<const std::string&>();
            if (!keys.back().insert(lowercase(key)).second)
                throw std::runtime_error("it repeats the key " + quote(key));
            if (keys.back().size() > kMaxMembers) {
                throw std::runtime_error(fmt::format("an object has more than the limit of {} keys", kMaxMembers));
            }
        }
        return true;
    };
    Json document = Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    if (!document.is_object()) throw std::runtime_error("it must hold one JSON object");
    return document;
}

}  // namespace

Status read_json_file(const std::string& path, std::string_view what, Json& document) {
    std::string text;
    SOFTDPU_TRY(read_file(path, what, kMaxJsonFileSize, text));
    std::string problem;
    try {
        convert_utf16(text);
        if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
        document = parse(text);
        return DOCA_SUCCESS;
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        problem = message.substr(message.find("] ") + 2, 300);  // Without the library's own error id.
    } catch (const std::runtime_error& error) {
        problem = error.what();
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "cannot use the {} {}: {}", what, quote(path), problem);
}

}  // namespace softdpu
