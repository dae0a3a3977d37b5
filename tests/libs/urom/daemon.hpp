// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include "support/doca.hpp"

namespace softdpu::test {

/// doca_urom_daemon on this process's node and with its environment, ready for hosts.
class Daemon {
public:
    explicit Daemon(std::vector<std::string> flags = {}, const std::string& plugin_path = {});
    Daemon(const Daemon&) = delete;
    Daemon& operator=(const Daemon&) = delete;
    /// Stops it, and expects status 0.
    ~Daemon();

    /// Gives the status from waitpid.
    int end(int signal);
    std::string log() const;
    pid_t pid() const { return pid_; }

private:
    ScratchFolder folder_;
    pid_t pid_ = 0;
};

/// Throws after 20 seconds.
void eventually(const std::function<bool()>& condition, Where where = Where::current());
/// Whether there is no such process, or only its zombie.
bool has_ended(pid_t pid);

}  // namespace softdpu::test
