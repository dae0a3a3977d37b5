// SPDX-License-Identifier: Apache-2.0
// Running a program as a child, for a run whose end `softdpu run` must judge.
#pragma once

#include <string>
#include <vector>

namespace softdpu::tool {

struct Supervision {
    bool counts_findings = false;
    int timeout_seconds =
        0;  ///< 0 for none. With one, the run has a process group of its own, so that all of it can be ended.
};

struct RunEnd {
    int status = 0;        ///< From waitpid.
    int interruption = 0;  ///< A signal that asked this process to end, and that the program got too.
    bool timed_out = false;
    bool had_findings = false;
};

/// Passes signals on to the program. Prints the findings that have not reached this process's stderr.
RunEnd supervise(const std::vector<std::string>& command, Supervision supervision);

/// Ends this process as the program ended, or gives the status to exit with.
int end_alike(const RunEnd& end);

}  // namespace softdpu::tool
