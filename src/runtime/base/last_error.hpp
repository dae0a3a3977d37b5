// SPDX-License-Identifier: Apache-2.0
// The reason for each thread's most recent failure, which softdpu_last_error gives. Nothing here allocates or locks.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <string_view>
#include <type_traits>

#include "runtime/base/status.hpp"

namespace softdpu {

/// Empty if this thread has had no failure.
const char* last_error() noexcept;

/// `text` already has the subject and the code, as in the log.
void set_last_error(Status status, std::string_view text) noexcept;

/// Called when a C entry point fails. If it gave no reason, the description of `status` becomes the last error.
/// `caller` is the entry point that called it, or null if the program did.
[[gnu::cold]] void note_failed_call(Status status, const char* caller) noexcept;

/// A failure on its way from the thread that ran a task to the thread that reports it.
struct ErrorRecord;
/// A copy of the last error, if that arose in the current call and explains why the task type `subject` ends with
/// `status`. Otherwise null.
ErrorRecord* save_last_error(Status status, const char* subject) noexcept;
/// Makes the record this thread's last error, and takes ownership of it.
void restore_last_error(ErrorRecord& record) noexcept;

namespace deferred_error {

inline constexpr size_t kMaxSize = 960;

/// Formats the closure that lies at `closure` into `out`, and returns the length that the whole message has.
using Format = size_t (*)(const void* closure, char* out, size_t room);

/// Begins a new last error, and returns `kMaxSize` bytes for its closure, or null.
void* begin(Status status, Format format) noexcept;

/// Writes at most `room` bytes, and returns the length that the whole text has.
size_t format_into(char* out, size_t room, fmt::string_view format, fmt::format_args args);

/// A copy of an argument that may not outlive the call, cut to 200 bytes.
struct InlineString {
    template <class T>
    explicit InlineString(const T& value) {
        if constexpr (std::is_convertible_v<T, std::string_view>) {
            size = std::string_view(value).copy(bytes, sizeof(bytes));
        } else {
            size = std::min(format_into(bytes, sizeof(bytes), "{}", fmt::make_format_args(value)), sizeof(bytes));
        }
    }

    size_t size;
    char bytes[200];
};

template <class T>
using Stored = std::conditional_t<std::is_arithmetic_v<T>, T, InlineString>;

inline std::string_view load(const InlineString& text) { return {text.bytes, text.size}; }
auto load(const auto& number) { return number; }

template <class... Args>
size_t format_values(char* out, size_t room, fmt::string_view format, const Args&... args) {
    return format_into(out, room, format, fmt::make_format_args(args...));
}

}  // namespace deferred_error

/// `fail` without the log. It only copies the arguments, and `last_error` formats them, so it suits a retry loop.
template <class... Args>
[[gnu::noinline]] Status fail_quietly(Status status, fmt::format_string<Args...> format, Args&&... args) noexcept {
    using namespace deferred_error;
    const auto make_closure = [&] {
        return [text = fmt::string_view(format), ... stored = Stored<std::decay_t<Args>>(args)](
                   char* out, size_t room) { return format_values(out, room, text, load(stored)...); };
    };
    using Closure = decltype(make_closure());
    static_assert(sizeof(Closure) <= kMaxSize);
    const Format call = [](const void* closure, char* out, size_t room) {
        return (*static_cast<const Closure*>(closure))(out, room);
    };
    if (void* storage = begin(status, call)) new (storage) Closure(make_closure());
    return status;
}

}  // namespace softdpu
