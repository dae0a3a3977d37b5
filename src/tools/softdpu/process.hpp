// SPDX-License-Identifier: Apache-2.0
// Finding and starting other programs. No shell is involved.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace softdpu::tool {

/// `program` if it is a path, or else where PATH has it. Empty if it has none.
std::filesystem::path find_program(const std::string& program);

/// Replaces this process. If it cannot, says why and returns the shell's code.
int become(const std::vector<std::string>& command);

struct Outcome {
    bool succeeded = false;
    std::string output;  ///< Its standard output. Its errors go to ours.
};

Outcome run_to_end(const std::vector<std::string>& command);

}  // namespace softdpu::tool
