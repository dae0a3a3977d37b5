// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/subprocess.hpp"

namespace softdpu::orchestrator {

using Clock = std::chrono::steady_clock;

/// A program that runs under a supervisor, and the tail of its output. Thread-safe.
class SupervisedProcess {
public:
    static constexpr size_t kLogSize = 64 << 10;

    struct Spec {
        std::vector<std::string> command;
        Environment environment;
        /// The descriptor that the program gets as kDaemonSocketFd, or -1.
        int socket = -1;
        /// These run on the object's watcher thread, and must not destroy the object.
        std::function<void(std::string_view)> on_output;
        std::function<void(const std::string&)> on_end;
    };

    struct ProcessState {
        pid_t pid = 0;
        /// Set once the program has ended, as in "exited with status 1".
        std::optional<std::string> end;
        Clock::duration age{};
    };

    struct Output {
        std::string text;
        uint64_t dropped = 0;
    };

    /// Makes the daemon adopt the descendants of a killed supervisor. Call it before the first program starts.
    static void become_subreaper();

    /// Throws Error if the program cannot run.
    explicit SupervisedProcess(Spec spec);
    SupervisedProcess(const SupervisedProcess&) = delete;
    SupervisedProcess& operator=(const SupervisedProcess&) = delete;
    /// Kills the program, if it still runs.
    ~SupervisedProcess();

    /// Signals the program's process group.
    void signal(int number);
    /// Waits for the program to end. Time for which the daemon is suspended does not count.
    bool ends_within(Clock::duration timeout) const;
    ProcessState state() const;
    Output log() const;

private:
    void watch();
    bool read_output();

    const Spec spec_;
    const Clock::time_point start_ = Clock::now();
    pid_t supervisor_ = 0;
    FileDescriptor control_;
    FileDescriptor output_;
    mutable Mutex mutex_;
    mutable std::condition_variable_any ended_;
    ProcessState state_ SOFTDPU_GUARDED_BY(mutex_);
    Output log_ SOFTDPU_GUARDED_BY(mutex_);
    std::thread watcher_;
};

}  // namespace softdpu::orchestrator
