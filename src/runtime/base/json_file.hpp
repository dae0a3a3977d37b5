// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

#include "runtime/base/status.hpp"

namespace softdpu {

using Json = nlohmann::ordered_json;

inline constexpr size_t kMaxJsonFileSize = 1 << 20;
inline constexpr int kMaxJsonDepth = 32;

/// Reads JSON as people type it: with comments, any line ends, and a UTF-8 or UTF-16 byte order mark. The top level
/// must be an object, and no object may repeat a key, whatever its letter case. Members keep the file's order.
/// `what` names the file's role in messages.
Status read_json_file(const std::string& path, std::string_view what, Json& document);

}  // namespace softdpu
