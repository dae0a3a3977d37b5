// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>

#include <map>

#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/link/transport/transport.hpp"
#include "services/urom/operations.hpp"
#include "services/urom/service_side.hpp"

namespace softdpu::urom {
namespace {

std::vector<std::string> child_environment(const Options& options, const std::vector<std::string>& from_host) {
    std::map<std::string, std::string> by_name;
    const auto set = [&](const std::string& entry) { by_name[entry.substr(0, entry.find('='))] = entry; };
    set("UCX_LOG_FILE=stderr");
    for (char** entry = environ; *entry != nullptr; ++entry) set(*entry);
    for (const std::string& entry : from_host) set(entry);
    if (!options.ucx_transports.empty()) set("UCX_TLS=" + options.ucx_transports);
    set(fmt::format("{}={}", link::kUcxTransportsVariable, link::link_ucx_transports()));
    std::vector<std::string> exposed = options.operations;
    exposed.insert(exposed.end(), options.collectives.begin(), options.collectives.end());
    set(fmt::format("{}={}", kExposedVariable, fmt::join(exposed, ",")));

    std::vector<std::string> entries;
    entries.reserve(by_name.size());
    for (auto& [name, entry] : by_name) entries.push_back(std::move(entry));
    return entries;
}

void pin(pid_t pid, std::string_view marks) {
    cpu_set_t allowed;
    if (marks.find('1') == std::string_view::npos || ::sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
    std::vector<int> real;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) real.push_back(cpu);
    }
    cpu_set_t chosen{};
    for (size_t cpu = 0; cpu < marks.size(); ++cpu) {
        if (marks[cpu] == '1') CPU_SET(real[cpu % real.size()], &chosen);
    }
    ::sched_setaffinity(pid, sizeof(chosen), &chosen);
}

}  // namespace

uint64_t service_cpu_count() { return std::max(8U, usable_cpu_count()); }

Child::Child(const Options& options, const std::vector<std::string>& arguments,
             const std::vector<std::string>& variables, std::string_view cpus) {
    std::vector<std::string> command{runtime_folder() / "softdpu-urom-worker", std::to_string(::getpid()),
                                     std::to_string(options.log_level), std::to_string(options.sdk_log_level)};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const std::vector<std::string> environment = child_environment(options, variables);
    int ends[2] = {-1, -1};
    if (::pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) throw std::runtime_error("cannot make a pipe: " + errno_text());
    report_.reset(ends[0]);
    const FileDescriptor passed(ends[1]);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, passed.get(), kReportFd);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, kReportFd + 1);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigmask(&attributes, &none);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    const int error = ::posix_spawn(&pid_, command[0].c_str(), &actions, &attributes, as_argv(command).data(),
                                    as_argv(environment).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::runtime_error(fmt::format("cannot run {}: {}", quote(command[0]), errno_text(error)));
    pin(pid_, cpus);
}

Child::~Child() {
    if (!end_) reap();
}

void Child::reap() {
    // Until it is reaped, the child keeps the group's number from being used again.
    ::kill(-pid_, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
    end_ = describe_end(status);
    faulted_ = WIFSIGNALED(status) ? WTERMSIG(status) != last_signal_ : WEXITSTATUS(status) != 0;
}

std::optional<std::string> Child::report() {
    char bytes[PIPE_BUF];
    const ssize_t count = report_ ? ::read(report_.get(), bytes, sizeof(bytes)) : 0;
    if (count >= 0) report_.reset();
    return count > 0 ? std::optional(std::string(bytes, count)) : std::nullopt;
}

void Child::signal(int number) {
    last_signal_ = number;
    if (!end_) ::kill(pid_, number);
}

const std::optional<std::string>& Child::end() {
    siginfo_t info{};
    if (!end_ && ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) reap();
    return end_;
}

}  // namespace softdpu::urom
