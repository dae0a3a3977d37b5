// SPDX-License-Identifier: Apache-2.0
// Clang 19 and 22 misdescribe most array sections of `target update` that have a step or several dimensions: they drop
// the step, the inner lengths or the number of dimensions. So such a directive is replaced by loops over plain ones.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace softdpu::tool {

/// The replacement keeps the original directive behind this false condition, so that clang still checks it.
inline constexpr std::string_view kNeverRun = "if (!\"softdpu\") {";

/// `#pragma TEXT` as an operator, which can share its line.
std::string pragma_operator(std::string_view text);

/// Returns one line of C or C++ that does what `#pragma TEXT` says, or nothing if clang compiles the directive
/// correctly.
std::optional<std::string> expand_target_update(std::string_view text);

}  // namespace softdpu::tool
