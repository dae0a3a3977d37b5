// SPDX-License-Identifier: Apache-2.0
#include "services/urom/shared/shared_daemon.hpp"

#include <climits>
#include <list>

#include "libs/urom/protocol/shared_socket.hpp"
#include "services/urom/daemon/counter_records.hpp"
#include "services/urom/daemon/log.hpp"
#include "services/urom/daemon/metrics.hpp"
#include "services/urom/log_limit.hpp"
#include "services/urom/shared/group_listener.hpp"
#include "services/urom/shared/user_daemon.hpp"

namespace softdpu::urom {
namespace {

/// These keep one user from taking all of root's descriptors and processes.
constexpr ptrdiff_t kMaxCallersPerUser = 512;
constexpr ptrdiff_t kMaxNodesPerUser = 16;
constexpr int kCallersPerStep = 64;

/// Runs this program as a member of the group would, so that a daemon that could serve nobody does not start.
bool can_become_a_member(const UromDaemonOptions& options) {
    constexpr uid_t kNobody = 65534;
    std::string problem = fmt::format("it runs as user {}, and not as root", ::geteuid());
    try {
        if (::geteuid() == 0) {
            Subprocess trial(Credentials{kNobody, *options.group, {}}.impersonate({daemon_program(), "--version"}));
            const int status = trial.wait_for(std::chrono::seconds(20)).value_or(kUnknownWaitStatus);
            if (status == 0) return true;
            problem = fmt::format("a trial run of {} as a member {}", quote(daemon_program()), describe_end(status));
        }
    } catch (const Error& error) {
        problem = fmt::format("{}; util-linux has it", error.what());
    }
    fmt::print(stderr, "doca_urom_daemon: --group runs each user's workers as that user, and cannot: {}\n", problem);
    return false;
}

class SharedDaemon {
public:
    SharedDaemon(const UromDaemonOptions& options, const FileDescriptor& signals)
        : options_(options), signals_(signals) {}

    int run() {
        link::Directory* directory = nullptr;
        if (link::Directory::current(directory) != DOCA_SUCCESS) return 1;
        serve(*directory);
        callers_.clear();
        for (UserDaemon& daemon : daemons_) daemon.stop();
        for (step_daemons(); !std::ranges::all_of(daemons_, &UserDaemon::is_overdue); step_daemons()) {
            EventWait wait;
            for (const UserDaemon& daemon : daemons_) daemon.arm(wait);
            wait.sleep(signals_);
        }
        daemon_log(DOCA_LOG_LEVEL_INFO, "stopped");
        return 0;
    }

private:
    /// A host's service context. Its connection keeps its node's daemon running.
    struct Caller {
        link::Socket socket;
        Credentials credentials;
        std::string node{};  ///< Empty until the request has come.
        UserDaemon* daemon = nullptr;
        bool answered = false;
    };

    void serve(const link::Directory& directory) {
        GroupListener listener;
        std::filesystem::current_path("/");  // Users' processes must not start inside a folder that is closed to them.
        MetricsServer metrics(options_, [&] { return read(); });
        CounterRecords records(directory);
        link::Json record{{"kind", "urom-shared"}, {"socket", listener.path()}, {"group", options_.group_name}};
        if (!metrics.address().empty()) record["metrics"] = metrics.address();
        daemon_log(DOCA_LOG_LEVEL_INFO, "softdpu {} serves the group {} at {} with {}", kVersion,
                   quote(options_.group_name), quote(listener.path()), options_.describe());
        for (bool first = true;; first = false) {
            admit_callers(listener);
            step_daemons();
            callers_.remove_if([&](Caller& caller) { return !step_caller(caller); });
            stop_unused_daemons();
            metrics.step();
            ServiceCounters sum;
            for (const auto& [user, counters] : read()) sum.add(counters);
            record["nodes"] = daemons_.size();
            records.show(record, sum);
            if (first) write_all(STDOUT_FILENO, "ready\n");

            EventWait wait;
            listener.arm(wait);
            metrics.arm(wait);
            for (const Caller& caller : callers_) wait.watch(caller.socket.get());
            for (const UserDaemon& daemon : daemons_) daemon.arm(wait);
            if (wait.sleep(signals_)) return;
        }
    }

    MetricsServer::Readings read() const {
        MetricsServer::Readings readings = retired_;
        for (const UserDaemon& daemon : daemons_) readings[daemon.user_name].add(daemon.counters());
        return readings;
    }

    void refuse(const Caller& caller, Status status, std::string_view reason) {
        const std::string name = caller.credentials.user_name();
        // Strangers share one series, or anybody could add to the daemon's memory.
        ++retired_[is_member(caller) ? name : ""].refused_hosts;
        if (refusals_.admits()) daemon_log(DOCA_LOG_LEVEL_WARNING, "refused the user {}: {}", quote(name), reason);
        send_packet(caller.socket.get(), refusal(status, fmt::format("the shared UROM service refused the user {}: {}",
                                                                     quote(name), reason)));
    }

