// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>

#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::tool {

int become(const std::vector<std::string>& command) {
    ::execvp(command[0].c_str(), as_argv(command).data());
    const int error = errno;
    fmt::print(stderr, "softdpu: cannot run {}: {}\n", quote(command[0]), errno_text(error));
    return error == ENOENT ? 127 : 126;
}

Outcome run_to_end(const std::vector<std::string>& command, RunClock::time_point deadline) {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe: " + errno_text());
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t pid = 0;
    const bool started =
        ::posix_spawnp(&pid, command[0].c_str(), &actions, nullptr, as_argv(command).data(), environ) == 0;
    ::posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);

    Outcome outcome;
    char bytes[256];
    for (ssize_t count = 0; started; outcome.output.append(bytes, count)) {
        const bool in_time = link::await(ends[0], POLLIN, deadline);
        if (!in_time) ::kill(pid, SIGTERM);
        count = in_time ? ::read(ends[0], bytes, sizeof bytes) : 0;
        if (count <= 0) break;
    }
    ::close(ends[0]);
    int status = 0;
    outcome.succeeded = started && ::waitpid(pid, &status, 0) == pid && status == 0;
    return outcome;
}

}  // namespace softdpu::tool
