// SPDX-License-Identifier: Apache-2.0
// The parts of `softdpu run` that serve the diagnostics.
#pragma once

#include <string>
#include <vector>

namespace softdpu::tool {

void print_fault_points();
void print_rules();

/// Whether this run's status depends on its findings. A nested run that only inherits the setting leaves the verdict
/// to the outer run.
bool findings_fail_run(bool check_is_flag);

struct Repetition {
    int count = 0;
    int timeout_seconds = 0;  ///< 0 for none.
};

/// Runs the program with one seed after another. Returns the status of the first run that fails, as a shell would, or
/// 0.
int repeat_program(const std::vector<std::string>& command, Repetition repetition, bool counts_findings);

}  // namespace softdpu::tool
