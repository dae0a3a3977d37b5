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
#include "runtime/base/text.hpp"
#include "runtime/diag/run_findings.hpp"
#include "tools/softdpu/run/witness.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {
namespace {

using namespace std::chrono_literals;

/// For processes that outlive the program. A daemon that it has started may never end.
constexpr std::chrono::seconds kOrphanPatience = 5s;

/// Takes this process's signals for as long as it lives.
class SignalWaiter {
public:
    SignalWaiter() : on_child_(std::signal(SIGCHLD, SIG_DFL)) {
        ::sigfillset(&awaited_);
        // The terminal sends these to the whole job, and they should stop this process as they stop the program.
        ::sigdelset(&awaited_, SIGTTIN);
        ::sigdelset(&awaited_, SIGTTOU);
        ::sigprocmask(SIG_BLOCK, &awaited_, &earlier_);
    }
    SignalWaiter(const SignalWaiter&) = delete;
    SignalWaiter& operator=(const SignalWaiter&) = delete;
    ~SignalWaiter() { restore(); }

    void restore() const {
        static_cast<void>(std::signal(SIGCHLD, on_child_));
        ::sigprocmask(SIG_SETMASK, &earlier_, nullptr);
    }

    /// The signal's number is 0 if none came. With `timed` that happens within a slice.
    siginfo_t next(bool timed) const {
        const timespec slice{0, kSlice.count()};
        siginfo_t signal{};
        if (::sigtimedwait(&awaited_, &signal, timed ? &slice : nullptr) < 0) signal.si_signo = 0;
        return signal;
    }

private:
    static constexpr std::chrono::nanoseconds kSlice = 100ms;

    sighandler_t on_child_;
    sigset_t awaited_{};
    sigset_t earlier_{};
};

bool asks_to_end(int number) { return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT; }

void await_program(pid_t child, int timeout_seconds, SignalWaiter& signals, RunEnd& end) {
    const bool timed = timeout_seconds > 0;  // Then the program has a group of its own.
    const Witness group;
    const auto deadline = RunClock::now() + std::chrono::seconds(timeout_seconds);
    for (;;) {
        int status = 0;
        for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended != child) continue;
            end.status = status;
            return;
        }
        if (timed && RunClock::now() >= deadline) end.timed_out = ::kill(-child, SIGKILL) == 0;
        const siginfo_t signal = signals.next(timed);
        const int number = signal.si_signo;
        if (number == 0 || number == SIGCHLD) continue;
        if (asks_to_end(number)) end.interruption = number;
        const bool program_knows = group.has_had(number) || signal.si_pid == child;
        if (timed || !program_knows) ::kill(timed ? -child : child, number);
        if (number == SIGTSTP) ::kill(::getpid(), SIGSTOP);
    }
}

void await_orphans(SignalWaiter& signals, RunEnd& end) {
    const auto deadline = RunClock::now() + kOrphanPatience;
    for (pid_t ended = 0; (ended = ::waitpid(-1, nullptr, WNOHANG)) >= 0;) {
        if (ended > 0) continue;
        if (RunClock::now() >= deadline) {
            fmt::print(stderr,
                       "softdpu: processes of the run are still there {} s after its program; their later findings do "
                       "not count\n",
                       kOrphanPatience.count());
            return;
        }
        if (const int number = signals.next(true).si_signo; asks_to_end(number)) {
            end.interruption = number;
            return;
        }
    }
}

/// Gives whether there are any. A test runner may have swallowed their text.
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

RunEnd supervise(const std::vector<std::string>& command, Supervision supervision) {
    SignalWaiter signals;
    std::optional<diag::RunFindings> findings;
    if (supervision.counts_findings) {
        findings.emplace();
        ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    }
    const pid_t child = ::fork();
    if (child < 0) throw std::runtime_error("cannot start a process: " + errno_text());
    if (supervision.timeout_seconds > 0) ::setpgid(child, child);
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        signals.restore();
        ::_exit(run_program(command));
    }
    RunEnd end;
    await_program(child, supervision.timeout_seconds, signals, end);
    if (!findings) return end;
    if (end.interruption == 0 && WIFEXITED(end.status)) await_orphans(signals, end);
    end.had_findings = print_findings(findings->read());
    return end;
}

int end_alike(const RunEnd& end) {
    if (end.status == 0 && end.had_findings) return diag::kFindingsStatus;
    if (WIFEXITED(end.status)) return WEXITSTATUS(end.status);
    const int number = WTERMSIG(end.status);
    ::prctl(PR_SET_DUMPABLE, 0);  // Or this process's core would replace the program's.
    static_cast<void>(std::signal(number, SIG_DFL));
    static_cast<void>(std::raise(number));
    return 128 + number;
}

}  // namespace softdpu::tool
