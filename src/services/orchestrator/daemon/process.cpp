// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>

#include <csignal>

#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/thread.hpp"
#include "services/orchestrator/daemon/keepers.hpp"
#include "services/orchestrator/keeper/report.hpp"
#include "services/orchestrator/server/patience.hpp"
#include "services/orchestrator/server/server.hpp"

namespace softdpu::orchestrator {
namespace {

/// The daemon's own descriptors lie above those that it passes, since gRPC has opened several by now.
pid_t spawn_keeper(const Process::Launch& launch, int output, int control) {
    std::vector<std::string> command{runtime_folder() / "softdpu-keeper"};
    command.insert(command.end(), launch.command.begin(), launch.command.end());
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, control, kKeeperFd);
    if (launch.socket >= 0) ::posix_spawn_file_actions_adddup2(&actions, launch.socket, kDaemonSocketFd);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, (launch.socket >= 0 ? kDaemonSocketFd : kKeeperFd) + 1);
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigdefault(&attributes, &all);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    pid_t pid = 0;
    const int error = ::posix_spawn(&pid, command[0].c_str(), &actions, &attributes, as_argv(command).data(),
                                    as_argv(launch.variables).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::runtime_error(fmt::format("cannot run {}: {}", quote(command[0]), errno_text(error)));
    return pid;
}

std::optional<KeeperReport> read_report(int control) {
    KeeperReport report{};
    ssize_t count = 0;
    // A keeper that exits with a signal unread causes one reset, which comes in front of its last report.
    do {
        count = ::read(control, &report, sizeof(report));
    } while (count < 0 && (errno == EINTR || errno == ECONNRESET));
    return count == sizeof(report) ? std::optional(report) : std::nullopt;
}

}  // namespace

Process::Process(Launch launch) : launch_(std::move(launch)) {
    {
        int ends[2];
        if (::pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe: " + errno_text());
        output_.reset(ends[0]);
        const FileDescriptor output(ends[1]);
        ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
        if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
            throw std::runtime_error("cannot make a socket: " + errno_text());
        control_.reset(ends[0]);
        const FileDescriptor control(ends[1]);
        keeper_ = Keepers::instance().add([&] { return spawn_keeper(launch_, output.get(), control.get()); });
    }
    try {
        const std::optional<KeeperReport> report = read_report(control_.get());
        if (!report || report->kind != KeeperReport::kStarted) {
            throw std::runtime_error(fmt::format("cannot run {}: {}", quote(launch_.command[0]),
                                                 report ? errno_text(report->value) : "its keeper died"));
        }
        view_.pid = report->value;
        watcher_ = start_thread("program", [this] { watch(); });
    } catch (...) {
        control_.reset();
        Keepers::instance().reap(keeper_);
        throw;
    }
}

Process::~Process() {
    signal(SIGKILL);
    watcher_.join();
}

void Process::signal(int number) {
    const MutexLock lock(mutex_);
    const auto byte = static_cast<unsigned char>(number);
    if (control_) ::send(control_.get(), &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool Process::ends_within(Clock::duration patience) const {
    const MutexLock lock(mutex_);
    for (const Patience left(patience); !view_.end && !left.is_over();) ended_.wait_for(mutex_, left.slice());
    return view_.end.has_value();
}

Process::View Process::view() const {
    const MutexLock lock(mutex_);
    return {view_.pid, view_.end, view_.end ? view_.age : Clock::now() - began_};
}

Process::Log Process::log() const {
    const MutexLock lock(mutex_);
    const size_t surplus = log_.text.size() - std::min(log_.text.size(), kLogSize);
    return {log_.text.substr(surplus), log_.dropped + surplus};
}

bool Process::read_output() {
    char bytes[16384];
    const ssize_t count = output_ ? ::read(output_.get(), bytes, sizeof(bytes)) : 0;
    if (count == 0) output_.reset();
    if (count <= 0) return false;
    const std::string_view text(bytes, count);
    if (launch_.on_output) launch_.on_output(text);
    const MutexLock lock(mutex_);
    if (log_.text.size() + text.size() > 2 * kLogSize) {
        log_.dropped += log_.text.size() - kLogSize;
        log_.text.erase(0, log_.text.size() - kLogSize);
    }
    log_.text += text;
    return true;
}

void Process::watch() {
    for (pollfd events[2] = {}; events[0].revents == 0; read_output()) {
        events[0] = {control_.get(), POLLIN, 0};
        events[1] = {output_.get(), POLLIN, 0};
        ::poll(events, 2, -1);
    }
    const std::optional<KeeperReport> report = read_report(control_.get());
    if (!report) ::kill(-view().pid, SIGKILL);
    const int status = Keepers::instance().reap(keeper_);
    for (int reads = 0; reads < 64 && read_output(); ++reads) {
    }
    output_.reset();
    const std::string end = report ? describe_end(report->value) : "was killed, as its keeper " + describe_end(status);
    if (launch_.on_end) launch_.on_end(end);

    const MutexLock lock(mutex_);
    control_.reset();
    view_.end = end;
    view_.age = Clock::now() - began_;
    ended_.notify_all();
}

}  // namespace softdpu::orchestrator
