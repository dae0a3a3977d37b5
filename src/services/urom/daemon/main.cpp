// SPDX-License-Identifier: Apache-2.0
// doca_urom_daemon: pairs with hosts, and starts and reaps their workers. No command passes through it.
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "runtime/base/text.hpp"
#include "runtime/link/node/directory.hpp"
#include "services/urom/daemon/log.hpp"
#include "services/urom/daemon/pairing_server.hpp"
#include "services/urom/process_setup.hpp"

namespace softdpu::urom {
namespace {

/// Returns whether a signal asks the daemon to end.
bool wait_for_events(std::vector<pollfd> fds, link::Deadline until, WorkerManager& manager,
                     const FileDescriptor& signals) {
    fds.push_back({signals.get(), POLLIN, 0});
    const link::Deadline manager_deadline = manager.arm(fds);
    ::poll(fds.data(), fds.size(), RunClock::sleep_time(std::min(until, manager_deadline)));
    bool ends = false;
    while (const int number = take_signal(signals)) ends |= number != SIGCHLD;
    return ends;
}

link::Json describe(const UromDaemonOptions& options, const PluginRegistry& registry, const WorkerManager& manager,
                    const PairingServer& server) {
    std::string plugins;
    for (const PluginRegistry::PluginInfo& plugin : registry.plugins()) append_item(plugins, plugin.name);
    const WorkerManager::WorkerCounters counters = manager.counters();
    return {{"kind", "urom-daemon"},       {"representor", options.representor}, {"plugins", plugins},
            {"hosts", server.hosts()},     {"workers", counters.workers},        {"max_workers", options.max_workers},
            {"started", counters.started}, {"crashed", counters.crashed},        {"refused", counters.refused}};
}

/// Returns the exit status.
int serve(const UromDaemonOptions& options, PluginRegistry& registry, WorkerManager& manager,
          const FileDescriptor& signals) {
    PairingServer server(options, registry, manager);
    link::Directory* directory = nullptr;
    if (const Status status = server.open(); status != DOCA_SUCCESS) return status == DOCA_ERROR_NOT_FOUND ? 2 : 1;
    if (link::Directory::current(directory) != DOCA_SUCCESS) return 1;
    daemon_log(DOCA_LOG_LEVEL_INFO, "softdpu {} serves the node {} with {}", kVersion, link::node_name(),
               options.describe());
    for (const std::string& folder : options.plugin_folders)
        daemon_log(DOCA_LOG_LEVEL_INFO, "plugin folder {}", quote(folder));
    registry.scan();
    link::Json shown = describe(options, registry, manager, server);
    const link::StatusRecord record(*directory, shown);
    bool ready = false;
    do {
        server.step();
        manager.step();
        if (server.lost()) return 1;
        if (link::Json now = describe(options, registry, manager, server); now != shown)
            record.update(shown = std::move(now));
        if (registry.scan_complete() && !std::exchange(ready, true)) write_all(STDOUT_FILENO, "ready\n");
    } while (!wait_for_events({{server.arm(), POLLIN, 0}}, registry.deadline(), manager, signals));
    return 0;
}

int run_daemon(int argc, char** argv) {
    UromDaemonOptions options;
    if (const auto status = options.parse(argc, argv)) return *status;
    start_logs(options.log_level, options.sdk_log_level);
    const CallScope scope("doca_urom_daemon");
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);
    const FileDescriptor signals = catch_signals({SIGTERM, SIGINT, SIGHUP, SIGCHLD});
    // Each host and worker takes a few descriptors.
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 16384));
        ::setrlimit(RLIMIT_NOFILE, &files);
    }

    PluginRegistry registry(options);
    WorkerManager manager(options, registry);
    if (const Status status = manager.listen(); status != DOCA_SUCCESS) {
        if (status == DOCA_ERROR_ALREADY_EXIST)
            daemon_log(DOCA_LOG_LEVEL_ERROR, "the node {} has a daemon already", link::node_name());
        return 1;
    }
    const int status = serve(options, registry, manager, signals);
    manager.close();
    for (manager.step(); !manager.empty(); manager.step()) wait_for_events({}, link::Deadline::max(), manager, signals);
    daemon_log(DOCA_LOG_LEVEL_INFO, "stopped");
    return status;
}

}  // namespace
}  // namespace softdpu::urom

int main(int argc, char** argv) try {
    return softdpu::urom::run_daemon(argc, argv);
} catch (const std::exception& error) {
    fmt::print(stderr, "doca_urom_daemon: {}\n", error.what());
    return 1;
}
