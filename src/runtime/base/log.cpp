// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/log.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <set>
#include <utility>

#include "runtime/base/log_backend.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {

__thread const char* current_call = nullptr;
__thread const char* current_subject = nullptr;

namespace {

__thread bool failures_are_quiet __attribute__((tls_model("initial-exec"))) = false;

}  // namespace

Status attempt_quietly(const std::function<Status()>& step) {
    struct Restore {
        ~Restore() { failures_are_quiet = outer; }
        bool outer;
    };
    const Restore restore{std::exchange(failures_are_quiet, true)};
    return step();
}

void vlog(doca_log_level level, Status status, fmt::string_view format, fmt::format_args args) noexcept {
    try {
        LogStream& stream = sdk_log();
        const bool is_failure = status != DOCA_SUCCESS || level <= DOCA_LOG_LEVEL_ERROR;
        if (!is_failure && !stream.shows(level)) return;
        fmt::basic_memory_buffer<char, 1024> message;
        if (current_subject != nullptr) fmt::format_to(fmt::appender(message), "{}: ", current_subject);
        fmt::vformat_to(fmt::appender(message), format, args);
        if (status != DOCA_SUCCESS) fmt::format_to(fmt::appender(message), " ({})", status_name(status));
        const std::string_view text(message.data(), message.size());
        if (is_failure) set_last_error(status, text);
        if (is_failure && failures_are_quiet) return;
        if (stream.shows(level)) stream.write(level, "softdpu", current_call != nullptr ? current_call : "-", text);
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report to.
    }
}

Status fail_system(std::string_view what) {
    const int error = errno;
    return fail(DOCA_ERROR_OPERATING_SYSTEM, "{} failed: {}", what, errno_text(error));
}

Status unsupported(std::string_view feature) {
    static constexpr const char* kFormat = "softdpu does not implement {}";
    static constinit ProcessMutex mutex;
    {
        const MutexLock lock(mutex);
        static auto& reported = *new std::set<const char*>;
        if (!reported.insert(current_call).second) return fail_quietly(DOCA_ERROR_NOT_SUPPORTED, kFormat, feature);
    }
    return fail(DOCA_ERROR_NOT_SUPPORTED, kFormat, feature);
}

}  // namespace softdpu
