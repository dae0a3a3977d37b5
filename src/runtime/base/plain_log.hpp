// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include <string>

#include "runtime/base/log_backend.hpp"

namespace softdpu {

/// Makes softdpu's warnings and errors read "PROGRAM: message" on stderr, as a command's messages should.
inline void use_plain_log(const std::string& program) {
    sdk_log().add([program](uint32_t /*level*/, std::string_view line) {
        fmt::print(stderr, "{}:{}", program, line.substr(line.find("] ") + 1));
    });
    sdk_log().set_global_limit(&LevelRange::lower, DOCA_LOG_LEVEL_WARNING);
}

}  // namespace softdpu
