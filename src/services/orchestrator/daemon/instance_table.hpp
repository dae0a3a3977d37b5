// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>

#include "runtime/base/mutex.hpp"
#include "services/orchestrator/daemon/instance.hpp"

namespace softdpu::orchestrator {

/// The programs that one listener has started. Thread-safe. A request that cannot be met throws Error.
class InstanceTable {
public:
    static constexpr size_t kMaxRunning = 256;
    static constexpr size_t kMaxEnded = 32;
    static constexpr size_t kMaxArguments = 1024;
    static constexpr size_t kMaxArgumentBytes = 8 << 10;

    InstanceTable(const ListenerConfig& config, const DaemonOptions& options) : config_(config), options_(options) {}

    /// Returns without waiting for the health check.
    std::shared_ptr<ProgramInstance> start(std::string_view name, std::vector<std::string> arguments, uint32_t port);
    /// The newest instance with that UID, which may have ended.
    std::shared_ptr<ProgramInstance> find(std::string_view uid) const;
    /// Oldest first.
    std::deque<std::shared_ptr<ProgramInstance>> all() const;
    /// Refuses further starts, and returns all the instances.
    std::deque<std::shared_ptr<ProgramInstance>> close();

private:
    const ProgramConfig& find_program(std::string_view name) const;
    void check_capacity(const HostPort& address) SOFTDPU_REQUIRES(mutex_);

    const ListenerConfig& config_;
    const DaemonOptions& options_;
    mutable Mutex mutex_;
    std::deque<std::shared_ptr<ProgramInstance>> instances_ SOFTDPU_GUARDED_BY(mutex_);
    bool closed_ SOFTDPU_GUARDED_BY(mutex_) = false;
};

}  // namespace softdpu::orchestrator
