// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "services/urom/counters.hpp"
#include "services/urom/daemon/event_wait.hpp"
#include "services/urom/daemon/options.hpp"
#include "services/urom/shared/credentials.hpp"

namespace softdpu::urom {

/// A shared daemon's child, which runs as one user and serves one node of theirs. That user can make it do anything, so
/// nothing here trusts it or waits for it.
class UserDaemon {
public:
    /// Throws Error.
    UserDaemon(const UromDaemonOptions& options, const Credentials& credentials, const std::string& node_path);
    UserDaemon(const UserDaemon&) = delete;
    UserDaemon& operator=(const UserDaemon&) = delete;
    ~UserDaemon();

    /// Takes the child's counters, and copies its log to ours.
    void step();
    void arm(EventWait& wait) const;
    /// Asks the child to end, and kills it if it does not.
    void stop();

    bool is_ready() const { return ready_ && !is_stopping() && !end_; }
    bool is_stopping() const { return stopping_; }
    /// Whether SIGKILL should long have ended it. A debugger can keep a dead child from its parent.
    bool is_overdue() const { return killed_ && RunClock::now() >= deadline_; }
    /// The wait status, once it has ended.
    const std::optional<int>& end() const { return end_; }
    const ServiceCounters& counters() const { return counters_; }
    /// The last error in its log, which says why it did not start.
    const std::string& last_error() const { return last_error_; }
    pid_t pid() const { return process_->pid(); }

    const uid_t user;
    const std::string user_name;
    const std::string node;

private:
    void take_counters();
    void relay_log();
    void relay_line();

    FileDescriptor socket_;
    FileDescriptor log_;
    std::optional<Subprocess> process_;
    ServiceCounters counters_;
    std::string line_;
    std::string last_error_;
    link::Deadline deadline_ = link::Deadline::max();
    std::optional<int> end_;
    bool ready_ = false;
    bool stopping_ = false;
    bool killed_ = false;
};

/// The path of this program, as it was started.
const std::string& daemon_program();

}  // namespace softdpu::urom
