// SPDX-License-Identifier: Apache-2.0
// The programs that one listener has started. Thread-safe. Refusals are std::runtime_error.
#pragma once

#include <deque>

#include "runtime/base/mutex.hpp"
#include "services/orchestrator/daemon/instance.hpp"

namespace softdpu::orchestrator {

class Roster {
public:
    static constexpr size_t kMaxRunning = 256;
    static constexpr size_t kMaxEnded = 32;
    static constexpr size_t kMaxArguments = 1024;
    static constexpr size_t kMaxArgumentBytes = 8 << 10;

    Roster(const ListenerConfig& config, const Options& options) : config_(config), options_(options) {}

    /// The instance is not healthy yet.
    std::shared_ptr<Instance> start(std::string_view name, std::vector<std::string> arguments, uint32_t port);
    /// The newest with that UID, which may have ended.
    std::shared_ptr<Instance> find(std::string_view uid) const;
    /// Oldest first.
    std::deque<std::shared_ptr<Instance>> all() const;
    /// Refuses starts from now on, and gives those that are there.
    std::deque<std::shared_ptr<Instance>> close();

private:
    const Program& find_program(std::string_view name) const;
    void check_room(const Address& address) SOFTDPU_REQUIRES(mutex_);

    const ListenerConfig& config_;
    const Options& options_;
    mutable Mutex mutex_;
    std::deque<std::shared_ptr<Instance>> instances_ SOFTDPU_GUARDED_BY(mutex_);
    bool closed_ SOFTDPU_GUARDED_BY(mutex_) = false;
};

}  // namespace softdpu::orchestrator
