// SPDX-License-Identifier: Apache-2.0
// Implements SOFTDPU_CHECK=fail outside `softdpu run`: a process that had a finding does not exit with 0.
#pragma once

namespace softdpu::diag {

void count_finding();
void set_fail_on_findings(bool wanted);
/// Call this after an exiting process's last checks.
void end_checks();

}  // namespace softdpu::diag
