// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_log.h>
#include <fmt/core.h>

#include <functional>
#include <string_view>

#include "runtime/base/last_error.hpp"
#include "runtime/base/status.hpp"

// softdpu's own messages: DOCA's "SDK" log stream. Each line names the C function that the program called.
namespace softdpu {

/// The C function that this thread is in, or null. Set by `CallScope`.
extern __thread const char* current_call __attribute__((tls_model("initial-exec")));

/// Sets `current_call` for a scope.
class CallScope {
public:
    explicit CallScope(const char* name) noexcept : outer_(current_call) { current_call = name; }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    ~CallScope() { current_call = outer_; }

    const char* outer() const { return outer_; }

private:
    const char* outer_;
};

/// The operation, such as a task type, that prefixes this thread's messages, or null.
extern __thread const char* current_subject __attribute__((tls_model("initial-exec")));

/// Runs a step that the caller can do without. Its failures are not logged, and only become the last error.
Status attempt_quietly(const std::function<Status()>& step);

/// Does not allocate for messages of ordinary length. `status` is appended unless it is DOCA_SUCCESS. A failure also
/// becomes the thread's last error, whatever the log shows.
void vlog(doca_log_level level, Status status, fmt::string_view format, fmt::format_args args) noexcept;

/// Logs why the current call fails (the value, and the rule or limit that it breaks) and returns `status`.
template <class... Args>
[[gnu::cold, gnu::noinline]] Status fail(Status status, fmt::format_string<Args...> format, Args&&... args) noexcept {
    vlog(DOCA_LOG_LEVEL_ERROR, status, format, fmt::make_format_args(args...));
    return status;
}

/// `fail` for a failure that has no caller to return to, as on a thread of ours or in a destructor.
template <class... Args>
[[gnu::cold, gnu::noinline]] void log_error(Status status, fmt::format_string<Args...> format,
                                            Args&&... args) noexcept {
    vlog(DOCA_LOG_LEVEL_ERROR, status, format, fmt::make_format_args(args...));
}

template <class... Args>
[[gnu::cold, gnu::noinline]] void warn(fmt::format_string<Args...> format, Args&&... args) noexcept {
    vlog(DOCA_LOG_LEVEL_WARNING, DOCA_SUCCESS, format, fmt::make_format_args(args...));
}

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) noexcept {
    vlog(DOCA_LOG_LEVEL_DEBUG, DOCA_SUCCESS, format, fmt::make_format_args(args...));
}

/// `fail` with OPERATING_SYSTEM, for the system call `what` that just set `errno`.
Status fail_system(std::string_view what);

/// For a call that softdpu does not implement: returns NOT_SUPPORTED, and logs the first time for each call.
Status unsupported(std::string_view feature);

/// `fail` for a status that a program may get in a retry loop, such as a full queue. Only the first call is logged.
class FailOnce {
public:
    template <class... Args>
    Status operator()(Status status, fmt::format_string<Args...> format, Args&&... args) noexcept {
        if (logged_) return fail_quietly<Args...>(status, format, std::forward<Args>(args)...);
        vlog(DOCA_LOG_LEVEL_WARNING, status, format, fmt::make_format_args(args...));
        logged_ = true;
        return status;
    }

private:
    bool logged_ = false;
};

}  // namespace softdpu
