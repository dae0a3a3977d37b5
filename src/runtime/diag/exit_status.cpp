// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/exit_status.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/diag/run_findings.hpp"

namespace softdpu::diag {
namespace {

/// A pid and not a flag, so that a forked child does not fail for its parent's findings.
constinit std::atomic<pid_t> process_with_findings{0};
constinit bool fails_on_findings = false;
constinit bool exits_with_success = false;
constinit bool checks_ended = false;

/// Both our exit handler and our destructor call this, and the later one acts. Their order depends on whether the
/// library was linked or loaded with dlopen.
void exit_if_findings() {
    if (!fails_on_findings || !exits_with_success || !checks_ended) return;
    if (process_with_findings != ::getpid() || run_collects_findings()) return;
    static_cast<void>(std::fflush(nullptr));
    write_all(STDERR_FILENO, "softdpu: the program fails for its findings, since SOFTDPU_CHECK is fail\n");
    ::_exit(kFindingsStatus);
}

void note_exit_status(int status, void* /*unused*/) {
    exits_with_success = status == 0;
    exit_if_findings();
}

}  // namespace

void count_finding() { process_with_findings = ::getpid(); }

void set_fail_on_findings(bool wanted) {
    if (wanted && !fails_on_findings) ::on_exit(note_exit_status, nullptr);
    fails_on_findings = wanted;
}

void end_checks() {
    checks_ended = true;
    exit_if_findings();
}

}  // namespace softdpu::diag
