// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/subprocess.hpp"
#include "services/urom/daemon/options.hpp"

namespace softdpu::urom {

/// The number of CPUs that hosts see: at least 8, because programs written for a card assume that many. They map
/// round-robin to the daemon's real CPUs.
uint64_t service_cpu_count();

/// A softdpu-urom-worker child, in its own process group. The destructor kills the group.
class WorkerProcess {
public:
    /// `variables` come from the host. `cpus` has a '1' for each requested CPU, or is empty. `descriptors` are
    /// the child's beside the standard ones and kReportFd. Throws Error.
    WorkerProcess(const UromDaemonOptions& options, const std::vector<std::string>& arguments,
                  const std::vector<std::string>& variables = {}, std::string_view cpus = {},
                  std::map<int, int> descriptors = {});

    pid_t pid() const { return process_->pid(); }
    /// Readable when the report has arrived, and -1 once it has been read.
    int report_fd() const { return report_.get(); }
    /// Returns the child's single start-up message, the first time that it is available.
    std::optional<std::string> report();
    void signal(int number);
    /// Describes how the process ended. Empty while it runs.
    const std::optional<std::string>& exit_reason();
    /// Whether the process exited with a non-zero status, or died of a signal that `signal` did not send.
    bool faulted() const { return faulted_; }

private:
    int last_signal_ = 0;
    bool faulted_ = false;
    FileDescriptor report_;
    std::optional<Subprocess> process_;
    std::optional<std::string> exit_reason_;
};

}  // namespace softdpu::urom