    bool is_member(const Caller& caller) const {
        return caller.credentials.user == ::geteuid() || caller.credentials.is_in(*options_.group);
    }

    void admit_callers(GroupListener& listener) {
        for (int count = 0; count < kCallersPerStep; ++count) {
            link::Socket socket = listener.accept();
            if (!socket) return;
            Credentials credentials = Credentials::of_peer(socket.get());
            Caller caller{std::move(socket), std::move(credentials)};
            const auto is_same_user = [&](const Caller& other) {
                return other.credentials.user == caller.credentials.user;
            };
            if (!is_member(caller)) {
                refuse(caller, DOCA_ERROR_NOT_PERMITTED,
                       fmt::format("the process is not in the group {}", quote(options_.group_name)));
            } else if (std::ranges::count_if(callers_, is_same_user) >= kMaxCallersPerUser) {
                refuse(caller, DOCA_ERROR_FULL, fmt::format("it serves {} hosts of theirs", kMaxCallersPerUser));
            } else {
                callers_.push_back(std::move(caller));
            }
        }
    }

    /// Returns null while the node's last daemon is still ending.
    UserDaemon* find_or_start(const Caller& caller) {
        const uid_t user = caller.credentials.user;
        for (UserDaemon& daemon : daemons_) {
            if (daemon.user == user && daemon.node == caller.node) return daemon.is_stopping() ? nullptr : &daemon;
        }
        if (std::ranges::count(daemons_, user, &UserDaemon::user) >= kMaxNodesPerUser)
            throw Error(DOCA_ERROR_FULL, "it serves {} nodes of theirs", kMaxNodesPerUser);
        UserDaemon& daemon = daemons_.emplace_back(options_, caller.credentials, caller.node);
        daemon_log(DOCA_LOG_LEVEL_INFO, "process {} serves the node {} as the user {}", daemon.pid(),
                   quote(daemon.node), quote(daemon.user_name));
        return &daemon;
    }

    /// Returns whether to keep the caller.
    bool step_caller(Caller& caller) try {
        if (const auto packet = receive_packet(caller.socket.get(), PATH_MAX)) {
            if (packet->empty() || !caller.node.empty()) return false;
            if (!packet->starts_with('/') || packet->size() == PATH_MAX || packet->find('\0') != std::string::npos)
                throw Error(DOCA_ERROR_INVALID_VALUE, "{} is not the full path of a node", quote(*packet));
            caller.node = *packet;
        }
        if (caller.daemon == nullptr && !caller.node.empty()) caller.daemon = find_or_start(caller);
        if (caller.daemon != nullptr && caller.daemon->is_ready() && !std::exchange(caller.answered, true))
            send_packet(caller.socket.get(), message(MessageType::kDone));
        return true;
    } catch (const Error& error) {
        refuse(caller, error.status(), error.what());
        return false;
    }

    /// A worker context may outlive its service context, so a daemon also stays for its workers.
    void stop_unused_daemons() {
        for (UserDaemon& daemon : daemons_) {
            if (daemon.counters().workers == 0 && std::ranges::count(callers_, &daemon, &Caller::daemon) == 0)
                daemon.stop();
        }
    }

    void step_daemons() {
        daemons_.remove_if([&](UserDaemon& daemon) {
            daemon.step();
            if (daemon.end()) retire(daemon);
            return daemon.end().has_value();
        });
    }

    void retire(const UserDaemon& daemon) {
        const std::string end = describe_end(*daemon.end());
        daemon_log(*daemon.end() == 0 ? DOCA_LOG_LEVEL_INFO : DOCA_LOG_LEVEL_ERROR, "process {} of the user {} {}",
                   daemon.pid(), quote(daemon.user_name), end);
        retired_[daemon.user_name].add(ServiceCounters(daemon.counters()).retire());
        callers_.remove_if([&](const Caller& caller) {
            if (caller.daemon == &daemon && !caller.answered)
                refuse(caller, DOCA_ERROR_NOT_PERMITTED, fmt::format("their daemon {}: {}", end, daemon.last_error()));
            return caller.daemon == &daemon;
        });
    }

    const UromDaemonOptions& options_;
    const FileDescriptor& signals_;
    std::list<UserDaemon> daemons_;
    std::list<Caller> callers_;
    MetricsServer::Readings retired_{{"", {}}};
    LogLimit refusals_{"refused users"};
};

}  // namespace

int serve_group(const UromDaemonOptions& options, const FileDescriptor& signals) {
    return can_become_a_member(options) ? SharedDaemon(options, signals).run() : 2;
}

}  // namespace softdpu::urom
