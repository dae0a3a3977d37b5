// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {
namespace {

/// All that the child needs, made beforehand. Until exec the child shares the parent's memory, where other threads may
/// hold any lock, so it makes only system calls.
struct ExecPlan {
    const SpawnOptions& options;
    std::vector<char*> argv;
    std::vector<char*> envp;
    std::vector<int> copies;  ///< Room for one descriptor for each in `options.descriptors`.
    pid_t parent = ::getpid();
    volatile int error = 0;  ///< The errno value with which the child gave up.
};

bool arrange_descriptors(ExecPlan& plan) {
    const std::map<int, int>& wanted = plan.options.descriptors;
    const int end = std::max(wanted.empty() ? 0 : wanted.rbegin()->first, STDERR_FILENO) + 1;
    // Every source is first copied above all the targets, so that no dup2 overwrites one.
    auto copy = plan.copies.begin();
    for (const auto& [target, source] : wanted) {
        const bool is_null = source == SpawnOptions::kDevNull;
        const int original = is_null ? ::open("/dev/null", O_RDWR | O_CLOEXEC) : source;
        *copy = original < 0 ? -1 : ::fcntl(original, F_DUPFD_CLOEXEC, end);
        if (*copy++ < 0) return false;
    }
    copy = plan.copies.begin();
    for (const auto& [target, source] : wanted) {
        if (::dup2(*copy++, target) < 0) return false;
    }
    if (!plan.options.close_other_descriptors) return true;
    for (int fd = STDERR_FILENO + 1; fd < end; ++fd) {
        if (!wanted.contains(fd)) ::close(fd);
    }
    ::closefrom(end);
    return true;
}

/// Returns only if it fails, with the cause in errno.
[[gnu::noinline]] void exec_in_child(ExecPlan& plan) {
    const SpawnOptions& options = plan.options;
    for (int number = 1; number < NSIG; ++number) {
        struct sigaction action{};
        action.sa_handler = ::sigismember(&options.signals.ignored, number) == 1 ? SIG_IGN : SIG_DFL;
        ::sigaction(number, &action, nullptr);
    }
    if (options.group == SpawnOptions::Group::kNewGroup && ::setpgid(0, 0) != 0) return;
    if (options.group == SpawnOptions::Group::kNewSession && ::setsid() < 0) return;
    if (options.parent_death_signal != 0) {
        ::prctl(PR_SET_PDEATHSIG, options.parent_death_signal);
        if (::getppid() != plan.parent) return;  // The parent died too early for the signal.
    }
    if (options.cpus) ::sched_setaffinity(0, sizeof(cpu_set_t), &*options.cpus);
    if (!arrange_descriptors(plan)) return;
    ::sigprocmask(SIG_SETMASK, &options.signals.blocked, nullptr);
    ::execvpe(plan.argv[0], plan.argv.data(), plan.envp.data());
}

/// posix_spawn can set neither the CPUs nor the parent-death signal, and fork would run the fork handlers and copy the
/// page tables. This is a function of its own so that the child can overwrite no local variable of the parent.
[[gnu::noinline]] pid_t vfork_and_exec(ExecPlan& plan) {
    const pid_t pid = ::vfork();  // NOLINT(bugprone-unsafe-functions)
    if (pid != 0) return pid;
    exec_in_child(plan);
    plan.error = errno;
    ::_exit(127);
}

}  // namespace

Environment current_environment() {
    Environment environment;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const size_t sign = text.find('='); sign != text.npos)
            environment.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
    return environment;
}

SignalState SignalState::current() {
    SignalState state;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &state.blocked);
    for (int number = 1; number < NSIG; ++number) {
        if (struct sigaction action{}; ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
            ::sigaddset(&state.ignored, number);
    }
    return state;
}

PipeEnds make_pipe(int flags) {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC | flags) != 0)
        throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot make a pipe: {}", errno_text());
    return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

pid_t spawn(const SpawnOptions& options) {
    std::vector<std::string> variables;
    variables.reserve(options.environment.size());
    for (const auto& [name, value] : options.environment) variables.push_back(fmt::format("{}={}", name, value));
    ExecPlan plan{options, as_argv(options.command), as_argv(variables), std::vector<int>(options.descriptors.size())};

    // Signals stay blocked until the child has dropped the parent's handlers, which would run on the parent's memory.
    sigset_t all;
    sigset_t previous;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &previous);
    // Cancellation is off too, or the child's `open` or `close` could unwind the parent's stack.
    int cancel_state = 0;
    ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    const pid_t pid = vfork_and_exec(plan);
    const int error = pid < 0 ? errno : plan.error;
    if (pid > 0 && error != 0) ::waitpid(pid, nullptr, 0);
    ::pthread_setcancelstate(cancel_state, nullptr);
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (error == 0) return pid;

    Status status = DOCA_ERROR_OPERATING_SYSTEM;
    if (error == ENOENT) status = DOCA_ERROR_NOT_FOUND;
    if (error == EACCES) status = DOCA_ERROR_NOT_PERMITTED;
    throw Error(status, "cannot run {}: {}", quote(options.command[0]), errno_text(error));
}

Subprocess::Subprocess(const SpawnOptions& options)
    : pid_(spawn(options)), leads_group_(options.group != SpawnOptions::Group::kInherited) {}

Subprocess::~Subprocess() {
    if (!try_wait()) signal(SIGKILL);
    wait();
}

void Subprocess::signal(int number) const {
    if (!status_) ::kill(pid_, number);
}

void Subprocess::reap(int wait_flags) {
    if (status_) return;
    siginfo_t info{};
    int status = kUnknownWaitStatus;
    // WNOWAIT leaves a zombie, which keeps the group's number from being used again until the group is killed.
    if (TEMP_FAILURE_RETRY(::waitid(P_PID, pid_, &info, WEXITED | WNOWAIT | wait_flags)) == 0) {
        if (info.si_pid == 0) return;
        if (leads_group_) ::kill(-pid_, SIGKILL);
        ::waitpid(pid_, &status, WNOHANG);
    }
    status_ = status;
}

int Subprocess::wait() {
    reap(0);
    return *status_;
}

std::optional<int> Subprocess::wait_for(RunClock::duration timeout) {
    const RunClock::time_point deadline = RunClock::now() + timeout;
    for (reap(WNOHANG); !status_ && RunClock::now() < deadline; reap(WNOHANG)) ::usleep(200);
    return status_;
}

void Subprocess::detach() { status_ = status_.value_or(kUnknownWaitStatus); }

CapturedOutput capture_output(SpawnOptions options, RunClock::time_point deadline) {
    PipeEnds pipe = make_pipe();
    options.descriptors[STDOUT_FILENO] = pipe.write_end.get();
    std::optional<Subprocess> child;
    try {
        child.emplace(options);
    } catch (const Error&) {
        return {};
    }
    pipe.write_end.reset();

    std::string output;
    for (pollfd interest{pipe.read_end.get(), POLLIN, 0}; RunClock::now() < deadline;) {
        if (::poll(&interest, 1, RunClock::sleep_time(deadline)) != 1) continue;
        char bytes[4096];
        const ssize_t count = ::read(interest.fd, bytes, sizeof(bytes));
        if (count <= 0) return {child->wait() == 0, std::move(output)};
        output.append(bytes, count);
    }
    child->signal(SIGTERM);
    pipe.read_end.reset();
    return {child->wait() == 0, std::move(output)};
}

}  // namespace softdpu
