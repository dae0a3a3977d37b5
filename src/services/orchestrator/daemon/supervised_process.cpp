// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/supervised_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/thread.hpp"
#include "services/orchestrator/server/grpc_server.hpp"
#include "services/orchestrator/server/timeout.hpp"
#include "services/orchestrator/supervisor/orphans.hpp"
#include "services/orchestrator/supervisor/protocol.hpp"

namespace softdpu::orchestrator {
namespace {

/// Reaps the daemon's supervisors. The daemon adopts the descendants of a killed supervisor, and this class kills them.
/// Thread-safe.
class ChildReaper {
public:
    static ChildReaper& instance() {
        static auto& reaper = *new ChildReaper;
        return reaper;
    }

    /// `spawn` returns the new supervisor's process id, or throws.
    pid_t add(const std::function<pid_t()>& spawn) {
        const MutexLock lock(mutex_);
        return *known_.insert(spawn()).first;
    }

    /// Waits for the supervisor to exit, and returns the status from waitpid.
    int reap(pid_t supervisor) {
        siginfo_t end{};
        ::waitid(P_PID, supervisor, &end, WEXITED | WNOWAIT);
        // Reap under the lock, so that the list of children does not shrink while another thread reads it.
        const MutexLock lock(mutex_);
        int status = 0;
        ::waitpid(supervisor, &status, 0);
        known_.erase(supervisor);
        if (!WIFSIGNALED(status)) return status;
        // Each supervisor starts a session, so a process in the daemon's session does not come from a program.
        kill_orphans(children_file_.c_str(),
                     [known = known_](pid_t pid) { return known.contains(pid) || ::getsid(pid) == ::getsid(0); });
        return status;
    }

private:
    ChildReaper() : children_file_("/proc/self/task/" + std::to_string(::getpid()) + "/children") {
        std::ifstream children(children_file_);
        for (pid_t pid = 0; children >> pid;) known_.insert(pid);
        ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    }

    std::string children_file_;
    Mutex mutex_;
    /// The supervisors, and any children that the process had before it executed doca_grpc.
    std::set<pid_t> known_ SOFTDPU_GUARDED_BY(mutex_);
};

pid_t spawn_supervisor(const SupervisedProcess::Spec& spec, int output, int control) {
    SpawnOptions options{.command = {runtime_folder() / "softdpu-keeper"},
                         .environment = spec.environment,
                         .descriptors = {{STDIN_FILENO, SpawnOptions::kDevNull},
                                         {STDOUT_FILENO, output},
                                         {STDERR_FILENO, output},
                                         {kSupervisorFd, control}},
                         .close_other_descriptors = true,
                         .group = SpawnOptions::Group::kNewSession};
    options.command.insert(options.command.end(), spec.command.begin(), spec.command.end());
    if (spec.socket >= 0) options.descriptors[kDaemonSocketFd] = spec.socket;
    sigemptyset(&options.signals.ignored);
    return spawn(options);
}

std::optional<SupervisorReport> read_report(int control) {
    SupervisorReport report{};
    ssize_t count = 0;
    // If the supervisor exits with a signal byte unread, one ECONNRESET precedes its last report.
    do {
        count = ::read(control, &report, sizeof(report));
    } while (count < 0 && (errno == EINTR || errno == ECONNRESET));
    return count == sizeof(report) ? std::optional(report) : std::nullopt;
}

}  // namespace

void SupervisedProcess::become_subreaper() { ChildReaper::instance(); }

SupervisedProcess::SupervisedProcess(Spec spec) : spec_(std::move(spec)) {
    {
        PipeEnds output = make_pipe();
        output_ = std::move(output.read_end);
        ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
        int ends[2];
        if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
            throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot make a socket: {}", errno_text());
        control_.reset(ends[0]);
        const FileDescriptor control(ends[1]);
        supervisor_ =
            ChildReaper::instance().add([&] { return spawn_supervisor(spec_, output.write_end.get(), control.get()); });
    }
    try {
        const std::optional<SupervisorReport> report = read_report(control_.get());
        if (!report || report->kind != SupervisorReport::kStarted) {
            throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot run {}: {}", quote(spec_.command[0]),
                        report ? errno_text(report->value) : "its keeper died");
        }
        state_.pid = report->value;
        watcher_ = start_thread("program", [this] { watch(); });
    } catch (...) {
        control_.reset();
        ChildReaper::instance().reap(supervisor_);
        throw;
    }
}

SupervisedProcess::~SupervisedProcess() {
    signal(SIGKILL);
    watcher_.join();
}

void SupervisedProcess::signal(int number) {
    const MutexLock lock(mutex_);
    const auto byte = static_cast<unsigned char>(number);
    if (control_) ::send(control_.get(), &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool SupervisedProcess::ends_within(Clock::duration timeout) const {
    const MutexLock lock(mutex_);
    for (const SlicedTimeout left(timeout); !state_.end && !left.expired();) ended_.wait_for(mutex_, left.slice());
    return state_.end.has_value();
}

SupervisedProcess::ProcessState SupervisedProcess::state() const {
    const MutexLock lock(mutex_);
    return {state_.pid, state_.end, state_.end ? state_.age : Clock::now() - start_};
}

SupervisedProcess::Output SupervisedProcess::log() const {
    const MutexLock lock(mutex_);
    const size_t surplus = log_.text.size() - std::min(log_.text.size(), kLogSize);
    return {log_.text.substr(surplus), log_.dropped + surplus};
}

bool SupervisedProcess::read_output() {
    char bytes[16384];
    const ssize_t count = output_ ? ::read(output_.get(), bytes, sizeof(bytes)) : 0;
    if (count == 0) output_.reset();
    if (count <= 0) return false;
    const std::string_view text(bytes, count);
    if (spec_.on_output) spec_.on_output(text);
    const MutexLock lock(mutex_);
    if (log_.text.size() + text.size() > 2 * kLogSize) {
        log_.dropped += log_.text.size() - kLogSize;
        log_.text.erase(0, log_.text.size() - kLogSize);
    }
    log_.text += text;
    return true;
}

void SupervisedProcess::watch() {
    for (pollfd events[2] = {}; events[0].revents == 0; read_output()) {
        events[0] = {control_.get(), POLLIN, 0};
        events[1] = {output_.get(), POLLIN, 0};
        ::poll(events, 2, -1);
    }
    const std::optional<SupervisorReport> report = read_report(control_.get());
    if (!report) ::kill(-state().pid, SIGKILL);
    const int status = ChildReaper::instance().reap(supervisor_);
    for (int reads = 0; reads < 64 && read_output(); ++reads) {
    }
    output_.reset();
    const std::string end = report ? describe_end(report->value) : "was killed, as its keeper " + describe_end(status);
    if (spec_.on_end) spec_.on_end(end);

    const MutexLock lock(mutex_);
    control_.reset();
    state_.end = end;
    state_.age = Clock::now() - start_;
    ended_.notify_all();
}

}  // namespace softdpu::orchestrator
