// SPDX-License-Identifier: Apache-2.0
// The calls that took other arguments, under the same name and symbol version, in older DOCA releases.
#pragma once

#include <optional>
#include <string_view>

#include "tools/guard/doca_linkage.hpp"

namespace softdpu::tool {

struct ChangedCall {
    std::string_view release;     ///< The first DOCA release with our arguments.
    std::string_view old_import;  ///< An import that proves the binary older. Empty if there is none.
};

/// Nothing if `function` never changed, or if the binary is known to pass our arguments.
std::optional<ChangedCall> changed_call(const DocaLinkage& binary, std::string_view function);

/// A sentence about a binary's import, without its full stop.
std::string describe_change(std::string_view function, const ChangedCall& change);

}  // namespace softdpu::tool
