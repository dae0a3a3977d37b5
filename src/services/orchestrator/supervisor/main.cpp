// SPDX-License-Identifier: Apache-2.0
// softdpu-keeper PROGRAM [ARGUMENT...]: the supervisor of one program of doca_grpc. It adopts the program's orphans and
// outlives a killed daemon, so it can always kill the program's descendants. It uses only libc, to start fast.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <initializer_list>

#include "services/orchestrator/supervisor/orphans.hpp"
#include "services/orchestrator/supervisor/protocol.hpp"

namespace softdpu::orchestrator {
namespace {

void report(SupervisorReport::Kind kind, int value) {
    const SupervisorReport message{kind, value};
    ::send(kSupervisorFd, &message, sizeof(message), MSG_NOSIGNAL);
}

/// Returns the process id, or minus an errno value.
pid_t start(char** command) {
    int failure[2];
    if (::pipe2(failure, O_CLOEXEC) != 0) return -errno;
    const pid_t supervisor = ::getpid();
    const pid_t pid = ::fork();
    if (pid < 0) return -errno;
    int error = 0;
    if (pid == 0) {
        sigset_t none;
        sigemptyset(&none);
        ::sigprocmask(SIG_SETMASK, &none, nullptr);
        ::setpgid(0, 0);
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (::getppid() != supervisor) ::_exit(127);
        ::execv(command[0], command);
        error = errno;
        ::_exit(::write(failure[1], &error, sizeof(error)) > 0 ? 127 : 126);
    }
    ::close(failure[1]);
    const bool failed = ::read(failure[0], &error, sizeof(error)) > 0;
    ::close(failure[0]);
    if (failed) ::waitpid(pid, nullptr, 0);
    return failed ? -error : pid;
}

/// Reaps adopted orphans. The program stays a zombie, so that the id of its process group is not reused.
bool has_ended(pid_t program) {
    for (;;) {
        siginfo_t info{};
        if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) return false;
        if (info.si_pid == program) return true;
        ::waitpid(info.si_pid, nullptr, 0);
    }
}

/// Returns when the program has ended, the daemon has gone, or the supervisor is told to stop.
void watch(pid_t program, int signals) {
    while (!has_ended(program)) {
        pollfd events[] = {{kSupervisorFd, POLLIN, 0}, {signals, POLLIN, 0}};
        ::poll(events, 2, -1);
        if (events[0].revents != 0) {
            unsigned char number = 0;
            if (::read(kSupervisorFd, &number, 1) != 1) return;
            ::kill(-program, number);
            if (::getpgid(program) != program) ::kill(program, number);
        }
        signalfd_siginfo info{};
        if (events[1].revents != 0 && ::read(signals, &info, sizeof(info)) > 0 && info.ssi_signo != SIGCHLD) return;
    }
}

int supervise(char** command) {
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&wanted, number);
    ::sigprocmask(SIG_BLOCK, &wanted, nullptr);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const int signals = ::signalfd(-1, &wanted, SFD_CLOEXEC);
    const pid_t program = signals >= 0 ? start(command) : -errno;
    if (program < 0) {
        report(SupervisorReport::kCannotRun, -program);
        return 1;
    }
    report(SupervisorReport::kStarted, program);
    watch(program, signals);
    ::kill(-program, SIGKILL);
    ::kill(program, SIGKILL);
    int status = 0;
    ::waitpid(program, &status, 0);
    while (::waitpid(-program, nullptr, 0) > 0) {
    }
    kill_orphans("/proc/thread-self/children", [](pid_t) { return false; });
    report(SupervisorReport::kEnded, status);
    return 0;
}

}  // namespace
}  // namespace softdpu::orchestrator

int main(int argc, char** argv) {
    if (argc < 2 || ::fcntl(softdpu::orchestrator::kSupervisorFd, F_SETFD, FD_CLOEXEC) != 0) {
        std::fputs("softdpu-keeper is for doca_grpc's use\n", stderr);
        return 2;
    }
    return softdpu::orchestrator::supervise(argv + 1);
}
