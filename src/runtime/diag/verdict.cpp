// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/verdict.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/diag/run_findings.hpp"

namespace softdpu::diag {
namespace {

/// A forked child does not answer for its parent's findings.
constinit std::atomic<pid_t> process_with_findings{0};
constinit bool verdict_wanted = false;
constinit bool exits_with_success = false;
constinit bool checks_ended = false;

/// Our exit handler runs after our destructor if the library was linked, and before it if it came by dlopen.
void give_verdict() {
    if (!verdict_wanted || !exits_with_success || !checks_ended) return;
    if (process_with_findings != ::getpid() || run_collects_findings()) return;
    static_cast<void>(std::fflush(nullptr));
    write_all(STDERR_FILENO, "softdpu: the program fails for its findings, since SOFTDPU_CHECK is fail\n");
    ::_exit(kFindingsStatus);
}

void note_exit_status(int status, void* /*unused*/) {
    exits_with_success = status == 0;
    give_verdict();
}

}  // namespace

void count_finding() { process_with_findings = ::getpid(); }

void give_verdict_at_exit(bool wanted) {
    if (wanted && !verdict_wanted) ::on_exit(note_exit_status, nullptr);
    verdict_wanted = wanted;
}

void end_checks() {
    checks_ended = true;
    give_verdict();
}

}  // namespace softdpu::diag
