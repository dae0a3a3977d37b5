// SPDX-License-Identifier: Apache-2.0
// Helpers for finding programs and for handling their arguments, signals and exit statuses. subprocess.hpp starts them.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

namespace softdpu {

/// The list that exec takes. It points into `words`.
std::vector<char*> as_argv(const std::vector<std::string>& words);

/// Stands for the status of a child that other code has reaped.
inline constexpr int kUnknownWaitStatus = -1;

/// A status from waitpid in words, as in "was ended by SIGSEGV", or "ended" for kUnknownWaitStatus.
std::string describe_end(int status);

/// Returns `program` if it is a path. Otherwise searches PATH, and returns an empty path if that fails.
std::filesystem::path find_program(const std::string& program);

/// Blocks the signals, also in threads that start later, and returns the set to wait for.
sigset_t block_signals(std::initializer_list<int> numbers);

/// The effective user's id outside the process's user namespace. It tells apart users who are each root in their own.
uid_t outer_user_id();

/// lib/softdpu, which holds the runtime library and the private programs.
std::filesystem::path runtime_folder();

}  // namespace softdpu
