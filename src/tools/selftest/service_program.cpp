// SPDX-License-Identifier: Apache-2.0
#include "tools/selftest/service_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "runtime/base/process.hpp"
#include "runtime/link/net/socket.hpp"
#include "tools/selftest/selftest.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {

ServiceProgram::ServiceProgram(std::vector<std::string> command, const std::vector<std::string>& hidden) {
    command[0] = installation_prefix() / "bin" / command[0];
    const std::vector<char*> argv = as_argv(command);
    std::vector<char*> variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (std::ranges::count(hidden, text.substr(0, text.find('='))) == 0) variables.push_back(*entry);
    }
    variables.push_back(nullptr);
    int ends[2];
    expect(::pipe2(ends, O_CLOEXEC) == 0, "cannot make a pipe");
    output_.reset(ends[0]);
    const FileDescriptor input(ends[1]);
    pid_ = ::fork();
    expect(pid_ >= 0, "cannot start a second process");
    if (pid_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::dup2(input.get(), STDOUT_FILENO);
    ::execve(argv[0], argv.data(), variables.data());
    ::_exit(127);
}

ServiceProgram::~ServiceProgram() {
    ::kill(pid_, SIGTERM);
    ::waitpid(pid_, nullptr, 0);
}

std::string ServiceProgram::first_line() const {
    const auto deadline = link::in(std::chrono::seconds(20));
    std::string line;
    for (char next = 0; link::await(output_.get(), POLLIN, deadline) && ::read(output_.get(), &next, 1) == 1;) {
        if (next == '\n') return line;
        line += next;
    }
    return {};
}

}  // namespace softdpu::tool
