// SPDX-License-Identifier: Apache-2.0
// Running a program as a child, for a run whose end `softdpu run` must judge.
#pragma once

#include <string>
#include <vector>

namespace softdpu::tool {

/// `softdpu --supervised PROGRAM...` is the supervisor's child. It only calls `run_program`, so that each run begins
/// the trace file anew.
inline constexpr const char* kSupervisedFlag = "--supervised";

struct Supervision {
    bool counts_findings = false;
    /// 0 for none. With a timeout, the run has its own process group, so that all of it can be killed.
    int timeout_seconds = 0;
};

struct RunResult {
    int status = 0;        ///< From waitpid.
    int interruption = 0;  ///< A signal that asked this process to end, and that the program got too.
    bool timed_out = false;
    bool had_findings = false;
};

/// Runs the program and forwards signals to it. Prints the findings that have not reached this process's stderr.
RunResult supervise(const std::vector<std::string>& command, Supervision supervision);

/// Ends this process as the program ended, or returns the status to exit with.
int exit_like_program(const RunResult& result);

}  // namespace softdpu::tool
