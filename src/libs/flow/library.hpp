// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <unordered_set>

#include "libs/flow/port.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::flow {

class Inspector;

/// The state of Flow in this process. One lock covers all that changes rules; packets never take it.
class FlowLibrary {
public:
    static constexpr uint32_t kMaxQueues = 1024;
    static constexpr uint32_t kMaxQueueDepth = 1 << 20;

    static FlowLibrary& get();

    // These take the lock themselves, and release it around the program's callbacks.
    Status init(const FlowConfig& config);
    void destroy();
    Status start_port(const PortConfig& config, doca_flow_port*& started);
    Status stop_port(doca_flow_port* handle);
    Status flush_port(doca_flow_port* handle);
    Status destroy_pipe(doca_flow_pipe* handle);

    /// Whether this process was forked while Flow was initialised. Flow's threads are then gone and its tables may be
    /// half updated, so clean-up calls do nothing and all others fail.
    static bool inherited() { return inherited_; }
    static Status check_own() { return inherited_ ? fail_inherited() : DOCA_SUCCESS; }
    /// Precedes locking and sending packets. Fails in a forked child, and in a sink, where a grace period would hang.
    static Status check_caller();

    static inline constinit Mutex mutex;

    // Callers of the rest hold the lock. The checks fail for a handle that is not live.
    Status check_port(const doca_flow_port* handle) const;
    Status check_pipe(const doca_flow_pipe* handle) const;
    std::shared_ptr<Port> find_port(uint16_t id) const;
    const std::map<uint16_t, std::shared_ptr<Port>>& ports() const { return ports_; }
    Status create_pipe(const PipeConfig& config, const doca_flow_fwd* fwd, const doca_flow_fwd* fwd_miss,
                       doca_flow_pipe*& made);
    /// Finds the pool of `port`, or the library's pool if `port` is null. Fails if the resource mode is the other one.
    Status find_pool(doca_flow_port* port, uint32_t type, ResourcePool*& pool);
    void count_change() { changes_.store(rule_changes() + 1, std::memory_order_relaxed); }

    /// Grows with each change to a pipe or an entry. Needs no lock.
    uint64_t rule_changes() const { return changes_.load(std::memory_order_relaxed); }

    std::atomic<softdpu_flow_port_watcher_cb_t> watcher{nullptr};

private:
    [[gnu::cold]] static Status fail_inherited();
    void note_fork();
    Status check_ready() const;
    Status check_unreferenced(const Pipe& pipe) const;
    void close_pipes(Lock& lock, const std::vector<std::shared_ptr<Pipe>>& pipes);
    void remove_port(Lock& lock, const std::shared_ptr<Port>& port);

    static inline constinit bool inherited_ = false;

    std::optional<FlowConfig> config_;
    std::shared_ptr<Inspector> inspector_ SOFTDPU_GUARDED_BY(mutex);
    ResourcePool pool_;
    std::map<uint16_t, std::shared_ptr<Port>> ports_;
    std::unordered_set<const doca_flow_pipe*> pipes_;
    std::atomic<uint64_t> changes_{0};
    Hook after_fork_{ProcessEvent::kForked, [this] { note_fork(); }};
};

}  // namespace softdpu::flow
