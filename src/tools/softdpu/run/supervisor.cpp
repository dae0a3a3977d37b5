// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/run/supervisor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <set>

#include "runtime/base/run_clock.hpp"
#include "runtime/base/subprocess.hpp"
#include "runtime/diag/run_findings.hpp"
#include "tools/softdpu/run/group_signal_probe.hpp"

namespace softdpu::tool {
namespace {

using namespace std::chrono_literals;

/// How long to wait for processes that outlive the program. A daemon that it has started may never end.
constexpr std::chrono::seconds kOrphanTimeout = 5s;

/// Blocks this process's signals while it exists, so that they can be waited for.
class SignalWaiter {
public:
    SignalWaiter() {
        std::ignore = std::signal(SIGCHLD, SIG_DFL);
        ::sigfillset(&awaited_);
        // The terminal sends these to the whole job, and they should stop this process as they stop the program.
        ::sigdelset(&awaited_, SIGTTIN);
        ::sigdelset(&awaited_, SIGTTOU);
        ::sigprocmask(SIG_BLOCK, &awaited_, nullptr);
    }
    SignalWaiter(const SignalWaiter&) = delete;
    SignalWaiter& operator=(const SignalWaiter&) = delete;
    ~SignalWaiter() {
        if (::sigismember(&original_.ignored, SIGCHLD) == 1) std::ignore = std::signal(SIGCHLD, SIG_IGN);
        ::sigprocmask(SIG_SETMASK, &original_.blocked, nullptr);
    }

    const SignalState& original() const { return original_; }

    /// Waits for a signal; with `timed`, for at most kSlice. si_signo is 0 if none came.
    siginfo_t next(bool timed) const {
        const timespec slice{0, kSlice.count()};
        siginfo_t signal{};
        if (::sigtimedwait(&awaited_, &signal, timed ? &slice : nullptr) < 0) signal.si_signo = 0;
        return signal;
    }

private:
    static constexpr std::chrono::nanoseconds kSlice = 100ms;

    SignalState original_ = SignalState::current();
    sigset_t awaited_{};
};

bool asks_to_end(int number) { return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT; }

void await_program(pid_t child, int timeout_seconds, SignalWaiter& signals, RunResult& result) {
    const bool timed = timeout_seconds > 0;  // Then the program has a group of its own.
    const GroupSignalProbe group;
    const auto deadline = RunClock::now() + std::chrono::seconds(timeout_seconds);
    for (;;) {
        int status = 0;
        for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended != child) continue;
            result.status = status;
            return;
        }
        if (timed && RunClock::now() >= deadline) result.timed_out = ::kill(-child, SIGKILL) == 0;
        const siginfo_t signal = signals.next(timed);
        const int number = signal.si_signo;
        if (number == 0 || number == SIGCHLD) continue;
        if (asks_to_end(number)) result.interruption = number;
        const bool program_has_it = group.was_signalled(number) || signal.si_pid == child;
        if (timed || !program_has_it) ::kill(timed ? -child : child, number);
        if (number == SIGTSTP) ::kill(::getpid(), SIGSTOP);
    }
}

void await_orphans(SignalWaiter& signals, RunResult& result) {
    const auto deadline = RunClock::now() + kOrphanTimeout;
    for (pid_t ended = 0; (ended = ::waitpid(-1, nullptr, WNOHANG)) >= 0;) {
        if (ended > 0) continue;
        if (RunClock::now() >= deadline) {
            fmt::print(stderr,
                       "softdpu: processes of the run are still there {} s after its program; their later findings do "
                       "not count\n",
                       kOrphanTimeout.count());
            return;
        }
        if (const int number = signals.next(true).si_signo; asks_to_end(number)) {
            result.interruption = number;
            return;
        }
    }
}

/// Prints the findings that have not reached our stderr, as when a test runner captured it. Returns whether any exist.
bool print_findings(const std::vector<diag::RunFindings::Finding>& findings) {
    std::set<std::string> rules;
    for (const auto& finding : findings) {
        rules.insert(finding.rule);
        if (!finding.shown) fmt::print(stderr, "{}", finding.text);
    }
    if (findings.empty()) return false;
    fmt::print(stderr, "softdpu: the run fails with {} finding{}: {}\n", findings.size(),
               findings.size() > 1 ? "s" : "", fmt::join(rules, ", "));
    return true;
}

}  // namespace

RunResult supervise(const std::vector<std::string>& command, Supervision supervision) {
    SignalWaiter signals;
    std::optional<diag::RunFindings> findings;
    if (supervision.counts_findings) {
        findings.emplace();
        ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    }
    const bool timed = supervision.timeout_seconds > 0;
    SpawnOptions options{.command = {"/proc/self/exe", kSupervisedFlag},
                         .signals = signals.original(),
                         .group = timed ? SpawnOptions::Group::kNewGroup : SpawnOptions::Group::kInherited,
                         .parent_death_signal = SIGKILL};
    options.command.insert(options.command.end(), command.begin(), command.end());
    const pid_t child = spawn(options);
    RunResult result;
    await_program(child, supervision.timeout_seconds, signals, result);
    if (!findings) return result;
    if (result.interruption == 0 && WIFEXITED(result.status)) await_orphans(signals, result);
    result.had_findings = print_findings(findings->read());
    return result;
}

int exit_like_program(const RunResult& result) {
    if (result.status == 0 && result.had_findings) return diag::kFindingsStatus;
    if (WIFEXITED(result.status)) return WEXITSTATUS(result.status);
    const int number = WTERMSIG(result.status);
    ::prctl(PR_SET_DUMPABLE, 0);  // Otherwise this process's core file would replace the program's.
    std::ignore = std::signal(number, SIG_DFL);
    std::ignore = std::raise(number);
    return 128 + number;
}

}  // namespace softdpu::tool
