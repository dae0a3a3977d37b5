// SPDX-License-Identifier: Apache-2.0
// The checks of the Flow server. Each throws Error, and whoever catches it calls `report`.
#pragma once

#include <limits>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::flow_server {

/// Logs the error's message, if it has one, and returns its status.
inline softdpu::Status report(const Error& error) {
    return *error.what() == '\0' ? error.status() : fail(error.status(), "{}", error.what());
}

/// Runs `body`, and reports what it throws.
template <class Body>
softdpu::Status status_of(Body body) try {
    body();
    return DOCA_SUCCESS;
} catch (const Error& error) {
    return report(error);
} catch (const std::bad_alloc&) {
    return fail(DOCA_ERROR_NO_MEMORY, "the server is out of memory");
}

/// For the result of a DOCA call. The Error has no message, since the library has logged the cause.
inline void check(softdpu::Status status) {
    if (status != DOCA_SUCCESS) throw Error(status, "");
}

template <class... Args>
[[noreturn]] void throw_invalid(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(DOCA_ERROR_INVALID_VALUE, format, std::forward<Args>(args)...);
}

[[noreturn]] inline void throw_unsupported(std::string_view feature) {
    throw Error(DOCA_ERROR_NOT_SUPPORTED, "softdpu does not implement {}", feature);
}

/// Converts a message's number for a narrower field of a struct. 0xffffffff becomes all ones in any width.
template <class T>
T narrow(uint64_t value, std::string_view name) {
    if (value > std::numeric_limits<T>::max() && value != UINT32_MAX)
        throw_invalid("{} is {}, and the most is {}", name, value, std::numeric_limits<T>::max());
    return static_cast<T>(value);
}

/// Converts an enum whose numbers are the same in DOCA 2.5 and 3.3, up to `last`.
template <class Enum>
Enum same_enum(int64_t value, Enum last, std::string_view name) {
    if (value < 0 || value > last) throw_invalid("{} is {}, which DOCA 2.5 does not define", name, value);
    return static_cast<Enum>(value);
}

inline void check_count(int count, size_t limit, std::string_view name) {
    if (static_cast<size_t>(count) > limit) throw_invalid("{} has {} items, and the most is {}", name, count, limit);
}

}  // namespace softdpu::flow_server
