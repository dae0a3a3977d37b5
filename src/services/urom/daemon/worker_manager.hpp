// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>

#include "libs/urom/protocol/connection.hpp"
#include "services/urom/counters.hpp"
#include "services/urom/daemon/event_wait.hpp"
#include "services/urom/daemon/plugin_registry.hpp"
#include "services/urom/daemon/worker_process.hpp"

namespace softdpu::urom {

/// Starts and reaps worker processes, and tracks hosts' leases on them. A process lives while it has a lease, and a
/// lease while its connection is open, so a host that dies leaves nothing behind.
class WorkerManager {
public:
    static constexpr std::chrono::seconds kOpenTimeout{20};
    static constexpr std::chrono::seconds kCloseTimeout{2};
    static constexpr std::chrono::milliseconds kCounterInterval{100};

    WorkerManager(const UromDaemonOptions& options, const PluginRegistry& registry)
        : options_(options), registry_(registry) {}

    /// ALREADY_EXIST if the node has a daemon.
    Status listen();
    /// Lets the holder of a ticket have this many leases, until `revoke_quota`.
    void grant_quota(const std::string& ticket, uint64_t max_leases) { quotas_[ticket] = max_leases; }
    void revoke_quota(const std::string& ticket) { quotas_.erase(ticket); }
    std::vector<uint64_t> members_of(uint64_t group) const;
    /// The sum over all workers, also those that have ended. It lacks `hosts`.
    ServiceCounters counters() const;
    void count_refused_host() { ++counters_.refused_hosts; }

    void step();
    /// The sleep also ends when `counters` has news. A child's exit shows only as SIGCHLD.
    void arm(EventWait& wait);
    /// Takes no more leases, and tells every process to end.
    void close();
    bool empty() const { return workers_.empty(); }

private:
    struct LeaseRequest {
        explicit LeaseRequest(MessageReader& reader);
        std::string ticket;
        uint64_t id;
        uint64_t group;
        uint64_t plugins;
        std::string cpus;
        std::vector<std::string> variables;
    };

    enum class Phase : uint8_t { kOpening, kServing, kClosing };
    struct ManagedWorker {
        ManagedWorker(const UromDaemonOptions& options, const LeaseRequest& request,
                      const std::vector<std::string>& arguments, const FileDescriptor& page_file, int changed_fd)
            : id(request.id),
              group(request.group),
              plugins(request.plugins),
              page(CounterPage::map(page_file)),
              process(options, arguments, request.variables, request.cpus,
                      {{kCountersFd, page_file.get()}, {kCountersChangedFd, changed_fd}}) {}

        uint64_t id;
        uint64_t group;
        uint64_t plugins;
        CounterPage::Mapping page;
        WorkerProcess process;
        Phase phase = Phase::kOpening;
        link::Deadline deadline = link::deadline_after(kOpenTimeout);
        std::string address;
    };

    struct WorkerLease {
        WorkerLease(std::unique_ptr<link::Channel> channel, link::Poller& poller)
            : connection(std::move(channel), poller, this) {}

        MessageConnection connection;
        std::string ticket;
        ManagedWorker* worker = nullptr;
        /// The host has released the lease, and now only waits for the process to exit.
        bool released = false;
        bool closed = false;
    };

    void serve(WorkerLease& lease);
    void grant(WorkerLease& lease, LeaseRequest request);
    ManagedWorker& find_or_start(LeaseRequest& request);
    uint64_t open_workers() const;
    ManagedWorker* find(uint64_t id);
    void refuse(WorkerLease& lease, Status status, const std::string& reason);
    void release(WorkerLease& lease);

    /// Returns whether the process has exited.
    bool poll_worker(ManagedWorker& worker);
    void handle_report(ManagedWorker& worker, MessageReader report);
    void fail_startup(ManagedWorker& worker, Status status, std::string_view reason);
    static void terminate(ManagedWorker& worker);

    const UromDaemonOptions& options_;
    const PluginRegistry& registry_;
    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::map<std::string, uint64_t> quotas_;
    std::list<ManagedWorker> workers_;
    std::list<WorkerLease> leases_;
    /// Far from the small ids that programs choose.
    uint64_t next_id_ = uint64_t{1} << 32;
    /// Without what the live workers have counted.
    ServiceCounters counters_;
    PrivateDescriptor counters_changed_ = PrivateDescriptor::make_event();
    /// Until then `counters_changed_` is ignored, so that many busy workers do not keep the daemon busy.
    link::Deadline quiet_until_;
};

}  // namespace softdpu::urom
