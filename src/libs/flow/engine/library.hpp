// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <unordered_map>

#include "libs/flow/engine/port.hpp"
#include "libs/flow/sync/rule_lock.hpp"

namespace softdpu::flow {

class Inspector;

using Lock = std::unique_lock<RuleLock>;

struct LibrarySpec {
    Mode mode = Mode::kVnf;
    uint16_t queues = 0;
    uint32_t queue_depth = 0;
    bool resources_by_port = false;
    ResourcePool::Counts allowed{};
    ResourcePool::Counts shared{};
    netdev::RssKey rss_key = netdev::kDefaultRssKey;
    /// Has no queues unless connection tracking is on.
    TrackingSpec tracking;
    // These run without any of Flow's locks, and may be empty.
    EntryCallback on_entry;
    std::function<void(Pipe& pipe, PipeEvent event)> on_pipe;
    /// Runs just after a port starts and just before it stops. An error fails the start.
    std::function<Status(Port& port, bool is_started)> on_port;
};

/// The state of Flow in this process. Calls that take a Lock release it around the program's callbacks.
class FlowLibrary {
public:
    static constexpr uint32_t kMaxQueues = 1024;
    static constexpr uint32_t kMaxQueueDepth = 1 << 20;

    static FlowLibrary& get() { return *instance_; }

    /// Whether this process was forked while Flow was initialised. Flow's threads are then gone and its tables may be
    /// half updated, so clean-up calls do nothing and all others fail.
    static bool inherited() { return inherited_; }
    static Status check_own() { return inherited_ ? fail_inherited() : DOCA_SUCCESS; }
    /// Precedes locking and sending packets. Fails in a forked child, and in a sink, where a grace period would hang.
    static Status check_caller() { return inherited_ || RcuReadGuard::active() ? fail_caller() : DOCA_SUCCESS; }

    static inline constinit RuleLock rule_lock;

    // These need the lock exclusively.
    Status init(LibrarySpec spec);
    void destroy(Lock& lock);
    /// Ports get their queues for connections as they start, so none may be running.
    Status start_tracking(const TrackingSpec& tracking);
    /// Closes the pipes that track connections.
    void stop_tracking(Lock& lock);
    /// Fails unless a port could be started with the spec. Fills in a representor's device and proxy.
    Status complete_port_spec(PortSpec& spec) const;
    Status start_port(Lock& lock, Port& port);
    void stop_port(Lock& lock, Port& port);
    void flush_port(Lock& lock, Port& port);
    void add_pipe(Pipe& pipe);
    Status destroy_pipe(Lock& lock, Pipe& pipe);
    /// Drops the references that removed entries and replaced actions still hold.
    void free_retired();

    // These need it shared.
    Status check_ready() const;
    const LibrarySpec& spec() const { return spec_; }
    /// Null if each port has its own.
    const std::shared_ptr<ResourcePool>& pool() const { return pool_; }
    const std::map<uint16_t, Ref<Port>>& ports() const { return ports_; }
    /// Lists the ports of the function's representors. Empty if it has none.
    std::string describe_representors(const PciFunction& function) const;
    /// Whether Flow runs, and `softdpu flow` cannot reach it.
    bool has_lost_inspector() const { return is_ready_ && !inspector_; }
    bool has_pipe(const void* handle) const { return pipes_.contains(handle); }

    /// Costs next to nothing unless somebody asks for `changes`.
    static void note_change() {
        if (!has_changed_.load(std::memory_order_relaxed)) has_changed_ = true;
    }
    /// Is greater than at the last call if a pipe or an entry has changed since. Needs no lock.
    static uint64_t changes() { return changes_ += has_changed_.exchange(false) ? 1 : 0; }
    /// The queues that have operations which wait for the end of their batch.
    alignas(kCacheLine) static inline constinit std::atomic<int> waiting_queues{0};

private:
    [[gnu::cold]] static Status fail_inherited();
    [[gnu::cold]] static Status fail_caller();
    Status check_unreferenced(const Pipe& pipe);
    void close_pipes(Lock& lock, const std::vector<Ref<Pipe>>& pipes);
    void remove_port(Lock& lock, Port& port);

    /// Made at load time, so that a fork cannot interrupt that.
    static FlowLibrary* const instance_;
    alignas(kCacheLine) static inline constinit std::atomic<bool> has_changed_{false};
    static inline constinit std::atomic<uint64_t> changes_{0};
    static inline constinit bool inherited_ = false;

    bool is_ready_ = false;
    LibrarySpec spec_;
    std::shared_ptr<Inspector> inspector_;
    std::shared_ptr<ResourcePool> pool_;
    std::map<uint16_t, Ref<Port>> ports_;
    /// The ports that steer frames, which are all but those that are starting or stopping.
    std::set<const Port*> running_;
    std::unordered_map<const void*, Port::PipeList::iterator> pipes_;
    Hook after_fork_{ProcessEvent::kForked, [this] { inherited_ |= rule_lock.recover() || is_ready_; }};
};

}  // namespace softdpu::flow
