// SPDX-License-Identifier: Apache-2.0
// Starting other programs. No shell is involved.
#pragma once

#include <string>
#include <vector>

#include "runtime/base/process.hpp"
#include "runtime/base/run_clock.hpp"

namespace softdpu::tool {

/// Replaces this process. If it cannot, says why and returns the shell's code.
int become(const std::vector<std::string>& command);

struct Outcome {
    bool succeeded = false;
    std::string output;  ///< Its standard output. Its errors go to ours.
};

/// It gets SIGTERM if its output has not ended by the deadline.
Outcome run_to_end(const std::vector<std::string>& command,
                   RunClock::time_point deadline = RunClock::time_point::max());

}  // namespace softdpu::tool
