// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/core.h>

#include <initializer_list>

#include "runtime/diag/handles.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu::diag {

/// Tells the user that the program broke a rule, once for each place, and aborts if that was asked for. `objects` are
/// handles; null ones are left out.
/// `of_last` stands in for what is known of the last one now, if that may have been freed and used again.
void report_at(Place place, Rule rule, std::string_view message, std::span<const void* const> objects,
               const std::optional<Biography>& of_last = {}) noexcept;

/// The same for the call that this thread is in, if the rule is being checked.
template <class... Args>
[[gnu::cold, gnu::noinline]] void report(Rule rule, std::initializer_list<const void*> objects,
                                         fmt::format_string<Args...> format, Args&&... args) noexcept {
    if (checking(rule)) report_at(here(), rule, fmt::format(format, std::forward<Args>(args)...), objects);
}

}  // namespace softdpu::diag
