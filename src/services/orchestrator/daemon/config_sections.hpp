// SPDX-License-Identifier: Apache-2.0
// The sections of doca_grpc.conf. The file is INI in the dialect of Python's configparser, as NVIDIA's is.
#pragma once

#include <string>
#include <vector>

#include "runtime/base/error.hpp"

namespace softdpu::orchestrator {

/// An Error that reads "LINE: cause". The caller puts the file's name in front.
template <class... Args>
Error error_at(int line, fmt::format_string<Args...> format, Args&&... args) {
    return Error(DOCA_ERROR_INVALID_VALUE, "{}: {}", line, fmt::format(format, std::forward<Args>(args)...));
}

struct ConfigValue {
    std::string key;  ///< In lower case.
    std::string text;
    int line = 0;
};

struct ConfigSection {
    std::string name;
    int line = 0;
    /// The section's own values, and then those that it inherits from [DEFAULT].
    std::vector<ConfigValue> values;

    const ConfigValue* find(std::string_view key) const;
    /// The text with "%%" and "%(key)s" replaced. Throws Error.
    std::string expand(const ConfigValue& value) const;
};

/// Returns the sections other than [DEFAULT]. Throws Error.
std::vector<ConfigSection> load_sections(std::string_view text);

}  // namespace softdpu::orchestrator
