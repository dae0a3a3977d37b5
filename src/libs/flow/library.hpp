// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <unordered_set>

#include "libs/flow/port.hpp"
#include "libs/flow/wire/wire.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::flow {

class Inspector;

/// Rises whenever a pipe or an entry comes, changes or goes. Any thread may ask.
uint64_t rule_changes();

/// The state of Flow in this process. One lock covers all that changes rules; packets never take it.
class Library {
public:
    static constexpr uint32_t kMaxQueues = 1024;
    static constexpr uint32_t kMaxQueueDepth = 1 << 20;

    static Library& get();

    // These take the lock themselves, and call the program without it.
    Status init(const LibraryConfig& config);
    void destroy();
    Status start_port(const PortConfig& config, doca_flow_port*& started);
    Status stop_port(doca_flow_port* handle);
    Status flush_port(doca_flow_port* handle);
    Status destroy_pipe(doca_flow_pipe* handle);

    /// Whether this process was forked from one in which Flow ran. It then cannot use Flow, whose threads are gone and
    /// whose tables may be half changed, and the calls that clean up do nothing.
    static bool inherited() { return inherited_; }
    static Status check_own() { return inherited_ ? fail_inherited() : DOCA_SUCCESS; }
    /// Comes before taking `mutex`. It also fails in a sink, where waiting for packets to pass would never end.
    static Status check_may_lock();

    static inline constinit Mutex mutex;

    // The rest need the lock. The checks refuse a handle that is not, or no longer, in use.
    Status check_port(const doca_flow_port* handle) const;
    Status check_pipe(const doca_flow_pipe* handle) const;
    std::shared_ptr<Port> find_port(uint16_t id) const;
    const std::map<uint16_t, std::shared_ptr<Port>>& ports() const { return ports_; }
    Status create_pipe(const PipeConfig& config, const doca_flow_fwd* forward, const doca_flow_fwd* on_miss,
                       doca_flow_pipe*& made);
    /// The pool of `port`, or with null the library's, if the resource mode is that.
    Status find_pool(doca_flow_port* port, uint32_t type, ResourcePool*& pool);
    void count_change() { changes_.store(changes_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

    std::atomic<softdpu_flow_port_watcher_cb_t> watcher{nullptr};

private:
    friend uint64_t rule_changes();

    [[gnu::cold]] static Status fail_inherited();
    void note_fork();
    Status check_ready() const;
    Status check_unreferenced(const Pipe& pipe) const;
    void close_pipes(Lock& lock, const std::vector<std::shared_ptr<Pipe>>& pipes);
    void remove_port(Lock& lock, const std::shared_ptr<Port>& port);

    static inline constinit bool inherited_ = false;

    std::optional<LibraryConfig> config_;
    std::shared_ptr<Inspector> inspector_ SOFTDPU_GUARDED_BY(mutex);
    ResourcePool pool_;
    std::map<uint16_t, std::shared_ptr<Port>> ports_;
    std::map<uint16_t, std::unique_ptr<Wire>> wires_ SOFTDPU_GUARDED_BY(mutex);
    std::unordered_set<const doca_flow_pipe*> pipes_;
    std::atomic<uint64_t> changes_{0};
    Hook after_fork_{Moment::kForked, [this] { note_fork(); }};
};

}  // namespace softdpu::flow
