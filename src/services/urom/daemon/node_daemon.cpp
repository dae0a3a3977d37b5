// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/node_daemon.hpp"

#include "libs/urom/protocol/shared_socket.hpp"
#include "services/urom/daemon/counter_records.hpp"
#include "services/urom/daemon/log.hpp"
#include "services/urom/daemon/metrics.hpp"
#include "services/urom/daemon/pairing_server.hpp"

namespace softdpu::urom {
namespace {

using namespace std::chrono_literals;

/// The socket to the shared daemon that started this one, if one did.
class SharedDaemonLink {
public:
    SharedDaemonLink() : socket_(std::getenv(kStartedBySharedVariable) != nullptr ? kReportFd : -1) {
        ::unsetenv(kStartedBySharedVariable);
    }

    bool exists() const { return static_cast<bool>(socket_); }
    bool asks_to_end() const { return socket_ && receive_packet(socket_.get(), 1); }
    void send(const ServiceCounters& counters) {
        if (!socket_ || sent_ == counters) return;
        sent_ = send_packet(socket_.get(), counters.encode()) ? std::optional(counters) : std::nullopt;
        must_retry_ = !sent_;
    }
    void arm(EventWait& wait) const {
        wait.watch(socket_.get());
        if (must_retry_) wait.wake_at(link::deadline_after(100ms));
    }

private:
    FileDescriptor socket_;
    std::optional<ServiceCounters> sent_;
    bool must_retry_ = false;
};

class NodeDaemon {
public:
    NodeDaemon(const UromDaemonOptions& options, const FileDescriptor& signals)
        : options_(options), signals_(signals) {}

    int run(const std::vector<RepresentedFunction>& functions) {
        if (const Status status = manager_.listen(); status != DOCA_SUCCESS) {
            if (status == DOCA_ERROR_ALREADY_EXIST)
                daemon_log(DOCA_LOG_LEVEL_ERROR, "the node {} has a daemon already", link::node_name());
            return 1;
        }
        const int status = serve(functions);
        manager_.close();
        for (manager_.step(); !manager_.empty(); manager_.step()) {
            EventWait wait;
            manager_.arm(wait);
            wait.sleep(signals_);
        }
        if (ready_) shared_.send(manager_.counters());
        daemon_log(DOCA_LOG_LEVEL_INFO, "stopped");
        return status;
    }

private:
    int serve(const std::vector<RepresentedFunction>& functions) {
        PairingServer server(options_, registry_, manager_);
        link::Directory* directory = nullptr;
        if (server.open(functions) != DOCA_SUCCESS || link::Directory::current(directory) != DOCA_SUCCESS) return 1;
        daemon_log(DOCA_LOG_LEVEL_INFO, "softdpu {} serves the node {} with {}", kVersion, link::node_name(),
                   options_.describe());
        for (const std::string& folder : options_.plugin_folders)
            daemon_log(DOCA_LOG_LEVEL_INFO, "plugin folder {}", quote(folder));
        MetricsServer metrics(options_, [&] { return MetricsServer::Readings{{"", read(server)}}; });
        CounterRecords records(*directory);
        registry_.scan();
        while (true) {
            server.step();
            manager_.step();
            metrics.step();
            if (server.lost()) return 1;
            const ServiceCounters counters = read(server);
            records.show(describe(server, metrics), counters);
            if (registry_.scan_complete() && !std::exchange(ready_, true)) write_all(STDOUT_FILENO, "ready\n");
            if (ready_) shared_.send(counters);

            EventWait wait;
            wait.watch(server.arm());
            wait.wake_at(registry_.deadline());
            manager_.arm(wait);
            metrics.arm(wait);
            shared_.arm(wait);
            if (wait.sleep(signals_) || shared_.asks_to_end()) return 0;
        }
    }

    ServiceCounters read(const PairingServer& server) const {
        ServiceCounters counters = manager_.counters();
        counters.hosts = server.hosts();
        return counters;
    }

    link::Json describe(const PairingServer& server, const MetricsServer& metrics) const {
        std::string plugins;
        for (const PluginRegistry::PluginInfo& plugin : registry_.plugins()) append_item(plugins, plugin.name);
        link::Json record{{"kind", "urom-daemon"},
                          {"representor", server.representor_names()},
                          {"plugins", plugins},
                          {"max_workers", options_.max_workers},
                          {"queue_depth", options_.queue_depth}};
        if (shared_.exists()) record["shared"] = true;
        if (!metrics.address().empty()) record["metrics"] = metrics.address();
        return record;
    }

    const UromDaemonOptions& options_;
    const FileDescriptor& signals_;
    SharedDaemonLink shared_;
    PluginRegistry registry_{options_};
    WorkerManager manager_{options_, registry_};
    bool ready_ = false;
};

}  // namespace

int serve_node(const UromDaemonOptions& options, const std::vector<RepresentedFunction>& functions,
               const FileDescriptor& signals) {
    return NodeDaemon(options, signals).run(functions);
}

}  // namespace softdpu::urom
