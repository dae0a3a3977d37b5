// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include "runtime/base/log_backend.hpp"

namespace softdpu::urom {

/// Logs one of the daemon's own messages, subject to --log-level.
template <class... Args>
void daemon_log(doca_log_level level, fmt::format_string<Args...> format, Args&&... args) {
    if (!application_log().shows(level)) return;
    application_log().write(level, "doca_urom_daemon", "-", fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace softdpu::urom
