// SPDX-License-Identifier: Apache-2.0
// The daemon's log, on standard error. If the reader stalls or has gone, lines are dropped and the daemon goes on.
#pragma once

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {

inline bool daemon_log_is_quiet = false;

template <class... Args>
void daemon_log(fmt::format_string<Args...> format, Args&&... args) {
    if (pollfd room{STDERR_FILENO, POLLOUT, 0}; daemon_log_is_quiet || ::poll(&room, 1, 0) != 1) return;
    write_all(STDERR_FILENO, "doca_grpc: " + fmt::format(format, std::forward<Args>(args)...) + "\n");
}

inline void log_program_output(const std::string& uid, std::string_view text) {
    while (!text.empty()) {
        const size_t end = std::min(text.find('\n'), text.size());
        daemon_log("{} wrote {}", uid, quote(text.substr(0, end)));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
}

}  // namespace softdpu::orchestrator
