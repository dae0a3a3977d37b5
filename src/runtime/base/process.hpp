// SPDX-License-Identifier: Apache-2.0
// What the parts that start other programs share.
#pragma once

#include <csignal>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

namespace softdpu {

/// The list that exec takes. It points into `words`.
std::vector<char*> as_argv(const std::vector<std::string>& words);

/// A status from waitpid in words, as in "was ended by SIGSEGV".
std::string describe_end(int status);

/// `program` if it is a path, or else where PATH has it. Empty if it has none.
std::filesystem::path find_program(const std::string& program);

/// Blocks the signals, also in threads that start later, and gives the set to wait for.
sigset_t block_signals(std::initializer_list<int> numbers);

/// lib/softdpu, which holds the runtime library and the private programs.
std::filesystem::path runtime_folder();

}  // namespace softdpu
