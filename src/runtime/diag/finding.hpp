// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/core.h>

#include <initializer_list>

#include "runtime/diag/handles.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu::diag {

/// Reports that the program broke a rule, once for each call site, and aborts under SOFTDPU_CHECK=abort. `objects` are
/// handles; null ones are left out. `last_history` overrides the recorded history of the last object, for one that may
/// since have been freed and reused.
void report_at(CallSite site, Rule rule, std::string_view message, std::span<const void* const> objects,
               const std::optional<HandleHistory>& last_history = {}) noexcept;

/// The same for the call that this thread is in, if the rule is being checked.
template <class... Args>
[[gnu::cold, gnu::noinline]] void report(Rule rule, std::initializer_list<const void*> objects,
                                         fmt::format_string<Args...> format, Args&&... args) noexcept {
    if (checking(rule)) report_at(call_site(), rule, fmt::format(format, std::forward<Args>(args)...), objects);
}

}  // namespace softdpu::diag
