// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <poll.h>

#include <list>

#include "libs/urom/protocol/line.hpp"
#include "runtime/link/net/socket.hpp"
#include "services/urom/daemon/catalog.hpp"
#include "services/urom/daemon/child.hpp"

namespace softdpu::urom {

/// The worker processes, and hosts' leases on them. A process lasts as long as it has a lease, and a lease as long as
/// its line, so a host that dies leaves nothing behind.
class Crew {
public:
    static constexpr std::chrono::seconds kOpenTimeout{20};
    static constexpr std::chrono::seconds kCloseTimeout{2};

    struct Counters {
        uint64_t workers = 0;
        uint64_t started = 0;
        uint64_t crashed = 0;
        uint64_t refused = 0;
    };

    Crew(const Options& options, const Catalog& catalog) : options_(options), catalog_(catalog) {}

    /// ALREADY_EXIST if the node has a daemon.
    Status listen();
    /// Lets the holder of a ticket have this many leases, until `revoke`.
    void admit(const std::string& ticket, uint64_t max_leases) { allowances_[ticket] = max_leases; }
    void revoke(const std::string& ticket) { allowances_.erase(ticket); }
    std::vector<uint64_t> members_of(uint64_t group) const;
    Counters counters() const;

    void step();
    /// Adds what to sleep on, and gives the time at which to wake anyway. A child's end shows only as SIGCHLD.
    link::Deadline arm(std::vector<pollfd>& interests);
    /// Takes no more leases, and tells every process to end.
    void close();
    bool empty() const { return processes_.empty(); }

private:
    struct Request {
        explicit Request(MessageReader& reader);
        std::string ticket;
        uint64_t id;
        uint64_t group;
        uint64_t plugins;
        std::string cpus;
        std::vector<std::string> variables;
    };

    struct Process {
        enum class Phase : uint8_t { kOpening, kServing, kClosing };

        Process(const Options& options, const Request& request, const std::vector<std::string>& arguments)
            : id(request.id),
              group(request.group),
              plugins(request.plugins),
              child(options, arguments, request.variables, request.cpus) {}

        uint64_t id;
        uint64_t group;
        uint64_t plugins;
        Child child;
        Phase phase = Phase::kOpening;
        link::Deadline deadline = link::in(kOpenTimeout);
        std::string address;
    };

    struct Lease {
        Lease(std::unique_ptr<link::Channel> channel, link::Poller& poller) : line(std::move(channel), poller, this) {}

        Line line;
        std::string ticket;
        Process* process = nullptr;
        /// Its host waits only to hear that the process has gone.
        bool released = false;
        bool over = false;
    };

    void serve(Lease& lease);
    void grant(Lease& lease, Request request);
    Process& find_or_start(Request& request);
    Process* find(uint64_t id);
    void refuse(Lease& lease, Status status, const std::string& reason);
    void release(Lease& lease);

    /// Returns whether the process has gone.
    bool watch(Process& process);
    void hear(Process& process, MessageReader report);
    void abandon(Process& process, Status status, std::string_view reason);
    static void dismiss(Process& process);

    const Options& options_;
    const Catalog& catalog_;
    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::map<std::string, uint64_t> allowances_;
    std::list<Process> processes_;
    std::list<Lease> leases_;
    /// Far from the small ids that programs choose.
    uint64_t next_id_ = uint64_t{1} << 32;
    Counters counters_;
};

}  // namespace softdpu::urom
