// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/run/group_signal_probe.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace softdpu::tool {

GroupSignalProbe::GroupSignalProbe() {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return;
    socket_.reset(ends[0]);
    const FileDescriptor own_end(ends[1]);
    const timeval timeout{1, 0};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    pid_ = ::fork();  // The child runs no other program, so `spawn` does not apply.
    if (pid_ != 0) return;

    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    socket_.reset();
    for (int number = 0; ::recv(own_end.get(), &number, sizeof(number), 0) > 0;) {
        sigset_t one;
        ::sigemptyset(&one);
        ::sigaddset(&one, number);
        const timespec now{};
        const int taken = ::sigtimedwait(&one, nullptr, &now);
        ::send(own_end.get(), &taken, sizeof(taken), MSG_NOSIGNAL);
    }
    ::_exit(0);
}

GroupSignalProbe::~GroupSignalProbe() {
    // The pid may be free by now, if somebody killed the probe and the supervisor has reaped it.
    if (pid_ > 0 && ::waitpid(pid_, nullptr, WNOHANG) == 0 && ::kill(pid_, SIGKILL) == 0) ::waitpid(pid_, nullptr, 0);
}

bool GroupSignalProbe::was_signalled(int number) const {
    int taken = 0;
    if (::send(socket_.get(), &number, sizeof(number), MSG_NOSIGNAL) < 0) return false;
    return ::recv(socket_.get(), &taken, sizeof(taken), 0) > 0 && taken == number;
}

}  // namespace softdpu::tool
