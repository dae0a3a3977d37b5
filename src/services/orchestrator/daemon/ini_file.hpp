// SPDX-License-Identifier: Apache-2.0
// INI files in the dialect of Python's configparser, in which NVIDIA's configuration is written.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace softdpu::orchestrator {

/// A mistake in the file. Line 0 stands for the whole.
struct ConfigError : std::runtime_error {
    ConfigError(int at, const std::string& cause) : std::runtime_error(cause), line(at) {}
    int line;
};

struct IniValue {
    std::string key;  ///< In lower case.
    std::string text;
    int line = 0;
};

struct IniSection {
    std::string name;
    int line = 0;
    /// Its own, and then those that it inherits from [DEFAULT].
    std::vector<IniValue> values;

    const IniValue* find(std::string_view key) const;
    /// The text with "%%" and "%(key)s" replaced.
    std::string expand(const IniValue& value) const;
};

/// The sections other than [DEFAULT], from UTF-8 without a byte order mark. Throws ConfigError.
std::vector<IniSection> parse_ini(std::string_view text);

}  // namespace softdpu::orchestrator
