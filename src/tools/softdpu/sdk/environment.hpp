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

/// Holds our libomptarget, the device programs and libomp.
std::filesystem::path openmp_folder();

/// Puts the flags in this process's environment, and checks all settings and the profile.
Status apply_settings(const SettingFlags& flags);

/// Prints the commands for a POSIX shell that set the search paths, and the settings in `flags`.
Status print_environment(const SettingFlags& flags);

/// Replaces this process by the program. If that fails, prints why and returns the status that a shell would.
int exec_program(const std::vector<std::string>& command);

/// As `exec_program`, in an environment that puts the program on softdpu.
int run_program(const std::vector<std::string>& command);

/// As `exec_program`, with the MPI offload and nothing else. `minimum` applies unless the environment has one.
int run_mpi_rank(const char* minimum, const std::vector<std::string>& command);

}  // namespace softdpu::tool
