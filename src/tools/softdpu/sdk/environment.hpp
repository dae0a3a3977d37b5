// SPDX-License-Identifier: Apache-2.0
// The environment in which programs build and run on this installation.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runtime/base/settings.hpp"

namespace softdpu::tool {

/// The texts that a user gave for settings, as flags.
using SettingFlags = std::map<const Setting*, std::string>;

/// The folder that holds bin/, include/ and lib/, found from this program's own path.
std::filesystem::path installation_prefix();

/// Puts the flags in this process's environment, and checks every setting, with its profile.
Status apply_settings(const SettingFlags& flags);

/// Prints the commands for a POSIX shell that set the search paths, and the settings in `flags`.
Status print_environment(const SettingFlags& flags);

/// Becomes the program, so that its signals and exit status are this process's. Returns the shell's code if it cannot.
int run_program(const std::vector<std::string>& command);

}  // namespace softdpu::tool
