// SPDX-License-Identifier: Apache-2.0
// One started program, with all that it starts in turn, and the end of its output. Thread-safe.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/base/condition.hpp"
#include "runtime/base/file_descriptor.hpp"

namespace softdpu::orchestrator {

using Clock = std::chrono::steady_clock;

class Process {
public:
    static constexpr size_t kLogSize = 64 << 10;

    struct Launch {
        std::vector<std::string> command;
        std::vector<std::string> variables;
        /// For kDaemonSocketFd, or -1.
        int socket = -1;
        /// These run on the process's own thread, and must not destroy it.
        std::function<void(std::string_view)> on_output;
        std::function<void(const std::string&)> on_end;
    };

    struct View {
        pid_t pid = 0;
        /// As in "exited with status 1".
        std::optional<std::string> end;
        Clock::duration age{};
    };

    struct Log {
        std::string text;
        uint64_t dropped = 0;
    };

    /// Throws std::runtime_error if it cannot be run.
    explicit Process(Launch launch);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    /// Kills it, if it still runs.
    ~Process();

    /// To its process group.
    void signal(int number);
    /// Whether it has ended, after waiting at most that long. Time for which the daemon is suspended does not count.
    bool ends_within(Clock::duration patience) const;
    View view() const;
    Log log() const;

private:
    void watch();
    bool read_output();

    const Launch launch_;
    const Clock::time_point began_ = Clock::now();
    pid_t keeper_ = 0;
    FileDescriptor control_;
    FileDescriptor output_;
    mutable Mutex mutex_;
    mutable Condition ended_;
    View view_ SOFTDPU_GUARDED_BY(mutex_);
    Log log_ SOFTDPU_GUARDED_BY(mutex_);
    std::thread watcher_;
};

}  // namespace softdpu::orchestrator
