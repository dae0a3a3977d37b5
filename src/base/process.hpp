// SPDX-License-Identifier: Apache-2.0
// What the parts that start other programs share.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace softdpu {

/// The list that exec takes. It points into `words`.
std::vector<char*> as_argv(const std::vector<std::string>& words);

/// A status from waitpid in words, as in "was ended by SIGSEGV".
std::string describe_end(int status);

/// lib/softdpu, which holds the runtime library and the private programs.
std::filesystem::path runtime_folder();

}  // namespace softdpu
