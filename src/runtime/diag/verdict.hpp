// SPDX-License-Identifier: Apache-2.0
// SOFTDPU_CHECK=fail where no `softdpu run` gives the verdict: a process that had a finding does not exit with 0.
#pragma once

namespace softdpu::diag {

void count_finding();
void give_verdict_at_exit(bool wanted);
/// After the last checks of a process that is exiting.
void end_checks();

}  // namespace softdpu::diag
