// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/worker_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include "runtime/base/process.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/link/transport/transport.hpp"
#include "services/urom/operations.hpp"
#include "services/urom/process_setup.hpp"

namespace softdpu::urom {
namespace {

Environment child_environment(const UromDaemonOptions& options, const std::vector<std::string>& from_host) {
    Environment environment = current_environment();
    environment.try_emplace("UCX_LOG_FILE", "stderr");
    for (const std::string& entry : from_host) {
        if (const size_t sign = entry.find('='); sign != entry.npos)
            environment[entry.substr(0, sign)] = entry.substr(sign + 1);
    }
    if (!options.ucx_transports.empty()) environment["UCX_TLS"] = options.ucx_transports;
    environment[link::kUcxTransportsVariable] = link::link_ucx_transports();
    std::vector<std::string> exposed = options.operations;
    exposed.insert(exposed.end(), options.collectives.begin(), options.collectives.end());
    environment[kExposedVariable] = fmt::to_string(fmt::join(exposed, ","));
    return environment;
}

std::optional<cpu_set_t> real_cpus(std::string_view mask) {
    cpu_set_t allowed;
    if (mask.find('1') == mask.npos || ::sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return std::nullopt;
    std::vector<int> real;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) real.push_back(cpu);
    }
    cpu_set_t chosen{};
    for (size_t cpu = 0; cpu < mask.size(); ++cpu) {
        if (mask[cpu] == '1') CPU_SET(real[cpu % real.size()], &chosen);
    }
    return chosen;
}

}  // namespace

uint64_t service_cpu_count() { return std::max(8U, usable_cpu_count()); }

WorkerProcess::WorkerProcess(const UromDaemonOptions& options, const std::vector<std::string>& arguments,
                             const std::vector<std::string>& variables, std::string_view cpus,
                             std::map<int, int> descriptors) {
    std::vector<std::string> command{runtime_folder() / "softdpu-urom-worker", std::to_string(::getpid()),
                                     std::to_string(options.log_level), std::to_string(options.sdk_log_level)};
    command.insert(command.end(), arguments.begin(), arguments.end());
    PipeEnds pipe = make_pipe(O_NONBLOCK);
    report_ = std::move(pipe.read_end);
    descriptors.insert(
        {{STDIN_FILENO, SpawnOptions::kDevNull}, {STDOUT_FILENO, STDERR_FILENO}, {kReportFd, pipe.write_end.get()}});
    process_.emplace(SpawnOptions{.command = command,
                                  .environment = child_environment(options, variables),
                                  .descriptors = std::move(descriptors),
                                  .close_other_descriptors = true,
                                  .signals = {.ignored = SignalState::current().ignored},
                                  .group = SpawnOptions::Group::kNewSession,
                                  .cpus = real_cpus(cpus)});
}

std::optional<std::string> WorkerProcess::report() {
    char bytes[PIPE_BUF];
    const ssize_t count = report_ ? ::read(report_.get(), bytes, sizeof(bytes)) : 0;
    if (count >= 0) report_.reset();
    return count > 0 ? std::optional(std::string(bytes, count)) : std::nullopt;
}

void WorkerProcess::signal(int number) {
    last_signal_ = number;
    process_->signal(number);
}

const std::optional<std::string>& WorkerProcess::exit_reason() {
    if (const std::optional<int> status = process_->try_wait(); status && !exit_reason_) {
        exit_reason_ = describe_end(*status);
        faulted_ = WIFSIGNALED(*status) ? WTERMSIG(*status) != last_signal_ : WEXITSTATUS(*status) != 0;
    }
    return exit_reason_;
}

}  // namespace softdpu::urom
