// SPDX-License-Identifier: Apache-2.0
// The daemon's lines on standard error. A reader that has gone or stalls loses lines, and does not stop the daemon.
#pragma once

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {

inline bool journal_is_quiet = false;

template <class... Args>
void journal(fmt::format_string<Args...> format, Args&&... args) {
    if (pollfd room{STDERR_FILENO, POLLOUT, 0}; journal_is_quiet || ::poll(&room, 1, 0) != 1) return;
    write_all(STDERR_FILENO, "doca_grpc: " + fmt::format(format, std::forward<Args>(args)...) + "\n");
}

inline void journal_output(const std::string& uid, std::string_view text) {
    while (!text.empty()) {
        const size_t end = std::min(text.find('\n'), text.size());
        journal("{} wrote {}", uid, quote(text.substr(0, end)));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
}

}  // namespace softdpu::orchestrator
