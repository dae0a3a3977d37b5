// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/text_file.hpp"

#include <iconv.h>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/json_file.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {
namespace {

bool convert_utf16(std::string& text) {
    std::string converted(text.size() * 2, '\0');
    char* in = text.data();
    char* out = converted.data();
    size_t in_left = text.size();
    size_t out_left = converted.size();
    iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(converter) == -1) return false;
    ::iconv(converter, &in, &in_left, &out, &out_left);
    ::iconv_close(converter);
    text.assign(converted.data(), out);
    return in_left == 0;
}

}  // namespace

Status read_text_file(const std::string& path, std::string_view what, size_t max_size, std::string& text) {
    SOFTDPU_TRY(read_file(path, what, max_size, text));
    const auto invalid = [&](std::string_view problem) {
        return fail(DOCA_ERROR_INVALID_VALUE, "cannot use the {} {}: {}; save it as UTF-8", what, quote(path), problem);
    };
    // Windows tools save "Unicode" text as UTF-16 with a byte order mark, and users' stored files must go on opening.
    if ((text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) && !convert_utf16(text))
        return invalid("it is not valid UTF-16");
    if (text.find('\0') < 2) return invalid("it has null bytes, as UTF-16 does");
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    return DOCA_SUCCESS;
}

std::string valid_utf8(std::string_view bytes) {
    return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace softdpu
