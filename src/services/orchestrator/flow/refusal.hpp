// SPDX-License-Identifier: Apache-2.0
// How a call of the Flow service fails: the cause is logged, which also puts it in the reply, and the code is thrown.
#pragma once

#include <limits>

#include "runtime/base/log.hpp"

namespace softdpu::flow_server {

struct Refusal {
    softdpu::Status status;
};

inline void must(softdpu::Status status) {
    if (status != DOCA_SUCCESS) throw Refusal{status};
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
    throw Refusal{fail(DOCA_ERROR_INVALID_VALUE, format, std::forward<Args>(args)...)};
}

[[noreturn]] inline void lack(std::string_view feature) {
    throw Refusal{fail(DOCA_ERROR_NOT_SUPPORTED, "softdpu does not implement {}", feature)};
}

/// A message's number in the narrower field of a struct. All ones in 32 bits are all ones in any width.
template <class T>
T narrow(uint64_t value, std::string_view name) {
    if (value > std::numeric_limits<T>::max() && value != UINT32_MAX)
        refuse("{} is {}, and the most is {}", name, value, std::numeric_limits<T>::max());
    return static_cast<T>(value);
}

/// For an enum whose numbers are the same in both versions, up to `last`.
template <class Enum>
Enum same_enum(int64_t value, Enum last, std::string_view name) {
    if (value < 0 || value > last) refuse("{} is {}, which DOCA 2.5 does not define", name, value);
    return static_cast<Enum>(value);
}

inline void check_count(int count, size_t most, std::string_view name) {
    if (static_cast<size_t>(count) > most) refuse("{} has {} items, and the most is {}", name, count, most);
}

}  // namespace softdpu::flow_server
