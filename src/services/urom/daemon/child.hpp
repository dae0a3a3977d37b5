// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/subprocess.hpp"
#include "services/urom/daemon/options.hpp"

namespace softdpu::urom {

/// The CPUs that hosts see: at least 8, because programs written for a card count on that many. They are dealt out over
/// the daemon's real ones.
uint64_t service_cpu_count();

/// A run of softdpu-urom-worker, in a process group of its own. Destroying this kills the group.
class Child {
public:
    /// `variables` are a host's. `cpus` has a '1' for each CPU that it wants, or is empty. Throws Error.
    Child(const Options& options, const std::vector<std::string>& arguments,
          const std::vector<std::string>& variables = {}, std::string_view cpus = {});

    pid_t pid() const { return process_->pid(); }
    /// Readable when `report` has something to give; -1 afterwards.
    int report_fd() const { return report_.get(); }
    /// The child's one message, once.
    std::optional<std::string> report();
    void signal(int number);
    /// How it ended, in words, if it has.
    const std::optional<std::string>& end();
    /// Whether it ended otherwise than with status 0 or by a signal from this object.
    bool faulted() const { return faulted_; }

private:
    int last_signal_ = 0;
    bool faulted_ = false;
    FileDescriptor report_;
    std::optional<Subprocess> process_;
    std::optional<std::string> end_;
};

}  // namespace softdpu::urom
